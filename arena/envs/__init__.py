"""Reinforcement-learning environments for Pathogen: two-agent (PettingZoo) and single-agent (Gymnasium)."""
