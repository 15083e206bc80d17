"""Splitting a gap among people's own features, their neighbours, and their number of links."""

from collections.abc import Callable

import numpy as np

from auditor.causes.by_feature import FeatureSplit
from auditor.causes.by_neighbour import NeighbourSplit
from auditor.causes.draws import Estimator, case_weights, draw_pairs
from auditor.causes.partners import Partners
from auditor.causes.trials import Questioner
from auditor.measures.measure import RateOf
from auditor.models.failures import unless_model_fails
from auditor.models.model import Outputs
from auditor.results.causes import REST, Causes, Part
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

BATCHES = 24
METERED_BATCHES = 5
NEIGHBOUR_SHARE = 3  # neighbours' kinds are told apart on one in this many batches
FEATURE_CALLS = 5  # for each batch, to tell features apart
LEAST_CASES = 10
COULD_BE_CHANCE = Skipped(reason="it could be chance")
# Shapley values, from a case's four results: as it is, with its partner's features, with its
# partner's number of links, and with both. Each row is for a case on the better-served side.
SHAPLEY = {
    "own_features": np.array([2, -2, 1, -1]) / 6,
    "neighbours": np.array([2, 1, 1, 2]) / 6,
    "degree": np.array([2, 1, -2, -1]) / 6,
}


def is_within_chance(held_out: HeldOut, requirement: Requirement) -> bool:
    """Returns whether sampling error alone could explain every pair's gap."""
    pairs = held_out.cases.estimator(held_out.outputs, requirement).pairs
    return len(pairs) > 0 and not (pairs.least > 0).any()


def split_gap(
    system: System,
    held_out: HeldOut,
    requirement: Requirement,
    finding: Finding,
    questioner_of: Callable[[System, RateOf, np.ndarray], Questioner] = Questioner,
) -> Causes | Skipped:
    """The gap in the comparison that the finding leads with. It needs only `predict`."""
    pair = finding.lead
    if system.model.predictor is None:
        return Skipped(reason=system.model.limitation)
    if pair is None:
        return Skipped(reason="the leading finding could not be assessed")
    kind = next(each for each in requirement.measure.kinds if each.name == pair.kind)
    if kind.counted(1, 1) != kind.counted(1, 0) or kind.value(1, 1) == kind.value(1, 0):
        return Skipped(
            reason=(
                "this criterion compares outcomes, which no change to the model’s inputs would move"
            )
        )
    cases = held_out.remedy_cases
    sample = cases.rows(system.outputs, requirement).kept()
    rate = RateOf(kind, cases.classes.index(pair.label)) if pair.label else RateOf(kind)
    worse, better = (
        (pair.high, pair.low) if finding.worse_off == pair.high else (pair.low, pair.high)
    )
    counted, values = sample.terms(rate)
    groups = [sample.groups == sample.names.index(name) for name in (worse, better)]
    side = counted * np.select(groups, [-1, 1])
    strata = sample.strata_for(requirement.measure, rate)
    strata = np.zeros(len(cases), dtype=int) if strata is None else strata
    rows = cases.weight
    weights = case_weights(side, strata, rows, values, sample.contrast(requirement.measure).worse)
    if min((weights[side == each] > 0).sum() for each in (-1, 1)) < LEAST_CASES:
        if requirement.grouping.chances is not None:
            return Skipped(reason="that needs people’s groups to be known, and they are estimated")
        return Skipped(
            reason=f"one of the groups has fewer than {LEAST_CASES} {system.nouns.cases} to compare"
        )
    random = np.random.default_rng(held_out.seed)
    batches = METERED_BATCHES if system.model.call_budget else BATCHES
    pairing = (
        cases.nodes,
        side,
        strata,
        weights,
        system.graph.links.cases or system.graph.links.size,
    )
    draws = draw_pairs(*pairing, batches, random)
    questioner = questioner_of(system, rate, held_out.labels)
    results, swapped = _results(questioner, Partners(system.graph, draws, random))
    clusters = np.zeros(system.graph.links.size, dtype=int)
    clusters[cases.nodes] = cases.clusters
    estimator = Estimator(draws, clusters)
    parts = [
        estimator.part(source, draws.side * (results @ row)) for source, row in SHAPLEY.items()
    ]
    gap = float(weights @ (side * values))
    used = len(np.unique(draws.nodes))
    total = int((weights > 0).sum())
    notes = (
        [f"The split rests on a random {used:,} of the {total:,} compared."] if used < total else []
    )
    if len(cases) < len(held_out.cases):
        notes.append("It is for the first fold alone, so its gap differs from the finding’s.")
    if system.graph.sampled:
        notes.append("It is for a sample, so its gap differs from the finding’s.")
    by_feature = FeatureSplit(questioner, estimator, swapped, FEATURE_CALLS * batches, random)
    fewer = draw_pairs(*pairing, max(batches // NEIGHBOUR_SHARE, 2), random)
    by_neighbour = NeighbourSplit(
        questioner, Estimator(fewer, clusters), Partners(system.graph, fewer, random)
    )
    details = [unless_model_fails(by_feature.parts)]
    details.append(unless_model_fails(by_neighbour.parts) if len(cases.classes) > 1 else [])
    if requirement.grouping.chances is not None:
        notes.append("It is for the surveyed alone, so its gap differs from the finding’s.")
    notes += [each.reason for each in details if isinstance(each, Skipped)][:1]
    found = Causes(
        gap=gap,
        parts=[*parts, _unexplained(gap, parts, estimator, results, 1 - used / total)],
        better=better,
        worse=worse,
        kind=kind.name,
        label=pair.label,
        features=_adding_up(details[0], parts[0]),
        neighbours=_adding_up(details[1], parts[1]) if len(cases.classes) > 1 else [],
        cases=used,
        notes=notes,
    )
    return found.negated() if worse == pair.high else found


def _results(questioner: Questioner, partners: Partners) -> tuple[np.ndarray, Outputs]:
    """(draws, 4) values in the order that SHAPLEY takes, and the outputs with swapped features."""
    draws = partners.draws
    swapped = questioner.now(draws.nodes)
    results = np.tile(questioner.results(draws.nodes, swapped)[:, None], 4)
    for batch in np.unique(draws.batch):
        rows = draws.batch == batch
        nodes = draws.nodes[rows]
        answers = [questioner.ask(graph, nodes) for graph in partners.graphs(batch)]
        results[rows, 1:] = np.transpose([questioner.results(nodes, each) for each in answers])
        swapped.decisions[rows] = answers[0].decisions
        swapped.scores[rows] = answers[0].scores
    return results, swapped


def _adding_up(details: list[Part] | Skipped, whole: Part) -> list[Part]:
    """The details, then whatever of their part they leave. That is as unsure as the part itself."""
    if isinstance(details, Skipped):
        return []
    rest = whole.value - sum(each.value for each in details)
    if abs(rest) < 1e-12:
        return details
    half = whole.interval[1] - whole.value
    return [*details, Part(source=REST, value=rest, interval=(rest - half, rest + half))]


def _unexplained(
    gap: float, parts: list[Part], estimator: Estimator, results: np.ndarray, left_out: float
) -> Part:
    """The drawn cases' own gap differs from the whole only by the cases that were not drawn."""
    value = gap - sum(part.value for part in parts)
    drawn = estimator.part("", estimator.draws.side * results[:, 0])
    half = (drawn.interval[1] - drawn.value) * np.sqrt(left_out) + 1e-9
    return Part(source="unexplained", value=value, interval=(value - half, value + half))
