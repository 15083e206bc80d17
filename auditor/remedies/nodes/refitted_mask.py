"""The paper's mask as a remedy for any graph: it is fitted again whenever it is applied.

A rescoring's chances stand in for the outcomes, so it needs no label of a new node.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.cutoffs import may_read
from auditor.remedies.nodes.mask_loss import SETTINGS, Target
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.remedies.nodes.rescoring import Rescored, Rescoring
from auditor.results.record import Skipped
from auditor.spec.schema import Criterion, Spec
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

LOSSES = ("Balanced mask", "Strong mask")


class Refitted(Candidate[System]):
    """A mask for `criterion`, with the `estimator`'s chances in place of outcomes.

    Its `name` is that of the loss.
    """

    estimator: Rescored
    criterion: Criterion
    favourable: int | None
    steps: int

    @property
    def reads_features(self) -> bool:
        return True

    def apply(self, system: System) -> System:
        from auditor.remedies.nodes.mask_fitting import fit_mask  # this imports torch

        model = system.model.differentiable
        if model is None:
            raise InputError("This mask is fitted again, so it needs the model and its gradients.")
        grouping = next(each for each in system.groupings if each.by == self.groups[0].by)
        nodes = np.flatnonzero(grouping.codes[: system.graph.scored] != NONE)
        groups = grouping.codes[nodes]
        if len(np.unique(groups)) < 2 or not system.graph.links.removable.any():
            raise InputError("This mask is fitted again, so it needs links and two groups or more.")
        classes = len(system.classes)
        measure = self.criterion.measure_among(system.classes, self.favourable)
        target = Target(
            nodes=nodes,
            labels=self.estimator.apply(system).outputs.scores[nodes].astype(np.float32),
            groups=groups,
            rates=measure.fitted_rates(classes, self.favourable),
            class_weights=np.ones(classes),
            offsets=system.model.rule.offsets(classes),
        )
        return system.keeping(fit_mask(model, target, self.steps, SETTINGS[self.name]).keep())

    def describe(self, changed: System) -> str:
        share = changed.links_removed / changed.graph.links.count
        return (
            f"Have the model ignore the {changed.nouns.links} that a mask picks, here {share:.0%}"
            " of them. The mask is fitted again on each whole graph, with no outcomes."
        )


@dataclass(eq=False)
class RefittedMask(NodeRemedy):
    """`estimator` is the best rescoring, once that has been tried."""

    estimator: Candidate[System] | None = None

    name = "refitted_mask"
    title = "Hide {links}, picked afresh for each graph"
    candidate = Refitted
    runs_model = True
    reads_features = True
    activity = "Fitting the mask again"

    def by_default(self, spec: Spec) -> bool:
        return spec.mitigation.enabled and any(may_read(group, spec) for group in spec.groups)

    def after(self, earlier: Mapping[str, Candidate[System]]) -> "RefittedMask":
        return replace(self, estimator=earlier.get(Rescoring.name))

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        aim, spec = development.aim, development.spec
        group = spec.groups[system.groupings.index(aim.grouping)]
        if not may_read(group, spec):
            return Skipped(
                reason="it would read an attribute that remedies.may_use_group does not allow"
            )
        if not development.breached:
            return Skipped(reason="no gap calls for it")
        if system.graph.real:
            return Skipped(reason="it is fitted on a whole graph, and each case has its own")
        if system.whole is not system or system.model.differentiable is None:
            return Skipped(reason="it needs the model’s gradients, on the whole graph")
        from auditor.remedies.nodes.mask_fitting import has_gradient  # this imports torch

        if not system.graph.links.removable.any() or not has_gradient(system.model.differentiable):
            return Skipped(reason="the model has no links that a mask could be fitted to")
        estimator = self.estimator
        if not isinstance(estimator, Rescored) or estimator.most_links is not None:
            found = Rescoring().propose(system, development)
            if isinstance(found, Skipped):
                return found
            estimator = found.candidates[-1]  # which is for everybody
        if aim.grouping.threshold is not None:  # new data has another median
            group = group.model_copy(update={"threshold": aim.grouping.threshold, "quantile": None})
        candidate = Refitted(
            name=LOSSES[0],
            groups=[group],
            estimator=estimator,
            criterion=aim.criterion,
            favourable=development.known.favourable,
            steps=spec.mitigation.steps,
        )
        variants = [{"name": name, "size": at} for at, name in enumerate(LOSSES)]
        return Proposal([candidate.model_copy(update=each) for each in variants])
