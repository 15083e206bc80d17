"""The embeddings that a team's torch module makes from the training links."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from auditor.errors import ModelError
from auditor.graph.features import written_graph
from auditor.graph.repeats import as_the_model_reads, repeat_counts
from auditor.graph.source import Source
from auditor.models.module.calling import Convention, Tensors, conventions
from auditor.models.module.checks import check_relation_order, private_copy
from auditor.models.module.code import Imports, their_code
from auditor.models.module.factory import build_module, parameter_rows
from auditor.models.module.randomness import seeded
from auditor.models.module.relations import built_for, with_module_reverses
from auditor.tasks.lists.data import ListData
from auditor.tasks.lists.lightgcn import adjacency


@dataclass(frozen=True, eq=False)
class ModuleEmbeddings:
    """What a team's module gave. `files` are those that it imported."""

    name: str
    users: np.ndarray
    items: np.ndarray
    files: list[Path]
    parameter_rows: set[int]
    source: Source  # with its repeated links as the module reads them


def module_embeddings(data: ListData) -> ModuleEmbeddings:
    """Runs the team's module on the training links.

    One with `get_embedding`, as PyG's LightGCN has, numbers users before items. Any other is called
    as a typed model is, and returns a dictionary by type, or a pair.
    """
    imports = Imports()
    module = (
        build_module(data.request, imports) if data.request.module is None else data.request.module
    )
    runner = _Runner(data, private_copy(module, imports), imports)
    source = data.source
    if not runner.takes_one_list:
        source = with_module_reverses(source, data.spec.data, runner.module, runner.stacked)
        if len(source.listed) > 1 and not (data.spec.model.relations or built_for(runner.module)):
            check_relation_order(partial(runner.stacked, source), runner.convention(source))
    source = as_the_model_reads(source, data.spec.data.repeated_links, runner.stacked)
    name = type(runner.module).__name__
    rows = parameter_rows(runner.module)
    return ModuleEmbeddings(name, *runner.embeddings(source), imports.files, rows, source)


@dataclass(frozen=True, eq=False)
class _Runner:
    data: ListData
    module: Any
    imports: Imports

    @property
    def takes_one_list(self) -> bool:
        return hasattr(self.module, "get_embedding")

    def convention(self, source: Source) -> Convention:
        graph = written_graph(source)
        assert graph.arcs is not None
        return next(conventions(self.module, graph, graph.arcs, self.data.spec.model))

    def stacked(self, source: Source, convention: Convention | None = None) -> np.ndarray:
        return np.concatenate([each.ravel() for each in self.embeddings(source, convention)])

    def embeddings(
        self, source: Source, convention: Convention | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The users' and the items'."""
        data = self.data
        sides = (data.catalogue.users, data.catalogue.items)
        with (
            self.imports.active(),
            their_code("The model"),
            seeded(data.spec.seed),
            torch.no_grad(),
        ):
            made = self._by_list(source) if self.takes_one_list else self._typed(source, convention)
        if isinstance(made, dict):
            made = [made.get(nodes.type) for nodes in sides]
        pair: Any = made if isinstance(made, list | tuple) and len(made) == 2 else (made, made)
        for nodes, values in zip(sides, pair, strict=True):
            fits = isinstance(values, torch.Tensor) and values.dim() == 2
            if not fits or len(values) != nodes.size or not values.isfinite().all():
                raise ModelError(
                    f"The model must give a row of finite numbers for each {nodes.type}, of which"
                    f" there are {nodes.size:,}."
                )
        return pair[0].float().numpy(), pair[1].float().numpy()

    def _by_list(self, source: Source) -> Any:
        catalogue = self.data.catalogue
        ends = np.stack(adjacency(catalogue).nonzero())
        if source.keeps_repeats:
            ends = np.hstack([ends, self._repeats(source)])
        both = self.module.get_embedding(torch.tensor(ends, dtype=torch.int64))
        wanted = catalogue.users.size + (0 if catalogue.one_type else catalogue.items.size)
        if len(both) != wanted:
            return None
        return both[: catalogue.users.size], both[-catalogue.items.size :]

    def _repeats(self, source: Source) -> np.ndarray:
        """(2, messages): each further row of a training link, both ways."""
        catalogue = self.data.catalogue
        links = source.links
        code = links.schema.link_type(str(self.data.spec.data.recommend), "data.recommend")
        own = self.data.trains_in(source) & (links.link_type == code)
        ends = np.repeat(links.edges[:, own], repeat_counts(source)[own] - 1, axis=1)
        if not catalogue.one_type:
            ends[1] += catalogue.users.size - catalogue.items.start
        return np.hstack([ends, ends[::-1]])

    def _typed(self, source: Source, convention: Convention | None) -> Any:
        graph = written_graph(source).keeping(self.data.trains_in(source))
        assert graph.arcs is not None
        call = Tensors(graph, convention or self.convention(source), "cpu").call(graph.arcs)
        return self.module(*call.arguments, **call.keywords)
