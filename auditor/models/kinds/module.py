"""A team's own torch module, from a factory or from Python."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from auditor.errors import ModelError
from auditor.graph.features import written_graph
from auditor.graph.graph import Graph, KnownLabels
from auditor.graph.repeats import as_the_model_reads
from auditor.graph.source import Source, redirected
from auditor.models.kinds.recorded import check_reproduced, recorded_beside, reproducing
from auditor.models.model import DecisionRule
from auditor.models.module.code import Imports
from auditor.models.probe import NODES, GraphShape, Probe, synthetic_graph
from auditor.models.submitted import RANDOM, ModelKind, Submitted, spread_note
from auditor.population.classes import classes_of
from auditor.spec.loader import Request
from auditor.tables.column import Column
from auditor.work import Work

if TYPE_CHECKING:
    from auditor.models.module.supplied import Supplied


@dataclass(eq=False)
class OwnModule(ModelKind):
    """The caller has checked that a factory's code is trusted.

    Modules that need torch or PyG are imported late, as those take seconds.
    """

    imports: Imports = field(default_factory=Imports)

    reads_data_as_written = True
    runs_code = True

    @classmethod
    def of(cls, request: Request) -> Self | None:
        wanted = request.module is not None or request.spec.model.factory
        return cls(request) if wanted else None

    @cached_property
    def module(self) -> Any:
        """The team's object, built and loaded on first use."""
        import torch

        from auditor.models.module.factory import build_module

        if self.audited and (earlier := next(iter(self.audited.adopted.values()), None)):
            self.imports = earlier.imports
            return earlier.module
        if self.request.module is None:
            return build_module(self.request, self.imports)
        if not isinstance(self.request.module, torch.nn.Module):
            raise ModelError(
                f"model must be a torch module, not {type(self.request.module).__name__}."
            )
        return self.request.module

    def code_files(self) -> list[Path]:
        named = {self.request.path(each).resolve() for each in self.request.inputs().values()}
        return [file for file in self.imports.files if file not in named]

    def oriented(self, source: Source) -> Source:
        from auditor.models.module.factory import preprocessed
        from auditor.models.module.link_probes import flow_of

        if source.awaits_preprocessing:
            source = preprocessed(source, self.request, self.imports)
        source = self.with_its_relations(source, written_graph)
        source = as_the_model_reads(
            source,
            self.request.spec.data.repeated_links,
            self._scores_on,
            self._reproducing(source),
        )
        links = source.links
        if links.schema.typed or not links.directed or not links.count:
            return source
        known = self.audited and self.audited.flow
        return redirected(source, known or flow_of(self._on(source)))

    def with_its_relations(self, source: Source, graph_of: Callable[[Source], Graph]) -> Source:
        """Returns typed tables with the relations that the module reads, as `graph_of` shows."""
        from auditor.models.module.relations import with_module_reverses

        def on(source: Source) -> "Supplied":
            return self._adopted(graph_of(source), len(self._classes(source)))

        if not (source.links.schema.typed and source.listed):
            return source
        source = with_module_reverses(source, self.request.spec.data, self.module, on)
        self._check_relation_order(source, on)
        return source

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        if self.audited is None:
            return self.examined(source, graph, known, seed, work)
        from auditor.models.module.trainable import Trainable

        rule = self.rule(known.classes)
        model = replace(_reading_for(self._adopted(graph, len(known.classes)), rule), seed=seed)
        outputs = rule.outputs(model.logits())
        return Submitted("supplied", "", rule, outputs, model, trainable=lambda: Trainable(model))

    def for_trials(self, source: Source) -> tuple[Graph, Callable[[Graph], np.ndarray]]:
        classes = len(self._classes(source))
        return written_graph(source), lambda graph: self._adopted(graph, classes).logits()

    def probe(
        self, source: Source, graph: Graph, classes: list[str], earlier: Probe | None = None
    ) -> Probe | None:
        return self.answers(GraphShape.of(graph), classes)

    def answers(self, shape: GraphShape, classes: list[str]) -> Probe | None:
        """Returns what the module makes of a synthetic graph, unless it fails on that."""
        _ = self.module  # building it raises its own errors, which are no failed probe
        try:
            logits = self._adopted(synthetic_graph(shape), len(classes)).logits()
        except ModelError:
            return None
        return Probe(answers=logits[:NODES].ravel().tolist(), shape=shape)

    def preprocessed_columns(self, source: Source) -> list[tuple[str, Column]]:
        from auditor.models.module.factory import columns_read

        is_used = self.request.spec.model.preprocess
        return list(columns_read(source, self.request, self.imports)) if is_used else []

    def parameter_rows(self) -> set[int]:
        from auditor.models.module.factory import parameter_rows

        return parameter_rows(self.module)

    def examined(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        """The module as submitted, with its outputs checked and its use of links found out."""
        from auditor.models.module.checks import check, with_edge_lists
        from auditor.models.module.link_probes import repeated_logits, with_masking
        from auditor.models.module.trainable import Trainable
        from auditor.models.tracing.plain import trace

        spec = self.request.spec.model
        rule = self.rule(known.classes)
        model = _reading_for(self._adopted(graph, len(known.classes), work.device), rule)
        model = with_edge_lists(replace(model, seed=seed))
        notes = check(model, spec, known.classes)
        outputs = rule.outputs(model.logits())
        repeats = [rule.outputs(logits) for logits in repeated_logits(model)]
        if repeats:
            notes.append(spread_note(outputs, repeats, graph.scored))
        reproduced = recorded = None
        if spec.predictions and source.recorded is not None:
            recorded = recorded_beside(self.request, source, known, rule)
            reproduced = check_reproduced(outputs, recorded, source.ids, repeats)
        if spec.factory and not spec.weights:
            notes.append(
                "No weights file was given, so the module was audited as its factory built it."
            )
        model, limitation = (model, RANDOM) if repeats else with_masking(model)
        fast = None if repeats or graph.links.schema.anchors else trace(model)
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
            reproduced=reproduced,
            recorded=recorded,
            trainable=(lambda: Trainable(model)) if Trainable.suits(model) else None,
        )

    def _adopted(self, graph: Graph, classes: int, device: str = "cpu") -> "Supplied":
        from auditor.models.module.checks import adopt

        kept = self.audited.adopted if self.audited and self.request.as_audited else {}
        if (shape := GraphShape.of(graph)) not in kept:
            kept[shape] = adopt(
                self.module, self.imports, graph, self.request.spec.model, classes, device
            )
        return replace(kept[shape], graph=graph)

    def _classes(self, source: Source) -> list[str]:
        return classes_of(source, self.request.spec)[1]

    def _on(self, source: Source) -> "Supplied":
        return self._adopted(written_graph(source), len(self._classes(source)))

    def _scores_on(self, source: Source) -> np.ndarray:
        from auditor.models.module.checks import logits_with_link_features

        rule = self.rule(self._classes(source))
        return rule.outputs(logits_with_link_features(_reading_for(self._on(source), rule))).scores

    def _reproducing(self, source: Source) -> Callable[[np.ndarray], bool] | None:
        classes = self._classes(source)
        return reproducing(self.request.spec.model, source, classes, self.rule(classes))

    def _check_relation_order(self, source: Source, on: Callable[[Source], "Supplied"]) -> None:
        from auditor.models.module.checks import check_relation_order
        from auditor.models.module.relations import built_for

        settled = self.request.as_audited or self.request.spec.model.filled(
            "relations", "predictions"
        )
        is_single = len(source.listed) - len(source.links.schema.anchors) == 1
        if settled or is_single or built_for(self.module):
            return
        model = on(source)
        check_relation_order(
            lambda each: replace(model, convention=each).logits(), model.convention
        )


def _reading_for(model: "Supplied", rule: DecisionRule) -> "Supplied":
    """The model, with a single output taken as the score of the rule's class."""
    if rule.score_class is None:
        return model
    return replace(model, reading=replace(model.reading, single_class=rule.score_class))


def _runs_without_links(model: "Supplied") -> bool:
    """Whether it can be asked about other graphs: half of the links stand for any."""
    try:
        model.logits(np.arange(model.links.count) % 2 == 0)
    except ModelError:
        return False
    return True
