"""What identifies a classifier's data and model."""

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.graph.encoder import Categorical, Encoder
from auditor.graph.features import columns_of
from auditor.graph.graph import Flow
from auditor.graph.source import Source
from auditor.models.submitted import AuditedModel, ModelKind
from auditor.population.dataset import Dataset
from auditor.statistics import copies as tallied
from auditor.tables.ranges import ColumnRange
from auditor.tables.times import looks_dated
from auditor.tasks.nodes.system import System
from auditor.tasks.signature import MATRIX, InputSignature, categories_of, matrix_values, of_source

MOST_COLUMNS = 500  # of one type
MOST_CATEGORIES = 50  # a column with more may hold names, which are always new


def of_classifier(
    kind: ModelKind, source: Source, dataset: Dataset, system: System
) -> InputSignature:
    """Returns the signature of a classifier's audit. It asks the model one more question."""
    submitted = system.model
    probe = None
    if not submitted.repeats:
        kind.audited = AuditedModel(submitted.scale, None)
        probe = kind.probe(source, dataset.graph.real or dataset.graph, system.classes)
    flow: Flow = "backwards" if source.links.listed_backwards else "forwards"
    found = {
        "columns": [e for e in _ranges(source, dataset.encoder) if e.name != source.label],
        "preprocessed_columns": _before_preprocessing(kind.plain, source),
        "flow": flow if source.links.directed else "both",
        "scale": submitted.scale,
        "scores": ColumnRange.of_numbers("score", own_scores(system)),
        "probe": probe,
    }
    rows = set() if probe else kind.parameter_rows()
    return of_source(source, kind.request.spec, rows).model_copy(update=found)


def _before_preprocessing(kind: ModelKind, source: Source) -> list[ColumnRange]:
    """Returns the ranges of the columns that the team's own code makes the features from."""
    ranges = []
    for node_type, column in kind.preprocessed_columns(source):
        if looks_dated(column) or column.holds_lists:
            continue
        if pd.api.types.is_numeric_dtype(column.typed(parse=True)):
            ranges.append(ColumnRange.of_numbers(column.name, column.numbers(), node_type))
        elif len(column.distinct[1]) <= MOST_CATEGORIES:
            ranges.append(categories_of(column, node_type))
    is_hidden = kind.request.spec.report.pseudonymise  # then a category could be somebody's id
    return [each for each in ranges if not (is_hidden and each.categories)]


def own_scores(system: System) -> np.ndarray:
    """Returns the scores of the cases that have one, in the owner's units."""
    outputs = system.model.outputs
    if outputs.probabilities is None:
        return np.empty(0)
    cases = np.flatnonzero(outputs.decisions[: system.graph.scored] != NONE)
    scores = outputs.probabilities[cases, min(system.scored_class(None), len(system.classes) - 1)]
    if (copies := system.graph.copies) is not None:  # then evenly spread ones stand for them
        scores = tallied.quantiles(scores, np.linspace(0, 1, 10_001), copies[cases])
    return system.model.scale.to_score(scores)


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
