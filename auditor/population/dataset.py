"""A source made ready for one seed. This is the only record that holds test labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph import features
from auditor.graph.encoder import Encoder
from auditor.graph.graph import TEST, TRAIN, UNUSED, VALIDATION, Graph, KnownLabels
from auditor.graph.matrices import compact
from auditor.graph.source import Source
from auditor.population import sampling
from auditor.population.classes import classes_of, rare_classes
from auditor.population.estimated import estimated_grouping, with_estimates
from auditor.population.groups import Grouping, degree_of, grouping_of
from auditor.population.pseudonyms import Pseudonyms
from auditor.population.split import parts_in, random_split, split_by_time, supplied_split
from auditor.readers.reading import cache_folder, read_source
from auditor.readers.where import narrowed, picked_rows
from auditor.results.doubts import Reason
from auditor.spec.schema import Spec
from auditor.tables.column import Categories, find
from auditor.tables.periods import read_periods

__all__ = ["Dataset", "cache_folder", "prepare", "read_source", "unlabelled"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every array has a row for each node.

    `graph` is what the submitted model reads. `training_graph` is the same graph for the models
    that the audit trains, with its features as `encoder` makes them, if there is one.

    `picked` flags the scored nodes that `data.where` picks, and `in_view` those that it does or
    may. `unplaced` are those that may belong to the test, but have a blank for their split or in
    a column of `data.where`.
    """

    graph: Graph
    training_graph: Graph
    labels: np.ndarray
    degree: np.ndarray
    known: KnownLabels
    groupings: list[Grouping]
    notes: list[str]
    pseudonyms: Pseudonyms | None = None
    encoder: Encoder | None = None
    clusters: np.ndarray | None = None
    periods: Categories | None = None
    row_weights: np.ndarray | None = None
    picked: np.ndarray | None = None
    in_view: np.ndarray | None = None
    unplaced: dict[Reason, np.ndarray] | None = None
    error_costs: np.ndarray | None = None
    is_split_by_time: bool = False

    @property
    def test(self) -> np.ndarray:
        """Every test node, whether or not its outcome is known."""
        return np.flatnonzero(self.known.split == TEST)


def prepare(source: Source, spec: Spec, seed: int) -> Dataset:
    """Draws the split, forms the groups and encodes the features."""
    labels, classes = classes_of(source, spec)
    declared = sampling.declared_clusters(source, spec.data.cluster)
    by_time = _by_time(source, spec, labels != NONE)
    split, split_notes = (
        _split(source, spec, labels != NONE, declared, seed) if by_time is None else (by_time, [])
    )
    if spec.data.sees_earlier_labels:
        _check_tested_last(source, split)
    picked, unsure = picked_rows(source, spec) or (None, None)
    unplaced: dict[Reason, np.ndarray] = {}
    if source.split is not None:
        unplaced["no_split"] = (parts_in(source.split) == UNUSED) & (picked is None or picked)
    if picked is not None:
        unplaced["blank_where"] = (split == TEST) & unsure
        split = _among(split, picked)
    groupings = [
        (estimated_grouping if group.is_estimated else grouping_of)(source, group, picked)
        for group in spec.groups
    ]
    graph, training, feature_notes = _graphs(source, np.flatnonzero(split == TRAIN))
    if source.tally:
        graph = training = replace(graph, copies=source.tally.lines.copies)
    groupings = [
        with_estimates(each, training, seed) if group.estimate else each
        for group, each in zip(spec.groups, groupings, strict=True)
    ]
    clusters, cluster_notes = sampling.clusters_of(source, spec, declared)
    in_view = None if picked is None else picked | unsure
    periods = _periods(source, spec.data.period, in_view)
    notes = [
        *source.notes,
        *source.labels.notes,
        *rare_classes(labels, classes),
        *split_notes,
        *feature_notes,
        *(note for grouping in groupings for note in grouping.notes),
        *cluster_notes,
        *(periods.notes if periods else []),
    ]
    dataset = Dataset(
        graph,
        training,
        source.padded(labels),
        degree_of(source, next((e for e in spec.groups if "degree" in e.by and not e.links), None)),
        _known(source, spec, labels, split, classes),
        groupings,
        list(dict.fromkeys(notes)),
        encoder=training.encoder,
        clusters=clusters,
        periods=periods,
        row_weights=sampling.row_weights(source, spec.data.row_weight),
        picked=picked,
        in_view=in_view,
        unplaced=unplaced,
        is_split_by_time=by_time is not None,
    )
    if spec.stakes:
        merited = labels == dataset.known.favourable
        dataset = replace(dataset, error_costs=sampling.error_costs(source, spec.stakes, merited))
    return _pseudonymised(dataset, source) if spec.report.pseudonymise else dataset


def unlabelled(
    source: Source,
    spec: Spec,
    oriented: Callable[[Source], Source],
    classes: list[str],
    encoder: Encoder | None = None,
) -> tuple[Source, Graph, KnownLabels]:
    """New data for an audited model to score. Every scored node is a test node with no label.

    `oriented` is the model kind's. With a saved `encoder`, the graph is for a model that the audit
    trained. Without one, it is as the submitted model reads it.
    """
    size = source.scored.size
    labels = np.full(size, NONE)
    source = oriented(replace(source, label="", labels=Categories(labels, classes, []), split=None))
    if encoder is None and _is_as_written(source):
        graph = source.audited(features.written_graph(source))
    elif encoder is None:
        graph = _graphs(source, np.arange(size))[0]
    else:
        graph, notes = features.encoded_graph(source, encoder)
        source, graph = replace(source, notes=source.notes + notes), source.audited(graph)
    return source, graph, _known(source, spec, labels, np.full(size, TEST), classes)


