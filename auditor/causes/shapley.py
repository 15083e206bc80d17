"""Splitting a gap among people's own features, their neighbours, and their number of links."""

import numpy as np

from auditor.causes.breakdown import by_feature, by_neighbour
from auditor.causes.draws import Estimator, draw_pairs, stratum_weights
from auditor.causes.stand_ins import StandIns
from auditor.measures.measure import RateOf
from auditor.results.causes import Causes, Part
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.tasks.classification.cohort import Requirement
from auditor.tasks.classification.held_out import HeldOut
from auditor.tasks.classification.system import System

BATCHES = 24
METERED_BATCHES = 5
LEAST_CASES = 10
# Shapley values, from a case's four results: as it is, with its partner's features, with its
# partner's number of links, and with both. Each row is for a case on the better-served side.
SHAPLEY = {
    "own_features": np.array([2, -2, 1, -1]) / 6,
    "neighbours": np.array([2, 1, 1, 2]) / 6,
    "degree": np.array([2, 1, -2, -1]) / 6,
}
BY_REGRESSION = (
    "The shares of single features and neighbours are estimated by regression, and need not add up."
)


def split_gap(
    system: System, held_out: HeldOut, requirement: Requirement, finding: Finding
) -> Causes | Skipped:
    """The gap in the comparison that the finding leads with. It needs only `predict`."""
    pair = finding.lead
    if system.submitted.model is None:
        return Skipped(reason=system.submitted.limitation)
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
    sample = cases.sample(system.outputs, requirement)
    rate = RateOf(kind, cases.classes.index(pair.label)) if pair.label else RateOf(kind)
    worse, better = (
        (pair.high, pair.low) if finding.worse_off == pair.high else (pair.low, pair.high)
    )
    counted, values = sample.terms(rate)
    groups = [sample.groups == sample.names.index(name) for name in (worse, better)]
    side = counted * np.select(groups, [-1, 1])
    strata = sample.strata_for(requirement.measure, rate)
    strata = np.zeros(len(cases), dtype=int) if strata is None else strata
    weights = stratum_weights(
        side, strata, np.ones(len(cases)) if cases.weights is None else cases.weights
    )
    if min((weights[side == each] > 0).sum() for each in (-1, 1)) < LEAST_CASES:
        return Skipped(
            reason=f"one of the groups has fewer than {LEAST_CASES} {system.test_case}s to compare"
        )
    random = np.random.default_rng(held_out.seed)
    batches = METERED_BATCHES if system.submitted.call_budget else BATCHES
    draws = draw_pairs(cases.nodes, side, strata, weights, system.graph.links.size, batches, random)
    results = _results(system, StandIns(system.graph, draws, random), rate, held_out.labels)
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
        [f"The split rests on a random {used:,} of the {total:,} cases compared."]
        if used < total
        else []
    )
    if len(cases) < len(held_out.cases):
        notes.append(
            "It is for the first fold’s model and cases, so its gap differs from the finding’s."
        )
    if system.graph.sampled:
        notes.append("It is for the sampled test cases, so its gap differs from the finding’s.")
    features = draws.side * (results @ np.array([1, -1, 1, -1]) / 2)
    return Causes(
        gap=gap,
        parts=[*parts, _unexplained(gap, parts, estimator, results, 1 - used / total)],
        better=better,
        worse=worse,
        kind=kind.name,
        label=pair.label,
        features=by_feature(system.graph, features, estimator),
        neighbours=by_neighbour(
            system.graph, results @ SHAPLEY["neighbours"], held_out.labels, cases.classes, estimator
        ),
        cases=used,
        notes=[*notes, BY_REGRESSION],
    )


def _results(system: System, stand_ins: StandIns, rate: RateOf, labels: np.ndarray) -> np.ndarray:
    """(draws, 4): each draw's value in the rate, in the order that SHAPLEY takes."""
    model = system.submitted.model
    assert model is not None
    draws = stand_ins.draws
    decisions = np.tile(system.outputs.decisions[draws.nodes][:, None], 4)
    for batch in np.unique(draws.batch):
        rows = draws.batch == batch
        for column, graph in enumerate(stand_ins.graphs(batch), 1):
            logits = model.predict(graph, draws.nodes[rows])
            decisions[rows, column] = system.submitted.rule.outputs(logits).decisions
    truth = labels[draws.nodes][:, None]
    asked = rate.label if rate.kind.per_class else truth
    return rate.kind.value((truth == asked).astype(float), (decisions == asked).astype(float))


def _unexplained(
    gap: float, parts: list[Part], estimator: Estimator, results: np.ndarray, left_out: float
) -> Part:
    """The drawn cases' own gap differs from the whole only by the cases that were not drawn."""
    value = gap - sum(part.value for part in parts)
    drawn = estimator.part("", estimator.draws.side * results[:, 0])
    half = (drawn.interval[1] - drawn.value) * np.sqrt(left_out) + 1e-9
    return Part(source="unexplained", value=value, interval=(value - half, value + half))
