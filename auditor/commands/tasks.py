"""What each task does for a command. A function is imported only when it is asked for."""

import pkgutil
from collections.abc import Callable
from typing import Any, Literal

TASKS = {
    "classification": {
        "run": "auditor.commands.run:audit_classifier",
        "check": "auditor.commands.check:check_classifier",
        "apply": "auditor.commands.apply:apply_to_classifier",
    },
    "recommendation": {
        "run": "auditor.commands.recommender:audit",
        "check": "auditor.commands.recommender:check",
        "apply": "auditor.commands.recommender:apply",
    },
}


def part_of(task: str, command: Literal["run", "check", "apply"]) -> Callable[..., Any]:
    """The task's own part of a command."""
    return pkgutil.resolve_name(TASKS[task][command])
