from .baselines import build_baseline as build_baseline
from .search_agent import build_search_agent as build_search_agent
