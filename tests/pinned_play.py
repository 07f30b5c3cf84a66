"""What decides a stored network's play, in a form that can be recorded once and compared for ever.

`tests/data/pinned-play.npz` holds these arrays as release 1's code computed them. It is never rewritten.
"""

import zlib

import numpy as np

from players.networks.encoding import planes, reference
from players.search.search import decide, forced_action
from players.search.settings import network_settings, playout_settings
from referee import Game

SEARCHES = {
    "policy": network_settings(0),
    "network-20": network_settings(20),
    "network-200": network_settings(200),
    "playouts-300": playout_settings(300),
}


class HashEvaluator:
    """Scripted logits and values: multiples of 1/64 drawn from a checksum of the position, so exact everywhere."""

    def __init__(self, reads_setup):
        self.reads_setup, self.reads_order = reads_setup, False

    def evaluate_states(self, states):
        fields = ("markers", "characters", "tokens", "stage", "mover", "place", "dx", "dy", "trail")
        keys = [zlib.crc32(b"".join(state[field].tobytes() for field in fields)) for state in states]
        draws = np.array([[zlib.crc32(b"%d %d" % (key, k)) >> 8 for k in range(62)] for key in keys])
        return (draws[:, :61] % 256 / 64).astype(np.float32), ((draws[:, 61] % 97 - 48) / 64).astype(np.float32)


def encodings(games):
    """The inputs of both kinds of network. The reference's has none for the set-up."""
    states = np.concatenate([game.state() for game in games]).astype(games[0].state().dtype)
    arrays = dict(zip(("board", "summary", "cover", "places"), planes.encode(states), strict=True))
    return arrays | {"reference": reference.encode(states[states["turn"] > 0])[0]}


def decisions(games, search, reads_setup):
    """For each position: the action that needs no search or −1, the action decided, its value, then its policy."""
    settings, rows = SEARCHES[search], []
    evaluator = None if search.startswith("playouts") else HashEvaluator(reads_setup)
    for seed, game in enumerate(games):
        if len(game.legal_actions()) > 1:
            decision, shortcut = decide(game, seed, settings, evaluator), forced_action(game, settings)
            rows.append([-1 if shortcut is None else shortcut, decision.action, decision.value, *decision.policy])
    return np.array(rows, np.float32)


def games_in(pinned):
    rows = zip(pinned["tiles"], pinned["histories"], pinned["plies"], strict=True)
    return [Game(tiles.tobytes(), history[:ply].tobytes()) for tiles, history, ply in rows]
