"""Bringing values that an earlier release stored up to date."""

from typing import Any


def upgraded_run_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A training run's settings, with release 1's method spelt out if it stored them. Later ones stay as they are."""
    method = {"optimiser": "adamw", "teacher": False, "tactics": False}
    # A run that went on from a network has that network's encoding, which is stored when the run next resumes.
    implied = method if settings.get("init") else method | {"encoding": "planes-1"}
    return settings | {key: value for key, value in implied.items() if key not in settings}