def _known(
    source: Source, spec: Spec, labels: np.ndarray, split: np.ndarray, classes: list[str]
) -> KnownLabels:
    favourable = spec.data.favourable
    hidden = np.isin(split, (TEST, UNUSED))
    amounts = source.labels.amounts
    return KnownLabels(
        amounts=None
        if amounts is None
        else source.padded(np.where(hidden, np.nan, amounts), np.nan),
        labels=source.padded(np.where(hidden, NONE, labels)),
        split=source.padded(split, UNUSED),
        classes=classes,
        favourable=None if favourable is None else find(favourable, classes, "data.favourable"),
    )


def is_all_tested(source: Source, spec: Spec) -> bool:
    """Whether every row is tested: none is needed for training, and the model has seen none."""
    is_unseen = spec.model.outputs_only and "unseen" in spec.about.attested
    is_trained_here = spec.model.architecture == "mlp" and not spec.model.is_supplied
    return source.split is None and (not source.linked or is_unseen) and not is_trained_here


def _by_time(source: Source, spec: Spec, labelled: np.ndarray) -> np.ndarray | None:
    if source.decided is None:
        return None
    if spec.folds:
        raise InputError(
            "folds would train on cases that are later than those tested. Leave it out."
        )
    if source.split is not None or is_all_tested(source, spec):
        return None
    return split_by_time(labelled, source.decided)


def _check_tested_last(source: Source, split: np.ndarray) -> None:
    """Refuses a split under which a test case's label would be a feature for training."""
    times = np.asarray(source.decided)
    if times[np.isin(split, (TRAIN, VALIDATION))].max(initial=-np.inf) > times[split == TEST].min():
        raise InputError(
            "The label is a feature of earlier links, so the test cases must be the latest. Leave"
            " data.split out, or give one by time."
        )


def _split(
    source: Source, spec: Spec, labelled: np.ndarray, clusters: np.ndarray | None, seed: int
) -> tuple[np.ndarray, list[str]]:
    if source.split is not None:
        return supplied_split(source.split, labelled, seed)
    if is_all_tested(source, spec) or not source.label:
        return np.full(len(labelled), TEST), []
    return random_split(labelled, seed, clusters), []


def _among(split: np.ndarray, picked: np.ndarray) -> np.ndarray:
    """The other rows still train a baseline and pass messages, but neither choose nor measure."""
    split = np.where(~picked & np.isin(split, (VALIDATION, TEST)), UNUSED, split)
    if not (split == TEST).any():
        raise InputError(f"data.where picks {picked.sum():,} rows, and none is a test row.")
    return split


def _graphs(source: Source, train: np.ndarray) -> tuple[Graph, Graph, list[str]]:
    """The graph for the submitted model and the one for training, with notes on the first."""
    graph, training, notes = _real_graphs(source, train)
    audited = source.audited(graph)
    return audited, audited if training is graph else source.audited(training), notes


def _is_as_written(source: Source) -> bool:
    return source.declared is not None and not source.awaits_preprocessing


def _real_graphs(source: Source, train: np.ndarray) -> tuple[Graph, Graph, list[str]]:
    ready = not isinstance(source.scored.features, list)
    as_written = _is_as_written(source)
    if not ready and not as_written:
        encoder, notes = features.fit_encoder(source, train)
        graph, remarks = features.encoded_graph(source, encoder)
        return graph, graph, remarks + notes
    graph = features.written_graph(source)
    if graph.stored:
        return graph, graph, []
    plain = replace(graph, features=compact(graph.features), arcs=None)
    if not as_written:
        return plain, plain, []
    if ready and any(sparse.issparse(nodes.features) for nodes in source.nodes):
        return graph, plain, []  # scaling would fill a sparse matrix
    return graph, features.encoded_graph(source, features.fit_encoder(source, train)[0])[0], []


def _periods(source: Source, name: str | None, picked: np.ndarray | None) -> Categories | None:
    if not name:
        return None
    periods = narrowed(read_periods(source.attributes.column(name, "data.period")), picked)
    return replace(periods, codes=source.padded(periods.codes))


def _pseudonymised(dataset: Dataset, source: Source) -> Dataset:
    hidden = Pseudonyms(source)

    def disguised(graph: Graph) -> Graph:
        names = hidden.features(graph.feature_names)
        graph = replace(graph, feature_names=names, withheld=hidden.id_columns)
        if graph.real is None or source.copies is None:
            return replace(graph, ids=hidden.ids)
        return replace(graph, ids=hidden.ids[source.copies.nodes], real=disguised(graph.real))

    graph = disguised(dataset.graph)
    shared = dataset.training_graph is dataset.graph
    return replace(
        dataset,
        graph=graph,
        training_graph=graph if shared else disguised(dataset.training_graph),
        groupings=[hidden.grouping(grouping) for grouping in dataset.groupings],
        notes=[hidden.note(note) for note in dataset.notes],
        pseudonyms=hidden,
        encoder=dataset.encoder and hidden.encoder(dataset.encoder),
    )
