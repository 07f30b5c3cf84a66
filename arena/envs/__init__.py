"""Pathogen as an environment for reinforcement learning: PettingZoo's for two agents, and Gymnasium's for one."""
