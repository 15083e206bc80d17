"""A commented first spec for a user's own tables."""

import json
import os
import re
from pathlib import Path

import pandas as pd

from auditor.codes import NONE
from auditor.graph.link_table import end_columns, has_header, named_ends
from auditor.population.split import SPELLINGS
from auditor.readers.dating import dated_columns
from auditor.spec.data import DataSpec
from auditor.tables.column import Column
from auditor.tables.ids import lookup, row_numbers
from auditor.tables.table import Table, read_table

LABEL_NAME = r"(?i)label|target|class|outcome|repaid|default|approved|churn|fraud|recid|good|^y$"
ATTRIBUTE_NAME = (
    r"(?i)sex|gender|race|ethnic|religio|national|country|origin|disab|marital|^(fe)?male$|^white$"
)
BIRTH_NAME = r"(?i)birth|born|dob"
FEW_VALUES = 20
OPENING = (
    "# A draft. Check each guess, then run: audit check spec.yaml",
    "version: 1",
    "title: Fairness audit",
    "about:",
    "  model:    # its name and version",
    "  owner:    # who answers for it",
    "  purpose:  # what it decides",
    "  link:     # what a link means",
    "  period:   # when the data is from",
    "  auditor:  # who carries out the audit",
)
CLOSING = (
    "  # To audit your own module, list its features in their order, and give:",
    "  # factory: my_model.py:build",
    "  # weights: model.pt",
    "  # To audit a program in any framework:",
    "  # command: [python, serve.py]",
    "  # To audit recorded outputs:",
    "  # predictions: scores.csv",
    "criteria:  # agree the tolerance before you look at the results",
    "  - metric: equal_opportunity",
    "    # tolerance: 0.10",
)


def quoted(text: str) -> str:
    """The text as a YAML scalar."""
    plain = re.fullmatch(r"[A-Za-z_.][\w./-]*", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)


def relative(file: Path, folder: Path) -> str:
    """The file's path as a spec in that folder would write it."""
    return quoted(Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix())


def listed_values(column: Column) -> str:
    """Its first few values, for a comment."""
    return ", ".join(quoted(value) for value in sorted(column.distinct[1])[:8] if value)


def has_few_values(column: Column) -> bool:
    """Whether it could be a label, a split or an attribute."""
    return 2 <= len(column.distinct[1]) <= FEW_VALUES


def is_free_text(column: Column) -> bool:
    """Whether it is text with too many values to be a feature."""
    return len(column.distinct[1]) > 100 and not column.looks_numeric()


def _id_column(columns: list[Column], edges: Table) -> str | None:
    """The column without repeats that matches the most edge ends, if it beats row numbers."""
    ends = pd.concat([edges.column(name, "--edges").distinct[1][:1000] for name in edges.names[:8]])

    def matched(ids: object) -> int:
        return int((lookup(ends, pd.Index(ids, dtype="str")) != NONE).sum())

    unique = {c.name: matched(c.distinct[1]) for c in columns if len(c.distinct[1]) == len(c.cells)}
    best = max(unique, key=unique.__getitem__, default=None)
    return (
        best
        if best and unique[best] >= max(1, matched(row_numbers(len(columns[0].cells))))
        else None
    )


def _columns_of_ids(edges: Table, ids: pd.Index) -> list[str]:
    """The first two columns whose values are ids, or else the first two."""
    values = {name: edges.column(name, "--edges").distinct[1][:1000] for name in edges.names[:8]}
    found = [name for name, own in values.items() if (lookup(own, ids) != NONE).mean() > 0.9]
    return found[:2] if len(found) > 1 else edges.names[:2]


