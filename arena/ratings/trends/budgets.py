"""The caveat on comparing checkpoints that search with different numbers of simulations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from arena.base.text import listed
from referee.support.suggestions import option


def unequal_simulations(runs_and_sims: Iterable[tuple[str | None, int | None]]) -> Iterator[str]:
    """Yield a sentence if the compared checkpoints do not all search with the same number of simulations.

    This happens by default when runs of `train` are compared with registered ones, as their defaults differ.

    Args:
        runs_and_sims: The run and the simulations of each compared checkpoint. One that lacks either is ignored.
    """
    runs_by_sims = defaultdict[int, dict[str, None]](dict)
    for run, sims in runs_and_sims:
        if run is not None and sims is not None:
            runs_by_sims[sims][run] = None
    if len(runs_by_sims) > 1:
        budgets = "; ".join(f"{sims} in {listed(list(runs), 3)}" for sims, runs in sorted(runs_by_sims.items()))
        yield (
            f"The checkpoints search with different numbers of simulations ({budgets}), and their ratings include that."
            f" To compare the networks alone, register them with the same {option('sims')}."
        )
