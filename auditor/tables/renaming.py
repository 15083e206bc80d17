"""Readable names for the node table's columns and values."""

from dataclasses import replace

import pandas as pd

from auditor.errors import InputError
from auditor.notes import Note
from auditor.spec.data import DataSpec
from auditor.spec.schema import Spec
from auditor.tables.column import find, identity, same_value
from auditor.tables.table import Table, folded


def renamed(
    nodes: Table, spec: Spec, *, supplied: bool, is_batch: bool = False
) -> tuple[Table, list[str]]:
    """The table as though it had been written with these names, and notes that say so.

    A batch of new cases may lack any of the columns and values.
    """
    if not (spec.data.rename or spec.data.recode):
        return nodes, []
    data = _for_batch(nodes, spec.data) if is_batch else spec.data
    notes = []
    if (
        data.label in data.recode
        and (supplied or spec.model.predictions or spec.model.command)
        and not (spec.model.classes or is_batch)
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
        present = set(map(same_value, texts))
        wanted = {
            old: new for old, new in values.items() if not is_batch or same_value(old) in present
        }
        found = {find(old, list(texts), f"data.recode.{name}"): new for old, new in wanted.items()}
        readable = {identity(texts[at]): new for at, new in found.items()}
        recoded = [readable.get(identity(text), text) for text in texts]
        frame[name] = pd.array(recoded, dtype="str")[codes]
        pairs = (part for old, new in values.items() for part in (", ", [old], " is ", [new]))
        notes.append(Note(f"In {name}", *pairs, "."))
    return replace(nodes, frame=frame), notes


def _for_batch(nodes: Table, data: DataSpec) -> DataSpec:
    present = set(map(folded, nodes.names))
    kept = present - set(map(folded, data.rename))
    wanted = {old: new for old, new in data.rename.items() if folded(new) not in kept}
    rename = {old: new for old, new in wanted.items() if folded(old) in present}
    present |= set(map(folded, rename.values()))
    recode = {name: values for name, values in data.recode.items() if folded(name) in present}
    return data.model_copy(update={"rename": rename, "recode": recode})


def shared_out(tables: list[Table], spec: Spec) -> list[Spec]:
    """For each node table, the spec with only the renamings that concern it.

    A column that no table has is left with the first, where it is reported.
    """
    data = spec.data
    own = [{name.casefold() for name in table.names} for table in tables]

    def concerns(name: str, at: int) -> bool:
        holders = [name.casefold() in names for names in own]
        return holders[at] or (at == 0 and not any(holders))

    renames = [
        {old: new for old, new in data.rename.items() if concerns(old, at)}
        for at in range(len(tables))
    ]
    for names, rename in zip(own, renames, strict=True):
        names.update(new.casefold() for new in rename.values())
    specs = []
    for at, rename in enumerate(renames):
        recode = {name: values for name, values in data.recode.items() if concerns(name, at)}
        kept = data.model_copy(update={"rename": rename, "recode": recode})
        specs.append(spec.model_copy(update={"data": kept}))
    return specs
