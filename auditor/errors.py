"""The failures that a user is told about, each with its exit code."""

import difflib
from collections.abc import Iterable


class AuditError(Exception):
    """The run failed for a reason outside the spec and the data."""

    exit_code = 1


class InputError(AuditError):
    """The spec, the data or the model cannot be used as given."""

    exit_code = 2


class CheckFailed(AuditError):
    """A gate tripped, or a folder did not verify."""

    exit_code = 3


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = ", ".join(repr(choice) for choice in list(by_folded.values())[:14])
    return f"The choices are: {listed or 'none'}{', ...' if len(by_folded) > 14 else ''}."
