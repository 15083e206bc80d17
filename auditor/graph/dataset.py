"""A source made ready for one seed. This is the only record that holds test labels."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from auditor.errors import InputError
from auditor.graph import features
from auditor.graph.column import NUMBER, find, identity
from auditor.graph.from_arrays import from_npz
from auditor.graph.from_tables import from_tables
from auditor.graph.graph import NONE, TEST, TRAIN, UNUSED, Graph, KnownLabels
from auditor.graph.groups import Grouping, group_nodes
from auditor.graph.memory import MemoryLimit
from auditor.graph.named import from_name
from auditor.graph.pseudonyms import Pseudonyms
from auditor.graph.source import Source
from auditor.graph.split import random_split, supplied_split
from auditor.spec.loader import Request
from auditor.spec.schema import Spec

RARE = 5
FEW_LEVELS = 5


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph
    labels: np.ndarray
    known: KnownLabels
    groupings: list[Grouping]
    notes: list[str]
    pseudonyms: Pseudonyms | None = None

    @property
    def test(self) -> np.ndarray:
        """Every test node, whether or not its outcome is known."""
        return np.flatnonzero(self.known.split == TEST)

    @property
    def labelled_test(self) -> np.ndarray:
        return self.test[self.labels[self.test] != NONE]


def cache_folder() -> Path:
    return Path(os.environ.get("AUDIT_CACHE") or platformdirs.user_cache_dir("gnn-audit"))


def read_source(request: Request, *, supplied: bool, data: Any = None) -> Source:
    """`supplied` says that the team's own module will be run on this graph."""
    spec = request.spec.data
    memory = MemoryLimit.of(request.max_memory)
    if data is None:
        if spec.nodes:
            return from_tables(request, supplied=supplied)
        if spec.dataset:
            root = request.path(spec.root) if spec.root else cache_folder() / "datasets"
            return from_name(spec, root, memory, supplied=supplied)
        if (file := request.path(str(spec.file))).suffix.lower() == ".npz":
            return from_npz(file, spec, memory, supplied=supplied)
    from auditor.graph.from_pyg import fields_of, from_pyg, load_data  # these import torch

    if data is None:
        return from_pyg(load_data(file, memory), file.name, spec, supplied=supplied)
    source = from_pyg(fields_of(data), "an in-memory graph", spec, supplied=supplied)
    return replace(source, in_memory=True)


def prepare(source: Source, spec: Spec, seed: int) -> Dataset:
    labels, classes = _classes(source, spec)
    notes = source.notes + source.labels.notes + _rare_classes(labels, classes)
    if source.split is None:
        split = random_split(labels != NONE, seed)
    else:
        split, remarks = supplied_split(source.split, labels != NONE, seed)
        notes += remarks
    groupings = [
        group_nodes(group, source.links.degree, source.attributes) for group in spec.groups
    ]
    encoded = _features(source, spec, np.flatnonzero(split == TRAIN))
    notes += encoded.notes + [note for grouping in groupings for note in grouping.notes]
    favourable = spec.data.favourable
    known = KnownLabels(
        labels=np.where(np.isin(split, (TEST, UNUSED)), NONE, labels),
        split=split,
        classes=classes,
        favourable=None if favourable is None else find(favourable, classes, "data.favourable"),
    )
    graph = Graph(source.ids, source.links, encoded.matrix, encoded.names, source.declared)
    dataset = Dataset(graph, labels, known, groupings, list(dict.fromkeys(notes)))
    return _pseudonymised(dataset) if spec.report.pseudonymise else dataset


def _pseudonymised(dataset: Dataset) -> Dataset:
    graph = dataset.graph
    hidden = Pseudonyms(graph.ids, graph.links.edges)

    def renamed(grouping: Grouping) -> Grouping:
        if grouping.banded:
            return grouping
        unpooled = grouping.unpooled and renamed(grouping.unpooled)
        return replace(grouping, names=hidden.groups(grouping.names), unpooled=unpooled)

    return replace(
        dataset,
        graph=replace(graph, ids=hidden.ids, feature_names=hidden.features(graph.feature_names)),
        groupings=[renamed(grouping) for grouping in dataset.groupings],
        notes=[hidden.note(note) for note in dataset.notes],
        pseudonyms=hidden,
    )


def _classes(source: Source, spec: Spec) -> tuple[np.ndarray, list[str]]:
    codes, names = source.labels.codes, source.labels.names
    if len(names) < 2:
        raise InputError(f"data.label: {source.label!r} needs at least two classes, not {names}.")
    markers = [
        name for name in names if identity(name) in ("n/a", "#n/a", "nan", "null", "na", "?")
    ]
    if markers and not spec.model.classes:
        raise InputError(
            f"data.label: {source.label!r} holds {markers[0]!r}. List it under data.unlabelled "
            "if it means no label, or list every class under model.classes if it is one."
        )
    if (classes := spec.model.classes) is None:
        _refuse_amounts(source)
        return codes, names
    if len({identity(name) for name in classes}) < len(classes):
        raise InputError("model.classes lists a class twice.")
    order = np.array([find(name, classes, "model.classes") for name in names])
    return np.where(codes == NONE, NONE, order[codes]), classes


def _refuse_amounts(source: Source) -> None:
    names = source.labels.names
    numeric = all(re.fullmatch(NUMBER, name) for name in names)
    if numeric and len(names) > FEW_LEVELS and any("." in name for name in names):
        raise InputError(
            f"data.label: {source.label!r} holds {len(names)} amounts from {names[0]} to"
            f" {names[-1]}, so it looks like a continuous target, and an audit is of classes. Cut"
            " it into outcomes or, if each value is a class, list them under model.classes."
        )


def _rare_classes(labels: np.ndarray, classes: list[str]) -> list[str]:
    counts = np.bincount(labels[labels != NONE], minlength=len(classes))
    rare = [f"“{classes[at]}”" for at in np.flatnonzero((counts > 0) & (counts < RARE))]
    if not rare:
        return []
    return [f"Outcomes with under {RARE} rows, which may be misspelt: {', '.join(rare[:8])}."]


def _features(source: Source, spec: Spec, train: np.ndarray) -> features.Encoded:
    if not isinstance(source.features, list):
        names = [f"feature {column}" for column in range(source.features.shape[1])]
        return features.Encoded(source.features, names, [])
    if source.declared is not None:
        return features.as_written(source.features)
    return features.encode(source.features, train, len(source.ids), spec.data.categorical)
