"""Analysis of training runs from their ratings: each checkpoint's gain, each run's trend, and a written summary.

A *gain* is a checkpoint's Elo minus its parent's, and a *trend* is a run's smoothed Elo curve.
"""
