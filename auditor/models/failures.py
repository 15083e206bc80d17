"""Going on without a step that the team's model cannot take."""

from collections.abc import Callable
from typing import Any, TypeVar

from auditor.errors import ModelError
from auditor.results.record import Skipped

Result = TypeVar("Result")


def unless_model_fails(step: Callable[..., Result], *arguments: Any) -> Result | Skipped:
    """The step's result, or why it was skipped. Findings need only outputs, so they go on."""
    try:
        return step(*arguments)
    except ModelError as error:
        cause = str(error).rstrip(".")
        return Skipped(reason=f"this step could not run the model in the way it needs ({cause})")
