"""Searching the development cases for groups that nobody named, and that are served worst."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from auditor.graph.graph import Graph
from auditor.measures.classification import ACCURACY, TRUE_POSITIVES
from auditor.measures.measure import RateOf
from auditor.results.nouns import readable
from auditor.tasks.nodes.columns import Feature, own_features
from auditor.tasks.nodes.development import Development

MOST_CONDITIONS = 3
MOST_SLICES = 4
MOST_FEATURES = 60
MOST_ROWS = 20_000
BEAM = 40
LEAST_CASES = 20
LARGEST_SHARE = 0.5
CONDITION_COST = 0.5  # standard errors that each further condition must add
LEAST_STRENGTH = 2.5
MOST_OVERLAP = 0.5
DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True, eq=False)
class Condition:
    """`holds` takes nodes, and returns whether each meets it."""

    words: str
    holds: Callable[[np.ndarray], np.ndarray]


def served_rate(favourable: int | None) -> RateOf:
    """How well a case is served: it gets the favourable outcome that it merits, or else its own."""
    return RateOf(ACCURACY) if favourable is None else RateOf(TRUE_POSITIVES, favourable)


def find_slices(development: Development) -> list[list[Condition]]:
    """The strongest conjunctions that differ from one another, by beam search."""
    sample = development.validation.class_rows(
        development.submitted.outputs, development.requirements[0]
    )
    counted, values = sample.terms(served_rate(sample.favourable))
    rows = np.random.default_rng(development.seed).permutation(np.flatnonzero(counted))[:MOST_ROWS]
    nodes = development.validation.nodes[rows]
    failed = 1 - values[rows].astype(np.float32)
    if len(nodes) < 2 * LEAST_CASES or not failed.std():
        return []
    errors = (failed - failed.mean()) / failed.std()
    conditions = list(_conditions(development, nodes, errors))
    if not conditions:
        return []
    table = np.array([each.holds(nodes) for each in conditions], dtype=np.float32)
    found: dict[frozenset[int], float] = {}
    beam: list[frozenset[int]] = [frozenset()]
    for depth in range(MOST_CONDITIONS):
        members = np.array([table[list(each)].prod(axis=0) for each in beam])
        sizes = members @ table.T
        allowed = (sizes >= LEAST_CASES) & (sizes < members.sum(axis=1, keepdims=True))
        spread = np.sqrt(np.maximum(sizes * (1 - sizes / len(nodes)), 1))
        strength = np.where(allowed, (members * errors) @ table.T / spread, 0)
        fresh: dict[frozenset[int], float] = {}
        for flat in np.argsort(-strength, axis=None, kind="stable")[: 3 * BEAM]:
            parent, added = divmod(int(flat), len(conditions))
            if strength[parent, added] > 0:
                small = sizes[parent, added] <= LARGEST_SHARE * len(nodes)
                fresh[beam[parent] | {added}] = small * (
                    strength[parent, added] - CONDITION_COST * depth
                )
        found |= fresh
        if not (beam := list(fresh)[:BEAM]):
            break
    named = [
        grouping.codes[nodes] == code
        for grouping in development.submitted.groupings
        for code in range(len(grouping.names))
    ]
    return [[conditions[at] for at in sorted(each)] for each in _distinct(found, table, named)]


def _distinct(
    found: dict[frozenset[int], float], table: np.ndarray, named: list[np.ndarray]
) -> list[frozenset[int]]:
    """The strongest that overlap little, without any that is just one of the spec's own groups."""
    kept: dict[frozenset[int], np.ndarray] = {}
    for each in sorted(found, key=lambda each: -found[each]):
        if found[each] < LEAST_STRENGTH or len(kept) == MOST_SLICES:
            break
        members = table[list(each)].prod(axis=0)
        if all(
            members @ other <= MOST_OVERLAP * min(members.sum(), other.sum())
            for other in kept.values()
        ):
            kept[each] = members
    return [each for each, members in kept.items() if not any((members == g).all() for g in named)]


def _conditions(
    development: Development, nodes: np.ndarray, errors: np.ndarray
) -> Iterator[Condition]:
    graph = development.submitted.graph
    attributes = [each for each in development.submitted.groupings if each.by != ["degree"]]
    for grouping in attributes:
        for code, name in enumerate(grouping.names):
            yield _equal(
                f"{readable(' and '.join(grouping.by))} is “{name}”",
                grouping.codes.__getitem__,
                code,
            )
    if graph.links.count and not development.spec.model.fanout:  # a draw is no measure of degree
        name = f"the number of {development.submitted.nouns.links}"
        yield from _thresholds(name, development.submitted.degree.__getitem__, nodes)
    features = [
        each for each in own_features(graph) if not any([each.column] == g.by for g in attributes)
    ]
    for feature in _promising(graph, features, nodes, errors):

        def read(nodes: np.ndarray, feature: Feature = feature) -> np.ndarray:
            return feature.values(graph, nodes)

        if feature.is_flag:
            value = feature.name.partition(" = ")[2]
            told = f"{readable(feature.column)} is “{value}”" if value else readable(feature.name)
            yield _equal(told, read, 1)
        else:
            yield from _thresholds(readable(feature.name), read, nodes)


def _promising(
    graph: Graph, features: list[Feature], nodes: np.ndarray, errors: np.ndarray
) -> list[Feature]:
    """All of a narrow table's features; of a wide one's, those most correlated with the errors."""
    if len(features) <= MOST_FEATURES:
        return features
    values = graph.features[nodes][:, [each.position for each in features]]
    variances = np.asarray((values * values).mean(axis=0)) - np.asarray(values.mean(axis=0)) ** 2
    strength = np.abs(values.T @ errors) / np.sqrt(np.maximum(variances, 1e-12))
    return [features[at] for at in np.argsort(-strength, kind="stable")[:MOST_FEATURES]]


def _equal(words: str, read: Callable[[np.ndarray], np.ndarray], value: float) -> Condition:
    return Condition(words, lambda nodes: read(nodes) == value)


def _thresholds(
    name: str, read: Callable[[np.ndarray], np.ndarray], nodes: np.ndarray
) -> Iterator[Condition]:
    values = read(nodes)
    exact = np.quantile(values, DECILES, method="lower")
    digits = 2 - int(np.floor(np.log10(max(np.ptp(exact), 1e-9))))  # so nobody's exact value
    for cut in np.unique(exact.round(digits)):
        if values.min() <= cut < values.max():
            yield from _either_side(name, read, float(cut))


def _either_side(
    name: str, read: Callable[[np.ndarray], np.ndarray], cut: float
) -> Iterator[Condition]:
    yield Condition(f"{name} is at most {cut:,.10g}", lambda nodes: read(nodes) <= cut)
    yield Condition(f"{name} is over {cut:,.10g}", lambda nodes: read(nodes) > cut)
