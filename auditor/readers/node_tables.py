"""What each column of a node table is for."""

from collections.abc import Iterable
from dataclasses import replace

from auditor.graph.source import Source, read_labels
from auditor.spec.data import DataSpec, NodeTypeSpec
from auditor.spec.schema import Spec
from auditor.tables.column import Column
from auditor.tables.table import Table


def bookkeeping(data: DataSpec) -> list[str | None]:
    """The scored table's columns that describe the audit, and not the nodes."""
    return [data.label, data.split, data.cluster, data.period, data.row_weight, data.decided_at]


def _group_columns(spec: Spec) -> list[str]:
    return [name for group in spec.groups for name in (*group.by, *group.probabilities.values())]


def named_columns(spec: Spec, own: NodeTypeSpec) -> list[str | None]:
    """Every column of a node table that the spec may name."""
    grouping = [name for name in _group_columns(spec) if name != "degree"]
    features = [*(own.features or []), *own.exclude, *own.categorical]
    recorded = [spec.model.score, spec.model.decision]
    return [own.id, own.time, *bookkeeping(spec.data), *features, *grouping, *recorded]


def feature_columns(
    table: Table, spec: Spec, own: NodeTypeSpec, key: str, link_ends: Iterable[str] = ()
) -> tuple[list[Column], list[str]]:
    """The columns that are features, and a note on any that were left out."""
    excluded = table.matching(own.exclude, f"{key}.exclude")
    table.matching(own.categorical, f"{key}.categorical")
    taken = [own.id, own.time, *bookkeeping(spec.data), *link_ends]
    if own.features is not None:
        names = table.matching(own.features, f"{key}.features", never=taken)
        return [table.column(name, key) for name in names if name not in excluded], []
    if spec.model.outputs_only:
        return [], []
    grouping = _group_columns(spec)
    withheld = [name for name in table.names if name in (*excluded, *grouping)]
    notes = [f"Left out of the features: {', '.join(withheld[:20])}."] if withheld else []
    names = [name for name in table.names if name not in (*taken, *withheld)]
    # A command is sent every column, and reads them as it likes.
    return [table.column(name, key) for name in names], [] if spec.model.command else notes


def with_outcomes(source: Source, spec: DataSpec) -> Source:
    """The source with the label and the split that the spec names, if it does."""
    table = source.attributes
    if spec.label:
        labels = read_labels(table.column(spec.label, "data.label"), spec)
        source = replace(source, label=spec.label, labels=labels)
    return replace(source, split=table.column(spec.split, "data.split") if spec.split else None)
