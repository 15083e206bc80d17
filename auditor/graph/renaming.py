"""Readable names for the node table's columns and values."""

from dataclasses import replace

from auditor.errors import InputError
from auditor.graph.column import find, identity
from auditor.graph.table import Table
from auditor.spec.schema import Spec


def renamed(nodes: Table, spec: Spec, *, supplied: bool) -> tuple[Table, list[str]]:
    """The table as though it had been written with these names, and notes that say so."""
    data, notes = spec.data, []
    if (
        data.label in data.recode
        and (supplied or spec.model.predictions)
        and not spec.model.classes
    ):
        raise InputError(
            f"data.recode: new values can change the sorted order of {data.label!r}. "
            "List them under model.classes, in the order of the model’s outputs."
        )
    nodes = nodes.spelled_like(data.rename)
    for old, new in data.rename.items():
        nodes.column(old, "data.rename")
        notes.append(f"Column {old} is called {new} here.")
    frame = nodes.frame.rename(columns=data.rename)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"data.rename: two columns would be named {twice!r}.")
    nodes = replace(nodes, frame=frame).spelled_like(data.recode)
    frame = nodes.frame
    for name, values in data.recode.items():
        codes, texts = nodes.column(name, "data.recode").distinct
        found = {find(old, list(texts), f"data.recode.{name}"): new for old, new in values.items()}
        readable = {identity(texts[at]): new for at, new in found.items()}
        frame[name] = texts.map(identity).map(readable).fillna(texts).array[codes]
        pairs = ", ".join(f"“{old}” is “{new}”" for old, new in values.items())
        notes.append(f"In {name}, {pairs}.")
    return replace(nodes, frame=frame), notes
