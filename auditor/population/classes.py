"""The outcomes that a model chooses between, in the order of its outputs."""

import re

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.source import MAX_CLASSES, Source
from auditor.notes import Note
from auditor.spec.schema import Spec
from auditor.tables.column import MISSING, NUMBER, find, identity

RARE = 5
FEW_LEVELS = 5
MARKERS = ("n/a", "#n/a", "nan", "null", "na", "?")
OPPOSITES = {"0": "1", "1": "0", "true": "false", "false": "true", "yes": "no", "no": "yes"}


def classes_of(source: Source, spec: Spec) -> tuple[np.ndarray, list[str]]:
    """Each scored node's class, or NONE, and the classes' names."""
    codes = source.labels.codes
    names = source.labels.names
    classes = spec.model.classes
    if classes and len({identity(name) for name in classes}) < len(classes):
        raise InputError("model.classes lists a class twice.")
    if not source.label:
        return codes, names or classes or _without_labels(source, spec)
    if len(names) < 2 and not classes:
        raise InputError(f"data.label: {source.label!r} needs at least two classes, not {names}.")
    if classes:
        order = np.array([*(find(name, classes, "model.classes") for name in names), NONE])
        return order[codes], classes
    if markers := [name for name in names if identity(name) in MARKERS]:
        raise InputError(
            f"data.label: {source.label!r} holds {markers[0]!r}. List it under data.unlabelled "
            "if it means no label, or list every class under model.classes if it is one."
        )
    numeric = all(re.fullmatch(NUMBER, name) for name in names)
    if numeric and len(names) > FEW_LEVELS and any("." in name for name in names):
        raise InputError(
            f"data.label: {source.label!r} holds {len(names)} amounts from {names[0]} to"
            f" {names[-1]}, so it looks like a continuous target. Set model.output: amount or, if"
            " each value is a class, list them under model.classes."
        )
    return codes, names


def _without_labels(source: Source, spec: Spec) -> list[str]:
    """The recorded decisions' values or, failing those, the outcomes that the spec names."""
    assert source.recorded is not None
    column = spec.model.decision or "prediction"
    table = source.recorded.spelled_like([column])
    names: list[str] = []
    if column in table.names or spec.model.decision:
        advice = "If these are scores, name the column in model.score."
        decisions = table.column(column, "model.decision")
        names = decisions.categories(blank=MISSING, limit=MAX_CLASSES, advice=advice).names
    if len(names) >= 2:
        return names
    for named in filter(None, (spec.model.score_class, spec.data.favourable)):
        if identity(named) not in map(identity, names):
            names.append(named)
    if not names:
        raise InputError(
            "With no data.label, name the outcomes: set model.score_class to the one that a high"
            " score stands for, or list them under model.classes."
        )
    if len(names) == 1:
        names.append(OPPOSITES.get(identity(names[0]), f"not {names[0]}"))
    return sorted(names)


def rare_classes(labels: np.ndarray, classes: list[str]) -> list[str]:
    """A note on any outcome so rare that it may be a slip."""
    counts = np.bincount(labels[labels != NONE], minlength=len(classes))
    rare = [classes[at] for at in np.flatnonzero((counts > 0) & (counts < RARE))]
    if not rare:
        return []
    return [Note(f"Outcomes with under {RARE} rows, which may be misspelt: ", rare[:8], ".")]
