"""Telling that a Parquet log is long, and reading it as a tally of the rows that are alike."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import types

from auditor.errors import InputError
from auditor.spec.loader import Request
from auditor.spec.schema import Spec
from auditor.tables import parquet
from auditor.tables.coarsening import Clustering, Coarsening, Steps
from auditor.tables.column import identity
from auditor.tables.damage import reading
from auditor.tables.decisions import DECISION_COLUMNS, FLAGS, could_be_decisions
from auditor.tables.table import Table
from auditor.tables.tally import Tally, keys_of, running_total, spread_rows, tally_of_group
from auditor.work import current_work

MANY_ROWS = 2_000_000
PREVIEW_ROWS = 200_000
USUAL_LINES = 500_000  # clusters and steps of score become fewer to keep to this
MOST_LINES = 3_000_000
CLUSTERS = (40, 200)  # the fewest and the most
SCORE_STEPS = (10, 100)


class LongLog(NamedTuple):
    """The tally, and its lines as a table under the spec's names."""

    tally: Tally
    table: Table


def long_log(request: Request) -> LongLog | str | None:
    """Returns a long log's tally, or why it can have none. None for any other data."""
    spec = request.spec
    path = request.path(str(spec.data.nodes))
    is_log = spec.model.outputs_only and not spec.data.edges
    if not is_log or spec.sample is False or not parquet.is_parquet(path):
        return None
    with reading(path.name):
        files = parquet.opened(path)
        if files.rows <= MANY_ROWS:
            return None
        if reason := _why_not(request):
            return reason
        names = _names_in_file(spec, path.name, files.schema, files.row_groups[0])
        score = names.get(spec.model.score or "score")
        if score and not _is_number(files.schema, score):
            return "its scores are not stored as numbers"
        groups = files.row_groups
        coarsening = _coarsening(spec, names, files.schema)
        preview = _preview(coarsening, score, groups)
        if _has_column_for_each_class(spec, names, files.schema, preview):
            return "it has a column of scores for each outcome"
        coarsening = _fitted(coarsening, spec, score, preview)
        tally = _tally(path.name, groups, coarsening, names.get(spec.data.id or ""), score)
    ours = {theirs: name for name, theirs in names.items()}
    frame = parquet.frame_of(tally.lines.cells).rename(columns=ours)
    frame.index = pd.Index(tally.lines.first + 1)
    notes = [_note(tally)]
    table = Table(path.name, frame, True, spec.data.decimal, notes=notes, copies=tally.lines.copies)
    return LongLog(tally, table)


def _why_not(request: Request) -> str | None:
    spec = request.spec
    data = spec.data
    stakes = spec.stakes.model_dump() if spec.stakes else {}
    elsewhere = request.path(str(spec.model.predictions)) != request.path(str(data.nodes))
    obstacles = {
        "its outputs are in another file": elsewhere,
        "it gives amounts": spec.model.output == "amount",
        "it lists features": data.features,
        "it has row weights": data.row_weight,
        "its groups are estimated": any(group.is_estimated for group in spec.groups),
        "its stakes are in a column": any(
            isinstance(value, str) for name, value in stakes.items() if name.startswith("wrongly")
        ),
        "it has data.rename": data.rename,
        "it recodes its ids or scores": {data.id, data.cluster, spec.model.score} & {*data.recode},
        "it is pseudonymised": spec.report.pseudonymise,
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)


def _telling(spec: Spec) -> dict[str, str]:
    """The columns whose values the audit reads, each with the key that names it."""
    data = spec.data
    named: dict[str, Sequence[str | None]] = {
        "data.label": [data.label],
        "data.split": [data.split],
        "data.period": [data.period],
        "data.where": list(data.where),
        "data.recode": list(data.recode),
        "model.score": [spec.model.score],
        "model.decision": [spec.model.decision],
        "criteria.given": [name for each in spec.criteria for name in each.given],
        "groups.by": [name for each in spec.groups for name in each.by if name != "degree"],
    }
    return {name: key for key, names in named.items() for name in filter(None, names)}


def _names_in_file(
    spec: Spec, file: str, schema: pyarrow.Schema, first: parquet.RowGroup
) -> dict[str, str]:
    """The file's own name for each column that is read."""
    wanted = _telling(spec)
    wanted |= dict.fromkeys(filter(None, [spec.data.id]), "data.id")
    wanted |= dict.fromkeys(filter(None, [spec.data.cluster]), "data.cluster")
    usual = {"score": spec.model.score, "prediction": spec.model.decision}
    implied = [name for name, stated in usual.items() if not stated]
    if not (spec.model.decision or spec.model.by_score_alone):
        possible = [*DECISION_COLUMNS, *_columns_of_classes(spec, schema, first)]
        implied += [name for name in possible if name not in (*implied, *wanted)]
    header = Table(file, pd.DataFrame(columns=schema.names), True)
    header = header.spelled_like([*wanted, *implied])
    for name, key in wanted.items():
        header.column(name, key)
    theirs = dict(zip(header.names, schema.names, strict=True))
    return {name: theirs[name] for name in (*wanted, *implied) if name in theirs}


