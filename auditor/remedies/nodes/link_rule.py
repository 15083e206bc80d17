"""The paper's mask, made to hold for new nodes: a small scorer decides on each link."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.judge import Trial
from auditor.remedies.nodes.edge_mask import relative_cuts, with_merit
from auditor.remedies.nodes.link_inputs import views_of
from auditor.remedies.nodes.mask_loss import LossWeights
from auditor.remedies.nodes.remedy import NodeRemedy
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
# A threshold can be some link's own score, which another processor rounds a little higher.
ROUNDING = 1e-5


class Scored(Candidate[System]):
    """A link is dropped if the scorer in `tensors` gives it at most `threshold`."""

    threshold: float
    link_types: list[str]

    def apply(self, system: System) -> System:
        links = system.whole.graph.links
        if system.model.predictor is None:
            raise InputError("A link rule runs the model, and the spec has only recorded outputs.")
        if [each.name for each in links.schema.link_types] != self.link_types:
            raise InputError(f"The rule is for the link types {self.link_types}, in that order.")
        logits = views_of(system.whole).logits(self.tensors)
        kept = logits > self.threshold + ROUNDING
        return system.keeping_of_whole(kept | ~links.removable)

    def describe(self, changed: System) -> str:
        return dropped_links(changed)


class LinkRule(NodeRemedy):
    name = "link_rule"
    title = "Hide some {links} by a rule"
    candidate = Scored
    runs_model = True
    activity = "Learning a link rule"

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        if system.whole.model.on_sample:
            return Skipped(reason="the neighbourhoods are too many to run a rule on them all")
        if development.spec.data.sees_earlier_labels:
            return Skipped(reason="its fit would see test labels, as features of earlier links")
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
        model = system.model.differentiable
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
        candidates: list[Candidate[System]] = []
        for name, scorer in zip(names, scorers, strict=True):
            logits = views.logits(scorer.weights)[removable]
            dropped = logits[logits <= 0]
            for share in SHARES if len(dropped) else SHARES[:1]:
                threshold = 0 if share == 1 else float(np.quantile(dropped, share))
                candidates.append(
                    Scored(
                        name=f"{name}, {share:.0%}",
                        size=int((logits <= threshold + ROUNDING).sum()),
                        tensors=scorer.weights,
                        threshold=threshold,
                        link_types=[each.name for each in links.schema.link_types],
                    )
                )
        return Proposal(candidates)

    def rated(self, trial: Trial[System], development: Development) -> Trial[System]:
        """As a mask is, but what it loses in accuracy counts too, as it will meet new nodes."""
        target = development.targets[0]
        before, after = (
            development.validation.class_rows(each.outputs, target).accuracy or 0
            for each in (development.submitted, trial.system)
        )
        cuts = relative_cuts(trial.system, target, development)
        rated = with_merit(trial, sum(cuts) + ACCURACY_WORTH * min(after - before, 0))
        return replace(rated, settles=trial.settles, is_safe=trial.is_safe)


MOST_LINKS = 5_000_000  # evenly spread, so many give every share to the whole percent shown


def dropped_links(changed: System) -> str:
    """The share of links dropped, and the one plain condition that goes with it most."""
    assert changed.keep is not None
    counted: slice | np.ndarray = slice(None, None, 1 + len(changed.keep) // MOST_LINKS)
    if changed.graph.links.schema.anchors:
        counted = ~changed.graph.links.anchors
    dropped = ~changed.keep[counted]
    opening = (
        f"Have the model ignore the {changed.nouns.links} that a small learnt rule picks, here"
        f" {dropped.mean():.{0 if dropped.mean() >= 0.01 else 2}%} of them."
    )
    if not dropped.any():
        return opening

    def correlation(holds: np.ndarray) -> float:
        share = holds.mean()
        return (dropped[holds].mean() - dropped.mean()) * np.sqrt(share / (1 - share))

    every = _conditions(changed, counted)
    conditions = ((words, holds) for words, holds in every if 0 < holds.mean() < 1)
    if (best := max(conditions, key=lambda each: correlation(each[1]), default=None)) is None:
        return opening
    words, holds = best
    return (
        f"{opening} It drops {dropped[holds].mean():.0%} of the {changed.nouns.links} {words}, and"
        f" {dropped[~holds].mean():.0%} of the others."
    )


def _by_features(system: System, counted: slice | np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yields the scored links on either side of the middle of each of their features."""
    graph = system.graph
    schema = graph.links.schema
    if schema.scored_link is None or graph.links.features is None:
        return
    names = [graph.feature_names[at] for at in graph.columns_of(schema.scored)]
    columns = schema.link_types[schema.scored_link].columns
    is_scored = graph.links.link_type[counted] == schema.scored_link
    for name, column in zip(names, columns, strict=True) if len(names) == len(columns) else ():
        values = graph.links.features[counted, column]
        middle = np.quantile(values[is_scored], 0.5, method="lower") if is_scored.any() else 0
        yield f"whose “{name}” is over {middle:g}", is_scored & (values > middle)
        yield f"whose “{name}” is at most {middle:g}", is_scored & (values <= middle)


def _conditions(system: System, counted: slice | np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    links = system.graph.links
    if links.schema.typed:
        for code, link_type in enumerate(links.schema.link_types):
            yield f"of the type “{link_type.name}”", links.link_type[counted] == code
    if links.cases is not None:  # a copy has no decision, and only the links that reach a case
        yield from _by_features(system, counted)
        return
    scored = np.arange(links.size) < system.graph.scored
    median = int(np.median(links.degree[scored]))
    thin = scored & (links.degree <= median)
    nouns = system.nouns
    sizes = {
        f"{nouns.cases} with {nouns.by_degree(median, low=True)}": thin,
        f"{nouns.cases} with {nouns.by_degree(median, low=False)}": scored & ~thin,
    }
    decisions = np.where(scored, system.model.outputs.decisions, -1)
    first, second = links.edges[:, counted]
    differ = (decisions[first] != decisions[second]) & scored[first] & scored[second]
    yield f"between {nouns.cases} with different decisions", differ
    yield f"between {nouns.cases} with the same decision", decisions[first] == decisions[second]
    for size, members in sizes.items():
        yield f"of {size}", members[first] | members[second]
        yield (
            f"between {size} and others with another decision",
            (members[first] | members[second]) & differ,
        )
        for label, name in enumerate(system.classes):
            given = decisions == label
            holds = (members[first] & given[second]) | (members[second] & given[first])
            yield f"between {size} and others that the model judges “{name}”", holds
