"""Comparing stored results with fresh ones by their facts: never by wording, nor by defaults."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from auditor.folder.digests import RESULTS
from auditor.results.doubts import Doubt
from auditor.results.findings import Change, Finding
from auditor.results.mitigation import FrontPoint, TradeOff
from auditor.results.opinion import Opinion

RESAMPLING_ERROR = 0.25  # of an interval's width: draws differ with row order and NumPy's version
# Fields that hold our own sentences, wherever they stand.
WORDING = {
    *("reason", "unassessed", "notes", "harms", "text", "title", "description", "design"),
    *("objection", "contradiction", "skipped", "objectives", "conditions", "source"),
}
# Where a record has wording under another name, or a code under one of those.
WORDING_IN: dict[type, set[str]] = {
    TradeOff: WORDING | {"name"},
    FrontPoint: WORDING | {"names"},
    Doubt: WORDING - {"reason"},
    Opinion: set(),
    Finding: WORDING | {"chance"},  # that comes from random draws
}


def facts(stored: Any) -> Any:
    """Plain values, without sentences and without any field that a stored record did not have."""
    if isinstance(stored, BaseModel):
        ignored = WORDING_IN.get(type(stored), WORDING)
        kept = (name for name, _ in stored if name in stored.model_fields_set - ignored)
        return {name: facts(getattr(stored, name)) for name in kept}
    if isinstance(stored, dict):
        return {key: facts(value) for key, value in stored.items()}
    return [facts(each) for each in stored] if isinstance(stored, list | tuple) else stored


def differences(stored: Any, fresh: Any, where: str, within: float = 1e-9) -> Iterator[str]:
    """Each of the stored facts that the fresh values do not match."""
    stored = facts(stored) if isinstance(stored, BaseModel) else stored
    if isinstance(fresh, Change) and isinstance(stored, dict):
        yield from _in_change(stored, fresh, where, within)
        return
    fresh = dict(fresh) if isinstance(fresh, BaseModel) else fresh
    sequences = isinstance(stored, list | tuple) and isinstance(fresh, list | tuple)
    numbers = isinstance(stored, float) and isinstance(fresh, float)
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in stored:
            yield from differences(stored[key], fresh.get(key), f"{where}.{key}", within)
    elif sequences and len(stored) == len(fresh):
        for at, (old, new) in enumerate(zip(stored, fresh, strict=True)):
            yield from differences(old, new, f"{where}[{at}]", within)
    elif stored != fresh and not (
        numbers and math.isclose(stored, fresh, rel_tol=1e-7, abs_tol=within)
    ):
        yield f"{where} is {str(stored)[:60]} in {RESULTS}, but comes out as {str(fresh)[:60]}"


def _in_change(stored: dict[str, Any], fresh: Change, where: str, within: float) -> Iterator[str]:
    """A change's interval comes from random draws, and a random test can move an end to zero."""
    yield from differences(stored["value"], fresh.value, f"{where}.value", within)
    error = RESAMPLING_ERROR * (fresh.interval[1] - fresh.interval[0]) + within
    for old, new in zip(stored["interval"], fresh.interval, strict=True):
        if old and new:
            yield from differences(old, new, f"{where}.interval", error)
