"""The failures that a user is told about, each with its exit code."""

import difflib
import traceback
from collections.abc import Iterable


class AuditError(Exception):
    """The run failed for a reason outside the spec and the data."""

    exit_code = 1


class InputError(AuditError):
    """The spec, the data or the model cannot be used as given."""

    exit_code = 2


class ModelError(InputError):
    """The team's own code raised an error, or returned something that cannot be used."""


class TemplateError(InputError):
    """One of the team's own templates could not be filled."""


class CheckFailed(AuditError):
    """A gate tripped, or a folder did not verify."""

    exit_code = 3


def described(error: BaseException) -> str:
    """Another library's error in one line. One with no message is named by the line that raised."""
    detail = " ".join(str(error).split())[:500]
    if not detail and (frames := traceback.extract_tb(error.__traceback__)):
        detail = f"`{frames[-1].line}` in {frames[-1].name}"
    return f"{type(error).__name__}: {detail}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = ", ".join(repr(choice) for choice in list(by_folded.values())[:14])
    return f"The choices are: {listed or 'none'}{', ...' if len(by_folded) > 14 else ''}."
