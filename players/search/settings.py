"""The search's constants, and the table of their released versions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from referee.support.errors import ArenaError

MAX_SIMULATIONS = 100_000
MIN_CACHE_ENTRIES, MAX_CACHE_ENTRIES = 2**8, 2**18


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchSettings:
    """All that fixes a search's strength, apart from its evaluator."""

    simulations: int = 0
    """New simulations for each decision, after the root's own evaluation. Every decision has a fresh tree."""
    c_puct: float
    """The weight of exploration in PUCT."""
    fpu: float
    """First-play urgency. An untried edge counts as its parent's value, plus this times √(prior already tried)."""
    noise: float
    """The scale of the Gumbel noise on the root's logits, so that different seeds give different games."""
    gumbel: float = 0.0
    """The weight of values against the prior in Gumbel search at the root. With 0, the root uses PUCT instead."""
    temperature: float = 0.0
    """Above 0, an entrant draws its action from the search's policy, raised to the power of one over this."""
    skips_order: bool
    """Whether to place markers without searching when every order of them gives the same position."""
    action_only: bool = False
    """Whether the caller needs no policy or value. Then a last evaluation that cannot change the action is skipped."""


@dataclass(frozen=True, slots=True)
class SearchVersion:
    """The constants with which rated entrants search: with a network, and with random playouts."""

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
    """The version that a newly registered network gets."""
    return max(SEARCH_VERSIONS)


TUNABLE = {"exploration": "c_puct", "temperature": "temperature", "fpu": "fpu", "noise": "noise"}
"""The constants that an entrant may choose, each with its field of `SearchSettings`."""


def tuning_of(chosen: Mapping[str, object]) -> str | None:
    """How an entrant's own constants are stored. Those that are absent, or are the usual ones, are left out."""
    usual = _version(newest_search_version()).network
    own = [name for name, field in TUNABLE.items() if chosen.get(name) not in (None, getattr(usual, field))]
    return " ".join(f"{name}:{chosen[name]:g}" for name in own) or None


def network_settings(simulations: int, version: int = 1, tuning: str | None = None) -> SearchSettings:
    chosen = (part.split(":") for part in (tuning or "").split())
    constants: dict[str, Any] = {TUNABLE[name]: float(value) for name, value in chosen}
    return replace(_version(version).network, simulations=simulations, **constants)


def playout_settings(simulations: int, version: int = 1) -> SearchSettings:
    return replace(_version(version).playouts, simulations=simulations)


def self_play_settings(simulations: int) -> SearchSettings:
    """The settings for self-play. Its games are never rated, so these constants have no version."""
    return SearchSettings(simulations=simulations, c_puct=1.25, fpu=-0.25, noise=0.0, gumbel=0.2, skips_order=True)


def cache_entries(simulations: int, width: int) -> int:
    """The size of an evaluation cache: enough for each of `width` games to keep the trees of its last few turns."""
    return min(max(1 << (16 * width * (simulations + 1)).bit_length(), MIN_CACHE_ENTRIES), MAX_CACHE_ENTRIES)


def _version(number: int) -> SearchVersion:
    if number not in SEARCH_VERSIONS:
        raise ArenaError(f"it needs search version {number}, which this release lacks; upgrade pathogen-arena")
    return SEARCH_VERSIONS[number]
