"""The paper's mask, made to hold for new nodes: a small scorer decides on each link."""

import numpy as np

from auditor.errors import InputError
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.edge_mask import relative_cuts, with_merit
from auditor.remedies.nodes.link_inputs import views_of
from auditor.remedies.nodes.link_words import dropped_links
from auditor.remedies.nodes.mask_loss import LossWeights
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.remedies.trial import Trial
from auditor.results.record import Skipped
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

LOSSES = {
    "Gentle rule": LossWeights(entropy=6, pairwise=1, scores=2, decisions=1, removal=0.25),
    "Strong rule": LossWeights(entropy=2, pairwise=1, scores=2, decisions=2, removal=0.2),
}
# The price of removal can hold a scorer at keeping every link. Then it is fitted with hardly any.
EAGER = LossWeights(entropy=4, pairwise=0, scores=3, decisions=2, removal=0.05)
ACCURACY_WORTH = 25  # a point of accuracy lost costs a quarter of a gap
SHARES = (1.0, 0.8, 0.6, 0.4)  # of the links that the scorer would drop, the surest first


class Scored(Candidate):
    """A link is dropped if the scorer in `tensors` gives it at most `threshold`."""

    threshold: float
    link_types: list[str]

    def apply(self, system: System) -> System:
        links = system.whole.graph.links
        if system.submitted.model is None:
            raise InputError("A link rule runs the model, and the spec has only recorded outputs.")
        if [each.name for each in links.schema.link_types] != self.link_types:
            raise InputError(f"The rule is for the link types {self.link_types}, in that order.")
        logits = views_of(system.whole).logits(self.tensors)
        return system.keeping_of_whole((logits > self.threshold) | ~links.removable)

    def describe(self, changed: System) -> str:
        return dropped_links(changed)


class LinkRule(NodeRemedy):
    name = "link_rule"
    title = "Link rule"
    candidate = Scored
    runs_model = True
    activity = "Learning a link rule"

    def propose(self, system: System, development: Development) -> Proposal | Skipped:
        targeted = development.requirements.index(development.targets[0])
        development = development.linked
        system = development.submitted
        target = self.target(development.requirements[targeted], development)
        if isinstance(target, Skipped):
            return target
        from auditor.models.gnn.network import Network  # these import torch
        from auditor.remedies.nodes.link_fitting import fit_scorer, imitation
        from auditor.remedies.nodes.mask_fitting import has_gradient

        links = system.graph.links
        model = system.submitted.differentiable
        if model is None or not has_gradient(model):
            model = imitation(links, system.logits(), system.logits_alone, target.nodes)
        views = views_of(system.whole)
        removable = system.in_whole(np.flatnonzero(links.removable))
        shared = (model, views.inputs(removable), target, development.seed)
        portable = isinstance(model, Network)
        names = list(LOSSES)
        scorers = development.work.map(fit_scorer, shared, list(LOSSES.values()), portable=portable)
        if all((views.logits(each.weights)[removable] > 0).all() for each in scorers):
            names = ["Eager rule"]
            scorers = development.work.map(fit_scorer, shared, [EAGER], portable=portable)
        candidates: list[Candidate] = []
        for name, scorer in zip(names, scorers, strict=True):
            logits = views.logits(scorer.weights)[removable]
            dropped = logits[logits <= 0]
            for share in SHARES if len(dropped) else SHARES[:1]:
                threshold = 0 if share == 1 else float(np.quantile(dropped, share))
                candidates.append(
                    Scored(
                        name=f"{name}, {share:.0%}",
                        size=int((dropped <= threshold).sum()),
                        tensors=scorer.weights,
                        threshold=threshold,
                        link_types=[each.name for each in links.schema.link_types],
                    )
                )
        return Proposal(candidates)

    def rated(self, trial: Trial, development: Development) -> Trial:
        """As a mask is, but what it loses in accuracy counts too, as it will meet new nodes."""
        target = development.targets[0]
        before, after = (
            development.validation.sample(each.outputs, target).accuracy or 0
            for each in (development.submitted, trial.system)
        )
        cuts = relative_cuts(trial.system, target, development)
        return with_merit(trial, sum(cuts) + ACCURACY_WORTH * min(after - before, 0))