def _columns_of_classes(spec: Spec, schema: pyarrow.Schema, first: parquet.RowGroup) -> list[str]:
    """The columns that open with the outcomes' names, or with flags that are named as decisions."""
    plain = [each.name for each in schema if not types.is_nested(each.type)]
    opening = parquet.frame_of(pyarrow.table(next(first.batches(plain))[1]))
    values = {name: list(map(str, cells.dropna().unique())) for name, cells in opening.items()}
    by_identity = {identity(str(name)): own for name, own in values.items()}
    classes = spec.model.classes or by_identity.get(identity(spec.data.label or ""), [])
    in_words = [name for name in classes if identity(name) not in FLAGS]
    return [
        str(name) for name, own in values.items() if could_be_decisions(str(name), own, in_words)
    ]


def _is_number(schema: pyarrow.Schema, name: str) -> bool:
    kind = schema.field(name).type
    return bool(types.is_floating(kind) or types.is_integer(kind))


def _coarsening(spec: Spec, names: dict[str, str], schema: pyarrow.Schema) -> Coarsening:
    """All but the steps of score. A column stays as it is if the spec needs its very values."""
    data = spec.data
    telling = _telling(spec)
    columns = [
        theirs
        for name, theirs in names.items()
        if name in telling or name not in (data.id, data.cluster)
    ]
    exact = {*data.recode, data.label, spec.model.score}
    exact |= {name for each in spec.criteria for name in each.given}
    cuts: dict[str, set[float]] = {}
    for group in spec.groups:
        for name in set(group.by) & set(names):
            cuts.setdefault(name, set()).update(group.bands_of(name))
            if group.unknown or not group.bands_of(name):
                exact.add(name)
    steps = {
        names[name]: Steps((min(own) - 1, *sorted(own)))
        for name, own in cuts.items()
        if name not in (*exact, *data.where) and _is_number(schema, names[name])
    }
    by_day = any(len(value) > len("2026-01") for value in data.where.get(data.period or "", ()))
    dates = None if by_day or data.period in exact else names.get(data.period or "")
    clustering = Clustering(CLUSTERS[1], names.get(data.cluster or data.id or ""))
    return Coarsening(columns, clustering, steps, dates)


def _preview(
    coarsening: Coarsening, score: str | None, groups: list[parquet.RowGroup]
) -> pyarrow.Table:
    stride = groups[-1].stop // PREVIEW_ROWS | 1  # odd, as rows may alternate
    shared = (coarsening, score, stride)
    return pyarrow.concat_tables(current_work().stream(spread_rows, shared, groups, portable=True))


def _has_column_for_each_class(
    spec: Spec, names: dict[str, str], schema: pyarrow.Schema, preview: pyarrow.Table
) -> bool:
    outcomes = names.get(spec.data.label or spec.model.decision or "prediction")
    classes = preview[outcomes].unique().drop_null().to_pylist() if outcomes else spec.model.classes
    headings = set(map(identity, schema.names))
    return not spec.model.score and any(identity(str(name)) in headings for name in classes or ())


def _fitted(
    coarsening: Coarsening, spec: Spec, score: str | None, preview: pyarrow.Table
) -> Coarsening:
    """With as many clusters and steps of score as the kinds of row leave room for."""
    others = preview.drop_columns([score] if score else [])
    room = USUAL_LINES / len(np.unique(keys_of(others, np.zeros(len(preview), np.uint64))))
    scores = parquet.frame_of(preview.select([score]))[score].dropna() if score else pd.Series()
    count = int(np.clip(math.sqrt(room), *SCORE_STEPS)) if len(scores) else 1
    clustering = replace(coarsening.clustering, count=int(np.clip(room / count, *CLUSTERS)))
    steps = coarsening.steps
    if score and len(scores):
        model = spec.model
        tie = None if model.cutoff else 50 if model.score_scale == "percent" else 0.5
        seen = scores.astype(str).astype(float).to_numpy()  # as single precision prints
        steps = steps | {score: Steps.of_scores(seen, count, model.cutoff, tie)}
    return replace(coarsening, clustering=clustering, steps=steps)


def _tally(
    file: str,
    groups: list[parquet.RowGroup],
    coarsening: Coarsening,
    ids: str | None,
    score: str | None,
) -> Tally:
    parts = current_work().stream(tally_of_group, (coarsening,), groups, portable=True)
    for lines in running_total(parts):
        if len(lines) > MOST_LINES:
            raise InputError(
                f"{file} has too many kinds of row to tally: over {MOST_LINES:,}, by"
                f" {', '.join(coarsening.columns)}. Audit fewer groupings at once, give columns"
                " with fewer values, or set sample: false to read it whole."
            )
    if len(np.unique(lines.clusters)) < 2:
        raise InputError(f"Every row has the same {coarsening.clustering.column}: one cluster.")
    return Tally(lines, groups, coarsening, ids, score)


def _note(tally: Tally) -> str:
    note = (
        f"This long log was tallied: its {tally.groups[-1].stop:,} rows were counted into"
        f" {len(tally.lines):,} lines of rows that are alike, in"
        f" {tally.coarsening.clustering.count} clusters. Every row counts, and rates of decisions"
        " are exact. The gap by chance, l1 and NDCG were not worked out."
    )
    if steps := tally.coarsening.steps.get(tally.score or ""):
        note += (
            f" Scores were rounded down to {len(steps.edges)} steps, so every measure of"
            " scores, such as AUC, is approximate, and no other cut-off could be tried."
        )
    return note
