"""A team's own torch module, from a factory or from Python."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from auditor.graph.graph import Graph, KnownLabels
from auditor.graph.source import Source
from auditor.models.recorded import check_reproduced, read_recorded
from auditor.models.submitted import ModelKind, Submitted
from auditor.spec.loader import Request
from auditor.work import Work

if TYPE_CHECKING:
    from auditor.models.factory import Built


@dataclass(eq=False)
class OwnModule(ModelKind):
    """The caller has checked that a factory's code is trusted."""

    in_memory: Any = None

    reads_data_as_written = True
    runs_code = True

    @classmethod
    def of(cls, request: Request, in_memory: Any) -> Self | None:
        wanted = in_memory is not None or request.spec.model.factory
        return cls(request, in_memory) if wanted else None

    @cached_property
    def _built(self) -> "Built":
        from auditor.models.factory import Built, build_module  # this imports torch

        return build_module(self.request) if self.in_memory is None else Built(self.in_memory)

    def code_files(self) -> list[Path]:
        return self._built.imports.files

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        from auditor.models.supplied import adopt  # importing PyG takes seconds
        from auditor.models.tracing import trace
        from auditor.models.trainable import Trainable

        assert graph.arcs is not None
        spec = self.request.spec.model
        rule = self.rule(known.classes)
        module = self._built.module
        model = adopt(
            module, graph, graph.arcs, output=spec.output, classes=known.classes, device=work.device
        )
        outputs = rule.outputs(model.logits())
        notes = []
        if spec.predictions:
            recorded = read_recorded(spec, source, known, rule).outputs
            notes.append(check_reproduced(outputs, recorded, source.ids))
        if spec.factory and not spec.weights:
            notes.append(
                "No weights file was given, so the module was audited as its factory built it."
            )
        design = f"the owner’s {type(module).__name__} module"
        return Submitted(
            "supplied",
            design,
            rule,
            outputs,
            model,
            trace(model) or model,
            notes=notes,
            trainable=lambda: Trainable(model),
        )
