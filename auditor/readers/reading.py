"""Reading whichever kind of data a spec names."""

import os
from dataclasses import replace
from pathlib import Path

import platformdirs

from auditor.errors import InputError
from auditor.graph.source import Source
from auditor.readers.from_arrays import from_npz
from auditor.readers.from_tables import from_tables
from auditor.readers.from_typed_tables import from_typed_tables
from auditor.readers.public_datasets import from_name
from auditor.spec.loader import Request
from auditor.tables.memory import MemoryLimit
from auditor.tables.table import table_of


def cache_folder() -> Path:
    return Path(os.environ.get("AUDIT_CACHE") or platformdirs.user_cache_dir("gnn-audit"))


def read_source(
    request: Request, *, supplied: bool, labelled: bool = True, lean: bool = False
) -> Source:
    """`supplied` says that the team's own module will be run on this graph.

    Without `labelled`, no label or split is looked for. `lean`
    asks plain tables for no more than scoring in blocks needs.
    """
    model = request.spec.model
    source = _read(request, supplied, labelled, lean)
    if labelled and not source.label and (supplied or not model.outputs_only):
        raise InputError(
            "data.label must name the column of true outcomes (in a Data, y by default). Only"
            " recorded outputs can be audited without one."
        )
    source = replace(source, awaits_preprocessing=bool(model.preprocess))
    if not model.predictions:
        return source
    own = request.spec.data.node_types.get(source.scored.type) if request.data is None else None
    if own and request.is_same_table(own.file, model.predictions):
        return replace(source, recorded=source.attributes)
    table = table_of(request, model.predictions).with_header()
    return replace(source, recorded=table, notes=source.notes + table.notes)


def _read(request: Request, supplied: bool, labelled: bool, lean: bool) -> Source:
    data = request.data
    spec = request.spec.data
    if data is None:
        if isinstance(spec.nodes, dict):
            return from_typed_tables(request, supplied=supplied, labelled=labelled)
        if spec.nodes:
            return from_tables(request, supplied=supplied, labelled=labelled, lean=lean)
        memory = MemoryLimit.of(request.max_memory)
        if spec.dataset:
            root = request.path(spec.root) if spec.root else cache_folder() / "datasets"
            return from_name(spec, root, memory, supplied=supplied)
        if (file := request.path(str(spec.file))).suffix.lower() == ".npz":
            return from_npz(file, spec, memory, supplied=supplied)
    from auditor.readers.from_pyg import from_pyg  # these import torch
    from auditor.readers.pyg_fields import fields_of, load_data

    fields = load_data(file, memory) if data is None else fields_of(data)
    name = file.name if data is None else "an in-memory graph"
    source = from_pyg(fields, name, spec, supplied=supplied, labelled=labelled)
    return replace(source, in_memory=data is not None)
