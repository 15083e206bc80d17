"""Running the functions that a spec names: one builds the module, one may make its features.

The caller has checked that the team's code is trusted.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from auditor.errors import InputError, ModelError
from auditor.fingerprint import fingerprint, frame_digest
from auditor.graph.frames import node_frame
from auditor.graph.source import NodeTable, Source
from auditor.models.module.checkpoint import load_weights
from auditor.models.module.code import Imports, their_code
from auditor.models.module.randomness import seeded
from auditor.readers.from_arrays import finite
from auditor.spec.loader import Request
from auditor.tables.column import Column
from auditor.tables.memory import MemoryLimit
from auditor.tables.table import Table

TRIAL_ROWS = 1000
TRIAL_COLUMNS = 200


def build_module(request: Request, imports: Imports) -> torch.nn.Module:
    """The factory's module, with the spec's weights."""
    spec = request.spec.model
    factory = imports.function(str(spec.factory), request.folder, "model.factory")
    with imports.active(), their_code(f"model.factory: {spec.factory}"), seeded(request.spec.seed):
        module = factory(**spec.arguments)
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"model.factory: {spec.factory} returned {type(module).__name__}, not a torch module."
        )
    if spec.weights:
        load_weights(module, request.path(spec.weights), MemoryLimit.of(request.max_memory))
    elif list(module.parameters()) and not (spec.untrained or spec.predictions):
        raise InputError(
            f"model.weights is not given, so {spec.factory} may have built a model with random"
            " weights, whose gaps say nothing about yours. Name the weights file. If the factory"
            " loads the weights itself, or you mean to audit it untrained, set model.untrained:"
            " true."
        )
    return module


def parameter_rows(module: torch.nn.Module) -> set[int]:
    """Returns the lengths of the module's tables of embeddings."""
    return {
        each.num_embeddings for each in module.modules() if isinstance(each, torch.nn.Embedding)
    }


def preprocessed(source: Source, request: Request, imports: Imports) -> Source:
    """The source with the features that `model.preprocess` makes of its node tables."""
    frames = _frames(source, request)
    made = _made_of(frames, request, imports)
    if not isinstance(made, dict) or not set(frames) <= set(made):
        raise ModelError(
            f"model.preprocess must return features for each type of node: {', '.join(frames)}."
        )
    nodes = [_with_features(e, made[e.type]) if e.type in frames else e for e in source.nodes]
    return replace(source, nodes=nodes, awaits_preprocessing=False)


def _frames(source: Source, request: Request) -> dict[str, pd.DataFrame]:
    tables = source.nodes[: -1 if source.links.schema.anchors else None]  # but for scored links
    return {nodes.type: node_frame(nodes, request.spec.data) for nodes in tables}


def _made_of(frames: dict[str, pd.DataFrame], request: Request, imports: Imports) -> Any:
    """Returns what `model.preprocess` gives for these tables, by type. A plain one has no type."""
    written = str(request.spec.model.preprocess)
    function = imports.function(written, request.folder, "model.preprocess")
    with imports.active(), their_code(f"model.preprocess: {written}"), seeded(request.spec.seed):
        return {"": function(frames[""])} if "" in frames else function(frames)


def columns_read(
    source: Source, request: Request, imports: Imports
) -> Iterator[tuple[str, Column]]:
    """Yields each column, after its type of node, whose values move `model.preprocess`'s result."""
    frames = {name: each.head(TRIAL_ROWS) for name, each in _frames(source, request).items()}

    def result(changed: dict[str, pd.DataFrame]) -> str | None:
        try:
            made = _made_of({k: v.copy() for k, v in (frames | changed).items()}, request, imports)
        except ModelError:  # it may need every row
            return None
        return fingerprint([_digest(made[name]) for name in frames])

    usual = result({})
    for nodes in source.nodes if usual else ():
        frame = frames.get(nodes.type, pd.DataFrame())
        names = dict(zip((nodes.written or nodes.table).names, nodes.table.names, strict=True))
        for name in frame.columns[:TRIAL_COLUMNS]:
            mixed = frame.assign(**{name: frame[name].iloc[::-1].array})
            if names[name] != nodes.id_column and result({nodes.type: mixed}) != usual:
                yield nodes.type, nodes.table.column(names[name], "model.preprocess")


def _digest(made: Any) -> str:
    if isinstance(made, pd.DataFrame):
        return frame_digest(made)
    matrix = made.toarray() if sparse.issparse(made) else _values(made)
    return fingerprint(np.asarray(matrix, dtype=float))


def _values(made: Any) -> Any:
    if isinstance(made, torch.Tensor):
        return made.detach().cpu().to_dense().double().numpy()
    return made


def _with_features(nodes: NodeTable, made: Any) -> NodeTable:
    """A data frame's columns keep their names."""
    where = f"model.preprocess, for {nodes.table.file}"
    made = _values(made)
    shape: tuple[int, ...] = getattr(made, "shape", ())
    if len(shape) != 2 or shape[0] != nodes.size:
        raise ModelError(
            f"{where}: it returned {f'the shape {shape}' if shape else type(made).__name__}, and"
            f" must return an array, tensor or data frame with a row for each of {nodes.size:,}"
            " nodes, in their order."
        )
    if isinstance(made, pd.DataFrame):
        if made.index.sort_values().equals(pd.RangeIndex(nodes.size)):
            made = made.sort_index()  # the rows that it was given, reordered
        table = Table(where, made.rename(columns=str), named=True)
        return replace(nodes, features=[table.column(name, where) for name in table.names])
    with their_code(f"{where}: reading its result as numbers"):
        matrix = sparse.csr_array(made) if sparse.issparse(made) else np.asarray(made, dtype=float)
    return replace(nodes, features=finite(matrix, where))
