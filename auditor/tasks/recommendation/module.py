"""The embeddings that a team's torch module makes from the training links."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from auditor.errors import ModelError
from auditor.graph.features import written_graph
from auditor.models.adoption import private_copy
from auditor.models.calling import Tensors, conventions
from auditor.models.code import Imports, their_code
from auditor.models.factory import build_module
from auditor.models.randomness import seeded
from auditor.tasks.recommendation.lightgcn import adjacency
from auditor.tasks.recommendation.task import Recommending


def module_embeddings(task: Recommending) -> tuple[str, np.ndarray, np.ndarray, list[Path]]:
    """The module's name, the users' and the items' embeddings, and the files that it imported.

    One with `get_embedding`, as PyG's LightGCN has, numbers users before items. Any other is called
    as a typed model is, and returns a dictionary by type, or a pair.
    """
    catalogue = task.catalogue
    imports = Imports()
    module: Any = private_copy(build_module(task.request, imports), imports)
    graph = None if hasattr(module, "get_embedding") else written_graph(task.source)
    with imports.active(), their_code("The model"), seeded(task.spec.seed), torch.no_grad():
        if graph is None:
            ends = torch.tensor(np.stack(adjacency(catalogue).nonzero()), dtype=torch.int64)
            both = module.get_embedding(ends)
            wanted = catalogue.users.size + (0 if catalogue.one_type else catalogue.items.size)
            fits = len(both) == wanted
            made = (both[: catalogue.users.size], both[-catalogue.items.size :]) if fits else None
        else:
            graph = graph.keeping(task.trains)
            assert graph.arcs is not None
            convention = next(conventions(module, graph, graph.arcs))
            call = Tensors(graph, convention, "cpu").call(graph.arcs)
            made = module(*call.arguments, **call.keywords)
    sides = (catalogue.users, catalogue.items)
    if isinstance(made, dict):
        made = [made.get(nodes.type) for nodes in sides]
    pair: Any = made if isinstance(made, list | tuple) and len(made) == 2 else (made, made)
    for nodes, values in zip(sides, pair, strict=True):
        fits = isinstance(values, torch.Tensor) and values.dim() == 2 and len(values) == nodes.size
        if not fits or not values.isfinite().all():
            raise ModelError(
                f"The model must give a row of finite numbers for each {nodes.type}, of which there"
                f" are {nodes.size:,}."
            )
    users, items = (values.float().numpy() for values in pair)
    return type(module).__name__, users, items, imports.files
