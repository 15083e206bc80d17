"""Running each kind of explanation on one system, within its caps."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from auditor.codes import NONE
from auditor.explanations.cases import Cases, explain_cases, pick_cases, runs_on_subgraphs
from auditor.explanations.paths import affordable, explain_paths
from auditor.explanations.representatives import (
    ExplainedCases,
    Representatives,
    choose_representatives,
)
from auditor.models.gnn.network import Network
from auditor.models.model import Bound
from auditor.models.queried import Queried
from auditor.results.explanations import TURNED_OFF, PathExplanation
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.spec.schema import ExplanationSpec
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement
from auditor.work import Work

NODES_PER_TASK = 50


@dataclass(frozen=True, eq=False)
class Explainer:
    """The system has a model that can be run."""

    spec: ExplanationSpec
    system: System
    held_out: HeldOut
    work: Work

    def population(self, requirement: Requirement) -> ExplainedCases:
        """The test nodes whose outcome is known, under this requirement's grouping."""
        cases = self.held_out.remedy_cases
        nodes = cases.nodes[cases.labels != NONE]
        return ExplainedCases(
            self.system.graph.ids,
            self.held_out.labels,
            cases.classes,
            cases.favourable,
            requirement.grouping,
            nodes,
        )

    @property
    def _queried(self) -> Queried:
        assert self.system.model.predictor is not None
        return Queried(self.system.model.predictor, self.system.graph)

    def representatives(self, masked: System | Skipped) -> Representatives | Skipped:
        """A few test nodes whose scores the mask shifts as it does everybody's."""
        if isinstance(masked, Skipped):
            return masked
        population = self.population(self.held_out.primary)
        if (population.grouping.codes[population.test] == NONE).all():
            return Skipped(reason=f"no {self.system.test_case} has a known group")
        return self.work.run(
            choose_representatives,
            population,
            self.system.outputs,
            masked.outputs,
            self.spec.representatives,
        )

    def _traced_model(self, masked: System) -> Bound:
        """The recognised network, if it matches the real model on this very mask too."""
        model = self.system.model.differentiable
        if model and np.allclose(
            softmax(model.logits(masked.keep), axis=1), masked.outputs.scores, rtol=0, atol=1e-4
        ):
            return model
        return self._queried

    def paths(
        self, masked: System, nodes: np.ndarray, model: Bound | None = None
    ) -> list[PathExplanation]:
        """The paths that carry the mask's change to each of these nodes."""
        model = model or self._traced_model(masked)
        outputs = (self.system.outputs, masked.outputs)
        shared = (
            model,
            masked.keep,
            self.population(self.held_out.primary),
            outputs,
            self.spec.paths or 5,
        )
        size = NODES_PER_TASK if self.work.shared else len(nodes)
        tasks = [nodes[at : at + size] for at in range(0, len(nodes), size)]
        portable = isinstance(model, Network)
        done = self.work.map(
            explain_paths, shared, tasks, portable=portable, cached=not isinstance(model, Queried)
        )
        return [explanation for task in done for explanation in task]

    def representative_paths(
        self, masked: System | Skipped, chosen: Representatives | Skipped
    ) -> tuple[list[PathExplanation], dict[str, str]] | Skipped:
        """The representatives' paths, and a remark if they were capped."""
        if isinstance(chosen, Skipped):
            return chosen
        assert isinstance(masked, System)
        if not self.spec.paths:
            return TURNED_OFF
        if not masked.links_removed:
            return Skipped(reason="no link was removed, so no prediction moved")
        model = self._traced_model(masked)
        nodes = affordable(
            model, chosen.nodes, self.system.outputs, masked.outputs, self.spec.traced
        )
        capped = (
            f"only the {len(nodes):,} of {len(chosen.nodes):,} representatives whose scores moved"
            " most were traced"
        )
        remarks = {"paths": capped} if len(nodes) < len(chosen.nodes) else {}
        return self.paths(masked, nodes, model), remarks

    def cases(
        self, requirement: Requirement, for_counterfactuals: list[int], for_comparators: list[int]
    ) -> Cases | Skipped:
        """Subgraphs and comparators for these nodes."""
        submitted = self.system.model
        model = submitted.differentiable or self._queried
        if self.system.graph.links.schema.anchors:
            return Skipped(reason="subgraphs and comparators are for scored nodes")
        if submitted.repeats:
            return Skipped(
                reason="the model is random, so its answers on a few links would be noise"
            )
        if not isinstance(model, Network) and not runs_on_subgraphs(model):
            return Skipped(
                reason="the model is tied to the whole graph, and cannot be run on part of it"
            )
        shared = (
            model,
            submitted.rule,
            self.population(requirement),
            submitted.outputs,
            for_counterfactuals,
            for_comparators,
        )
        cached = not isinstance(model, Queried)
        return self.work.map(
            explain_cases, shared, [self.system.graph], portable=False, cached=cached
        )[0]

    def adverse_cases(self, requirement: Requirement, finding: Finding) -> Cases | Skipped:
        """Cases from the group that the finding shows worse off."""
        spec = self.spec
        if not spec.counterfactuals + spec.comparators:
            return TURNED_OFF
        group = requirement.disadvantaged(finding)
        degree = self.system.graph.links.degree
        nodes = pick_cases(
            self.population(requirement), self.system.outputs, degree, group
        ).tolist()
        if not nodes:
            return Skipped(
                reason=f"no {self.system.test_case} in the worse-served group had an adverse or"
                " wrong decision"
            )
        return self.cases(requirement, nodes[: spec.counterfactuals], nodes[: spec.comparators])
