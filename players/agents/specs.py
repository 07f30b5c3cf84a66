"""Making the agent that an entrant stands for. Torch is imported only for a network."""

from collections.abc import Callable

from players.agents.baselines import QueryAgent, RandomAgent, TrialAgent, random_move
from players.agents.builtins import original
from players.agents.search_agent import SearchAgent
from players.bus.hosting import Agent
from players.search.search import Evaluator, Search, decide, forced_action
from players.search.settings import SEARCH_VERSION, SearchSettings
from records.entrants import Entrant
from records.weights import Weights
from referee import ArenaError
from referee.runtime.warm_up import warm_up

_BASELINES: dict[str, Callable[[], Agent]] = {"random": RandomAgent, "query": QueryAgent, "trial": TrialAgent}


def search_for(entrant: Entrant, weights: Weights | None, device: str) -> tuple[SearchSettings, Evaluator | None]:
    if entrant.search != SEARCH_VERSION or entrant.sims is None:
        raise ArenaError(f"{entrant.name!r} needs search version {entrant.search}; upgrade pathogen-arena")
    if weights is None:
        return SearchSettings.for_playouts(entrant.sims), None
    from players.networks.model import parse_model
    from players.networks.network import Network

    # A program is stored only once the user has passed --trust for it, and `read` checks that it is the same.
    model = parse_model(weights.read(), trust=True)
    return SearchSettings(entrant.sims), Network(model, entrant.precision or "fp32", device)


def agent_for(entrant: Entrant, weights: Weights | None, width: int, device: str) -> Agent:
    """Ready to play at once: whatever is slow the first time has been done."""
    if weights is None and entrant.sims is None:
        random_move(warm_up(), 0)
        return _BASELINES[original(entrant.name)]()
    return search_agent(*search_for(entrant, weights, device), width)


def search_agent(settings: SearchSettings, evaluator: Evaluator | None, width: int) -> Agent:
    decide(game := warm_up(), 0, SearchSettings(1), evaluator)
    forced_action(game, settings)
    return SearchAgent(Search(settings, evaluator, width))
