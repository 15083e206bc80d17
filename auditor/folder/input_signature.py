"""`remedy/signature.json`: the data and the model that an audit's remedies were fitted to."""

import hashlib
import itertools
from pathlib import Path

import numpy as np

from auditor.folder import shipping
from auditor.graph.encoder import Categorical, Encoder
from auditor.graph.features import columns_of
from auditor.graph.graph import NONE, Flow, dense
from auditor.graph.ranges import ColumnRange
from auditor.graph.source import NodeTable, Source
from auditor.models.scale import Scale
from auditor.models.submitted import Audited
from auditor.models.synthetic import Probe
from auditor.results.audit import Audit, Results
from auditor.results.record import Record
from auditor.tasks.classification.system import System
from auditor.tasks.classification.task import Classification

FILE = "remedy/signature.json"
MATRIX = "features"  # what a matrix with no column names is checked as
MOST_COLUMNS = 500  # of one type
MOST_VALUES = 2**20
SPREADS = 2.5  # standard deviations that stand in for a range that was not saved


class LinkColumns(Record):
    """The columns of one type of link: its source and target, and its features in order."""

    ends: list[str]
    features: list[str]


class InputSignature(Record):
    """What `audit apply` checks new data and the model against, beside the audited spec.

    `features` are each type's columns in the model's order. `row_order` has a digest of the ids of
    each type that the model knows by their rows.
    """

    features: dict[str, list[str]] = {}
    links: dict[str, LinkColumns] = {}
    columns: list[ColumnRange] = []
    keeps_repeats: bool = False
    flow: Flow | None = None
    scale: Scale = Scale()
    scores: ColumnRange | None = None
    probe: Probe | None = None
    row_order: dict[str, str] = {}

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def of_source(source: Source, parameter_rows: set[int]) -> InputSignature:
    """Returns the part of a signature that every task has."""
    sizes = [nodes.size for nodes in source.nodes]
    totals = {sum(sizes), *map(sum, itertools.combinations(sizes, 2))}
    together = bool(parameter_rows & totals)
    by_row = [nodes for nodes in source.nodes if together or nodes.size in parameter_rows]
    links = zip(source.links.schema.link_types, source.listed, strict=False)
    return InputSignature(
        features=feature_names(source),
        links={
            link.name: LinkColumns(ends=own.columns, features=own.features) for link, own in links
        },
        keeps_repeats=source.keeps_repeats,
        row_order={nodes.type: row_digest(nodes) for nodes in by_row},
    )


def feature_names(source: Source) -> dict[str, list[str]]:
    """Returns the feature columns of each type whose features have names."""
    return {
        nodes.type: list(nodes.stored.format.columns.values())
        if nodes.stored
        else [column.name for column in nodes.features]
        for nodes in source.nodes
        if isinstance(nodes.features, list)
    }


def row_digest(nodes: NodeTable) -> str:
    return hashlib.sha256("\0".join(nodes.ids).encode()).hexdigest()


def of_classifier(task: Classification, system: System) -> InputSignature:
    """Returns the signature of a classifier's audit. It asks the model one more question."""
    submitted = system.submitted
    source = task.source
    kind = task.kind.plain
    probe = None
    if not submitted.repeats:
        kind.audited = Audited(submitted.scale, None)
        probe = kind.probe(source, task.dataset.graph, system.classes)
    flow: Flow = "backwards" if source.links.listed_backwards else "forwards"
    found = {
        "columns": [] if submitted.access == "recorded" else _ranges(source, task.dataset.encoder),
        "flow": flow if source.links.directed else "both",
        "scale": submitted.scale,
        "scores": ColumnRange.of_numbers("score", own_scores(system)),
        "probe": probe,
    }
    return of_source(source, set() if probe else kind.parameter_rows()).model_copy(update=found)


def own_scores(system: System) -> np.ndarray:
    """Returns the scores of the cases that have one, in the owner's units."""
    outputs = system.submitted.outputs
    if outputs.probabilities is None:
        return np.empty(0)
    cases = np.flatnonzero(outputs.decisions[: system.graph.scored] != NONE)
    return system.submitted.scale.to_score(outputs.probabilities[cases, system.scored_class(None)])


def matrix_values(nodes: NodeTable) -> np.ndarray:
    """Returns the values in evenly spread rows of a type's matrix of features."""
    assert not isinstance(nodes.features, list)
    step = 1 + nodes.size * nodes.features.shape[1] // MOST_VALUES
    return dense(nodes.features[::step]).astype(float).ravel()


def _ranges(source: Source, encoder: Encoder | None) -> list[ColumnRange]:
    ranges = []
    for nodes in source.nodes:
        if not isinstance(nodes.features, list):
            ranges.append(ColumnRange.of_numbers(MATRIX, matrix_values(nodes), nodes.type))
            continue
        columns = nodes.stored.columns if nodes.stored else columns_of(nodes)
        encodings = {each.name: each for each in encoder.of_type(nodes.type)} if encoder else {}
        for column in columns[:MOST_COLUMNS]:
            encoding = encodings.get(column.name)
            if encoder and (encoding is None or encoding.withheld):
                continue
            if isinstance(encoding, Categorical):
                blank = round(float((column.text == "").mean()), 4)
                own = {"name": column.name, "node_type": nodes.type, "blank": blank}
                ranges.append(ColumnRange(categories=encoding.values, **own))
            else:
                ranges.append(ColumnRange.of_numbers(column.name, column.numbers(), nodes.type))
    return ranges


def read_signature(folder: Path, results: Audit) -> InputSignature:
    """Returns the saved signature or, in format 2, as much of one as the folder shows."""
    if (folder / FILE).exists():
        return InputSignature.model_validate_json((folder / FILE).read_bytes())
    if not isinstance(results, Results):
        return InputSignature()
    encoder = shipping.read_trained(folder)[0].encoder
    columns = []
    for each in encoder.columns if encoder and results.model.access != "recorded" else []:
        own = {"name": each.name, "node_type": each.node_type, "blank": 0.2}
        if each.withheld:
            continue
        if isinstance(each, Categorical):
            columns.append(ColumnRange(categories=each.values, **own))
        elif each.spread:
            reach = SPREADS * each.spread
            columns.append(ColumnRange(low=each.mean - reach, high=each.mean + reach, **own))
    scale = _scale_of_format_2(results)
    ends = scale.to_score(np.array([0.15, 0.85])).tolist()
    scores = ColumnRange(name="score", low=ends[0], high=ends[1])
    return InputSignature(columns=columns, scale=scale, scores=scores)


def _scale_of_format_2(results: Results) -> Scale:
    bands = results.model.band_scores
    if results.model.scores_are_probabilities or not bands:
        return Scale(kind="percent" if bands else "probability")
    centre, upper = np.interp([0.5, 0.75], np.arange(len(bands)) / len(bands), bands)
    cutoff = results.model.scale_cutoff
    return Scale(
        kind="points", centre=centre if cutoff is None else cutoff, width=upper - centre or 1
    )
