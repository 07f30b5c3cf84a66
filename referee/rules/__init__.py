"""The one rules engine, compiled with numba.

Compiled code checks no bounds. Input from outside goes through `referee.Game`.
"""
