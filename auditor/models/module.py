"""A team's own torch module, from a factory or from Python."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from auditor.errors import ModelError
from auditor.graph.features import written_graph
from auditor.graph.from_typed_tables import with_reverses
from auditor.graph.graph import Graph, KnownLabels
from auditor.graph.source import Source, redirected
from auditor.models.code import Imports
from auditor.models.recorded import check_reproduced, read_recorded
from auditor.models.submitted import RANDOM, ModelKind, Submitted, spread_note
from auditor.spec.loader import Request
from auditor.work import Work

if TYPE_CHECKING:
    from auditor.models.supplied import Supplied


@dataclass(eq=False)
class OwnModule(ModelKind):
    """The caller has checked that a factory's code is trusted.

    Modules that need torch or PyG are imported late, as those take seconds.
    """

    in_memory: Any = None
    imports: Imports = field(default_factory=Imports)

    reads_data_as_written = True
    runs_code = True

    @classmethod
    def of(cls, request: Request, in_memory: Any) -> Self | None:
        wanted = in_memory is not None or request.spec.model.factory
        return cls(request, in_memory) if wanted else None

    @cached_property
    def module(self) -> Any:
        """The team's object, built and loaded on first use."""
        import torch

        from auditor.models.factory import build_module

        if self.in_memory is None:
            return build_module(self.request, self.imports)
        if not isinstance(self.in_memory, torch.nn.Module):
            raise ModelError(f"model must be a torch module, not {type(self.in_memory).__name__}.")
        return self.in_memory

    def code_files(self) -> list[Path]:
        named = {self.request.path(each).resolve() for each in self.request.inputs().values()}
        return [file for file in self.imports.files if file not in named]

    def oriented(self, source: Source) -> Source:
        from auditor.models.factory import preprocessed
        from auditor.models.probing import flow_of

        if source.awaits_preprocessing:
            source = preprocessed(source, self.request, self.imports)
        links = source.links
        if links.schema.typed:
            return self._with_its_reverses(source) if source.listed else source
        if not links.directed or not links.count:
            return source
        classes = self.request.spec.model.classes or source.labels.names
        return redirected(source, flow_of(self._adopted(written_graph(source), len(classes))))

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        from auditor.models.adoption import check, with_edge_lists
        from auditor.models.probing import repeated_logits, with_masking
        from auditor.models.tracing import trace
        from auditor.models.trainable import Trainable

        spec = self.request.spec.model
        rule = self.rule(known.classes)
        model = self._adopted(graph, len(known.classes), work.device)
        if rule.score_class is not None:
            model = replace(model, reading=replace(model.reading, single_class=rule.score_class))
        model = with_edge_lists(replace(model, seed=seed))
        notes = check(model, spec, known.classes)
        outputs = rule.outputs(model.logits())
        repeats = [rule.outputs(logits) for logits in repeated_logits(model)]
        if repeats:
            notes.append(spread_note(outputs, repeats, graph.scored))
        if spec.predictions:
            recorded = read_recorded(spec, source, known, rule).outputs
            notes.append(check_reproduced(outputs, recorded, source.ids, repeats))
        if spec.factory and not spec.weights:
            notes.append(
                "No weights file was given, so the module was audited as its factory built it."
            )
        model, limitation = (model, RANDOM) if repeats else with_masking(model)
        fast = None if repeats else trace(model)
        name = getattr(model.module, "original_name", type(model.module).__name__)
        return Submitted(
            "supplied",
            f"the owner’s {name} module",
            rule,
            outputs,
            model if _runs_without_links(model) else None,
            fast or (None if limitation else model),
            notes=notes,
            limitation=limitation or "",
            repeats=repeats,
            trainable=(lambda: Trainable(model)) if Trainable.suits(model) else None,
        )

    def _adopted(self, graph: Graph, classes: int, device: str = "cpu") -> "Supplied":
        from auditor.models.adoption import adopt

        return adopt(self.module, self.imports, graph, self.request.spec.model, classes, device)

    def _with_its_reverses(self, source: Source) -> Source:
        """Links within one type get a `rev_` relation only if the module asks for one."""
        schema = source.links.schema
        shared = {link.name for link in schema.link_types if link.forwards == link.backwards}
        if source.links.directed or not shared:
            return source
        mentions = " ".join([*dict(self.module.named_modules()), *self.module.state_dict()])
        wanted = {name for name in shared if f"rev_{name}" in mentions}
        if not wanted:
            try:
                self._adopted(written_graph(source), len(source.labels.names))
            except ModelError as error:
                wanted = shared if "KeyError" in str(error) and "'rev_" in str(error) else set()
        return with_reverses(source, self.request.spec.data, wanted) if wanted else source


def _runs_without_links(model: "Supplied") -> bool:
    """Whether it can be asked about other graphs: half of the links stand for any."""
    try:
        model.logits(np.arange(model.links.count) % 2 == 0)
    except ModelError:
        return False
    return True
