from .alphabeta import (
    build_alphabeta_agent as build_alphabeta_agent,
    expert_engine as expert_engine,
    plain_engine as plain_engine,
)
from .baselines import build_baseline as build_baseline
from .search_agent import build_search_agent as build_search_agent
from .sides import SidesAgent as SidesAgent
from .turn_evaluators import (
    alphabeta_turn_evaluator as alphabeta_turn_evaluator,
    search_turn_evaluator as search_turn_evaluator,
)
