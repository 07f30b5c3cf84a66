"""The hyperparameters of the tree search, and their values in each released version of the search.

A registered network keeps the version that it was registered with, so that upgrades do not change its strength.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from referee.support.errors import ArenaError

MAX_SIMULATIONS = 100_000
MIN_CACHE_ENTRIES, MAX_CACHE_ENTRIES = 2**8, 2**18


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchSettings:
    """The hyperparameters of the tree search. Together with the evaluator, they determine its playing strength."""

    simulations: int = 0
    """Simulations per decision, not counting the evaluation of the root. No tree is reused between decisions."""
    c_puct: float
    """The exploration constant of PUCT."""
    fpu: float
    """First-play urgency. An unvisited edge gets its parent's value plus fpu · √(total prior of the visited edges)."""
    noise: float
    """The scale of the Gumbel noise on the root's logits, so that different seeds give different games."""
    gumbel: float = 0.0
    """The scale of Q-values relative to prior logits in Gumbel search at the root (c_scale). 0 selects PUCT instead."""
    temperature: float = 0.0
    """If positive, an agent samples its action in proportion to policy^(1 / temperature). If 0, it plays the best."""
    skips_order: bool
    """Whether to place markers without searching when every order of them gives the same position."""
    action_only: bool = False
    """Whether the caller needs only the action, so that a final evaluation that cannot change it may be skipped."""


@dataclass(frozen=True, slots=True)
class SearchVersion:
    """One released version of the search settings that rated players use.

    It holds one set of settings for MCTS with a network, and one for MCTS with random playouts.
    """

    network: SearchSettings
    playouts: SearchSettings


SEARCH_VERSIONS = {
    1: SearchVersion(
        network=SearchSettings(c_puct=0.8, fpu=0.0, noise=0.15, skips_order=True),
        playouts=SearchSettings(c_puct=2.5, fpu=0.5, noise=0.15, skips_order=False),
    ),
}
"""The released versions of the search, by number. Each entrant stores its version and keeps it.

Never change a row: a search that plays differently is a new version.
"""


def newest_search_version() -> int:
    """Return the search version that newly registered networks use."""
    return max(SEARCH_VERSIONS)


TUNABLE = {"exploration": "c_puct", "temperature": "temperature", "fpu": "fpu", "noise": "noise"}
"""The search options that a user may override for an entrant, each mapped to its field of `SearchSettings`."""


def tuning_of(chosen: Mapping[str, object]) -> str | None:
    """Serialize an entrant's overrides of the search settings, for the database.

    Args:
        chosen: Option values by name. Only names in `TUNABLE` are read. A value that is None or equals the default of
            the newest search version is omitted.

    Returns:
        A string such as `"exploration:1.5 noise:0"`, or None if nothing is overridden.
    """
    usual = _version(newest_search_version()).network
    own = [name for name, field in TUNABLE.items() if chosen.get(name) not in (None, getattr(usual, field))]
    return " ".join(f"{name}:{chosen[name]:g}" for name in own) or None


def network_settings(simulations: int, version: int = 1, tuning: str | None = None) -> SearchSettings:
    """Return the search settings for a network.

    Args:
        simulations: Simulations per decision.
        version: A key of `SEARCH_VERSIONS`.
        tuning: Overrides in the format of `tuning_of`, or None.

    Raises:
        ArenaError: If this release does not know the version.
    """
    chosen = (part.split(":") for part in (tuning or "").split())
    constants: dict[str, Any] = {TUNABLE[name]: float(value) for name, value in chosen}
    return replace(_version(version).network, simulations=simulations, **constants)


def playout_settings(simulations: int, version: int = 1) -> SearchSettings:
    """Return the settings of the given search version for MCTS with random playouts."""
    return replace(_version(version).playouts, simulations=simulations)


def self_play_settings(simulations: int) -> SearchSettings:
    """Return the Gumbel search settings for self-play. They are not versioned, because self-play games are
    not rated.
    """
    return SearchSettings(simulations=simulations, c_puct=1.25, fpu=-0.25, noise=0.0, gumbel=0.2, skips_order=True)


def cache_entries(simulations: int, width: int) -> int:
    """Return a capacity for an evaluation cache: a power of two that fits the last few turns of `width` games."""
    return min(max(1 << (16 * width * (simulations + 1)).bit_length(), MIN_CACHE_ENTRIES), MAX_CACHE_ENTRIES)


def _version(number: int) -> SearchVersion:
    if number not in SEARCH_VERSIONS:
        raise ArenaError(f"search version {number} is unknown to this release; upgrade pathogen-arena")
    return SEARCH_VERSIONS[number]
