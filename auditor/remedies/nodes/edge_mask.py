"""The paper's mask as a remedy: a list of links to remove, which holds for one graph."""

import hashlib
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import Links
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.judge import Trial, noise
from auditor.remedies.nodes import mask_loss
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.results.record import Skipped
from auditor.results.remedies import Objection
from auditor.spec.schema import Spec
from auditor.statistics import intervals
from auditor.statistics.gaps import summed_gaps
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

UNCHANGED = "Change nothing"
CUTS = {"": 1.0, ", three quarters": 0.75}
EQUAL_MERIT = 0.02


def _digest(links: Links) -> str:
    return hashlib.sha256(links.edges.astype(np.int64).tobytes()).hexdigest()


class Removal(Candidate[System]):
    """The links to keep, of the graph whose digest is `links`."""

    links: str

    @classmethod
    def of(cls, name: str, links: Links, keep: np.ndarray) -> "Removal":
        keep = links.tied(keep)
        size = links.distinct(~keep)
        return cls(name=name, size=size, links=_digest(links), tensors={"keep": keep})

    def apply(self, system: System) -> System:
        if _digest(system.graph.links) != self.links:
            raise InputError(
                "The edge mask holds only for the graph that was audited, and this is another."
                " Use --remedy link_rule, which holds for new nodes."
            )
        return system.keeping(self.tensors["keep"])

    def describe(self, changed: System) -> str:
        if not self.size:
            return f"Hide no {changed.nouns.link}: no mask did better than that."
        return f"Hide the {changed.nouns.some_links(int(self.size))} that the evidence lists."


class EdgeMask(NodeRemedy):
    name = "edge_mask"
    title = "Hide the mask’s {links}"
    candidate = Removal
    subject = "mitigated"
    holds_for_new_cases = False
    runs_model = True
    activity = "Learning the edge masks"

    def by_default(self, spec: Spec) -> bool:
        return False

    def unasked(self, spec: Spec, eligible: bool) -> Skipped | None:
        return None if spec.mitigation.enabled else Skipped(reason="the spec turns mitigation off")

    def cases(self, development: Development) -> Development:
        return development.for_mask

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        spec = development.spec.mitigation
        model = system.model.differentiable
        links = system.graph.links
        if model is None:
            return Skipped(reason=system.model.limitation)
        target = self.target(development.requirements[0], development)
        if isinstance(target, Skipped):
            return target
        from auditor.models.gnn.network import Network  # these import torch
        from auditor.remedies.nodes.mask_fitting import fit_mask, has_gradient

        if not has_gradient(model):
            return Skipped(
                reason="the model gives no gradient for its edges, so no mask can be learned"
            )
        names = list(mask_loss.SETTINGS)[: spec.candidates]
        losses = [*(mask_loss.SETTINGS[name] for name in names), mask_loss.ARTICLE_L2]
        shared = (model, target, spec.steps)
        *masks, of_article = development.work.map(
            fit_mask, shared, losses, portable=isinstance(model, Network)
        )
        candidates: list[Candidate[System]] = [
            Removal.of(UNCHANGED, links, np.ones(links.count, dtype=bool))
        ]
        for name, mask in zip(names, masks, strict=True):
            candidates += [
                Removal.of(name + end, links, mask.keep(share)) for end, share in CUTS.items()
            ]
        return Proposal(
            candidates, [Removal.of("The paper’s comparison mask", links, of_article.keep())]
        )

    def rated(self, trial: Trial[System], development: Development) -> Trial[System]:
        """The mask explains whatever is recommended, so it answers to the primary criterion."""
        primary = development.requirements[0]
        cuts = relative_cuts(trial.system, primary, development)
        widening = trial.widening[0]
        known = development.known
        several = known.favourable is None and len(known.classes) > 2
        # The worst of several classes moves by chance, so there it must be clear.
        objection = trial.over_budget
        if not objection and widening[0] > (intervals.Z * noise(widening) if several else 0):
            gap = development.gap(primary)
            after = gap + widening[0]
            objection = Objection(kind="worsens", about=primary.matter, before=gap, after=after)
        return replace(with_merit(trial, sum(cuts)), objection=objection)


def relative_cuts(
    changed: System, requirement: Requirement, development: Development
) -> tuple[float, float]:
    """The share of the gap in scores, and of that in decisions, that a change takes away."""
    before, after = (
        summed_gaps(
            development.validation.class_rows(system.outputs, requirement), requirement.measure
        )
        for system in (development.submitted, changed)
    )

    def cut(old: float | None, new: float | None) -> float:
        return 0 if old is None or new is None else (old - new) / max(old, 0.01)

    return cut(before.score_gap, after.score_gap), cut(before.decision_gap, after.decision_gap)


def with_merit(trial: Trial[System], merit: float) -> Trial[System]:
    """The trial, to be compared by a sum of relative cuts."""
    return replace(trial, merit=np.array([merit]), tie=EQUAL_MERIT, settles=False, is_safe=False)


def at_random(links: Links, eligible: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Keeps all but `count` of the eligible links, or as many as there are."""
    removed = np.random.default_rng(seed).permutation(np.unique(links.originals[eligible]))[:count]
    return ~np.isin(links.originals, removed)
