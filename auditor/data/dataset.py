"""A source made ready for one seed. This is the only record that holds test labels."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from auditor.data import features
from auditor.data.column import find, identity
from auditor.data.from_arrays import from_npz
from auditor.data.from_tables import from_tables
from auditor.data.graph import NONE, TEST, TRAIN, UNUSED, Graph, KnownLabels
from auditor.data.groups import Grouping, group_nodes
from auditor.data.ids import pseudonyms
from auditor.data.named import from_name
from auditor.data.source import Source
from auditor.data.split import random_split, supplied_split
from auditor.errors import InputError
from auditor.spec.loader import Request
from auditor.spec.schema import Spec

RARE = 5


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph
    labels: np.ndarray
    known: KnownLabels
    groupings: list[Grouping]
    notes: list[str]

    @property
    def test(self) -> np.ndarray:
        return self.known.nodes(TEST)


def cache_folder() -> Path:
    return Path(os.environ.get("AUDIT_CACHE") or platformdirs.user_cache_dir("gnn-audit"))


def read_source(request: Request, *, supplied: bool, data: Any = None) -> Source:
    """`supplied` says that the team's own module will be run on this graph."""
    spec = request.spec.data
    if data is None:
        if spec.nodes:
            return from_tables(request, supplied=supplied)
        if spec.dataset:
            root = request.path(spec.root) if spec.root else cache_folder() / "datasets"
            return from_name(spec, root, supplied=supplied)
        if (file := request.path(str(spec.file))).suffix.lower() == ".npz":
            return from_npz(file, spec, supplied=supplied)
    from auditor.data.from_pyg import from_pyg, load_data  # importing PyG takes seconds

    if data is None:
        return from_pyg(load_data(file), file.name, spec, supplied=supplied)
    return replace(from_pyg(data, "an in-memory graph", spec, supplied=supplied), in_memory=True)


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
    ids = pseudonyms(source.ids, source.links.edges) if spec.report.pseudonymise else source.ids
    favourable = spec.data.favourable
    known = KnownLabels(
        labels=np.where(np.isin(split, (TEST, UNUSED)), NONE, labels),
        split=split,
        classes=classes,
        favourable=None if favourable is None else find(favourable, classes, "data.favourable"),
    )
    graph = Graph(ids, source.links, encoded.matrix, encoded.names)
    return Dataset(graph, labels, known, groupings, list(dict.fromkeys(notes)))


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
        return codes, names
    if len({identity(name) for name in classes}) < len(classes):
        raise InputError("model.classes lists a class twice.")
    order = np.array([find(name, classes, "model.classes") for name in names])
    return np.where(codes == NONE, NONE, order[codes]), classes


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