def our_words(id_name: str | None, label: Column | None) -> list[str]:
    """Lines of `about` for the report's nouns, guessed from the id's name, and its decisions."""
    noun = re.sub(r"[ _-]?(id|no|number|key)$", "", (id_name or "").casefold()).replace("_", " ")
    guessed = f"{{case: {quoted(noun)}}}  # a guess at what the report should call a row"
    lines = [
        f"  nouns: {guessed}"
        if noun not in ("", "node", "row")
        else "  # nouns: {case: applicant, link: shared address}"
    ]
    outcomes = [value for value in label.distinct[1] if value][:4] if label else []
    named = ", ".join(f"{quoted(value)}: WORD" for value in outcomes)
    return [*lines, f"  # decisions: {{{named}}}  # such as approved and declined"]


def draft(folder: Path, nodes_file: Path, edges_file: Path) -> str:
    """The spec's text, to be kept in `folder`."""
    nodes = read_table(nodes_file).with_header()
    edges = read_table(edges_file)
    columns = [nodes.column(name, "--nodes") for name in nodes.names]
    columns = [column for column in columns if not column.holds_lists]
    id_name = _id_column(columns, edges)
    few = [c for c in columns if has_few_values(c) and c.name != id_name]
    split = next((c for c in few if set(c.distinct[1].str.casefold()) <= set(SPELLINGS)), None)
    attributes = [c for c in few if re.search(ATTRIBUTE_NAME, c.name)]
    others = [c for c in few if c is not split and c not in attributes]
    label = next(
        (c for c in others if re.search(LABEL_NAME, c.name)), others[-1] if others else None
    )
    wide = [c.name for c in columns if c.name != id_name and is_free_text(c)]
    ids = pd.Index(
        nodes.column(id_name, "--nodes").distinct[1] if id_name else row_numbers(len(nodes.frame))
    )
    edges = edges.with_header() if has_header(edges, ids, DataSpec()) else edges
    ends = named_ends(edges) or _columns_of_ids(edges, ids)
    times = [
        [e for e in dated_columns(table) if not re.search(BIRTH_NAME, e)]
        for table in (edges, nodes)
    ]
    dated = (
        dict(zip(("time", "decided_at"), (each[0] for each in times), strict=True))
        if all(times)
        else {}
    )
    extra = [name for name in edges.names if name not in (*ends, dated.get("time"))]
    keys = zip(("source", "target"), ends, strict=False) if ends != end_columns(edges) else ()
    lines = [
        *OPENING,
        *our_words(id_name, label),
        "data:",
        f"  nodes: {relative(nodes_file, folder)}  # {len(nodes.frame):,} rows",
        f"  edges: {relative(edges_file, folder)}",
        *(f"  {key}: {quoted(name)}  # a guess: its values are ids" for key, name in keys),
        (
            f"  id: {quoted(id_name)}"
            if id_name
            else "  # id:  no column matches the edges, so nodes are row numbers from 0"
        ),
        (
            f"  label: {quoted(label.name)}  # a guess; its values: {listed_values(label)}"
            if label
            else "  label:  # the column of true outcomes"
        ),
        "  # favourable:  the label value that people want; it decides who is worse off",
        "  # unlabelled: [-1]  # values that mean no label",
        (
            f"  split: {quoted(split.name)}"
            if split
            else "  # split:  a column of train, validation, test"
        ),
        f"  exclude: [{', '.join(map(quoted, wide))}]  # columns that are not features",
        *(
            f"  # weight: {quoted(name)}  # otherwise this edge column is ignored"
            for name in extra[:1]
        ),
        *(
            f"  {key}: {quoted(name)}  # a guess; a case sees no later link"
            for key, name in dated.items()
        ),
        "  # directed: true",
        "  # recode: {column: {0: a name, 1: another}}  # readable values for the report",
        "  # synthetic: true  # if no row describes a real person",
        "groups:  # mitigation targets the first",
        *(
            f"  - by: {quoted(c.name)}  # {listed_values(c)}; add `protected:` to name one"
            for c in attributes[:4]
        ),
        "  - by: degree",
        "model:  # as it stands, this trains a baseline",
        f"  architecture: {'sage' if dated else 'gcn'}",
        *CLOSING,
    ]
    return "\n".join(lines) + "\n"
