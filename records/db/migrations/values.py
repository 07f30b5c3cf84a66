"""Upgrading JSON values that earlier releases stored."""

from typing import Any


def upgraded_run_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Add the training settings that release 1 did not store, with the values it used. Existing keys are kept."""
    method = {"optimiser": "adamw", "teacher": False, "tactics": False}
    # A run initialized from a network has that network's encoding, which is stored when the run next resumes.
    implied = method if settings.get("init") else method | {"encoding": "planes-1"}
    return settings | {key: value for key, value in implied.items() if key not in settings}
