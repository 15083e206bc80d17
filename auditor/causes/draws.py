"""Pairing the counted cases of two groups, and the error of a mean over such pairs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auditor.causes.partners import Draws
from auditor.codes import NONE
from auditor.measures.measure import Side
from auditor.results.causes import Part
from auditor.statistics import intervals
from auditor.statistics.strata import stratum_weights, whose_mix

BATCH_SHARE = 0.02  # of the graph's nodes, so that few of a node's neighbours change with it
LEAST_BATCH = 20
MOST_DRAWS = 8_000


def room_in(size: int) -> int:
    """How many nodes of a graph of this size are changed at a time."""
    return max(int(BATCH_SHARE * size), LEAST_BATCH)


def case_weights(
    side: np.ndarray,
    strata: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    worse: Side | None,
) -> np.ndarray:
    """Each case's weight in its own group's rate, over the mix of strata that the finding uses."""
    counted = (side != 0) & (strata != NONE)
    hits, sizes = np.zeros((2, strata.max(initial=0) + 1, 2))
    cells = (strata[counted], (side[counted] > 0).astype(int))
    np.add.at(sizes, cells, weights[counted])
    np.add.at(hits, cells, (weights * values)[counted])
    mix = np.nan_to_num(stratum_weights(sizes, whose_mix(hits, sizes, worse)))
    each = mix / np.maximum(sizes, 1e-300)
    return np.where(counted, weights * each[strata, (side > 0).astype(int)], 0)


def draw_pairs(
    nodes: np.ndarray,
    side: np.ndarray,
    strata: np.ndarray,
    weights: np.ndarray,
    size: int,
    batches: int,
    random: np.random.Generator,
) -> Draws:
    """As many pairs as fit in `batches` changes to a graph of this size.

    No batch repeats a node.
    """
    room = room_in(size)
    total = min(room * batches, MOST_DRAWS)
    members = [np.flatnonzero((side == each) & (weights > 0)) for each in (-1, 1)]
    smaller = min(map(len, members))
    most = max(total // 2, total - smaller)
    cases = random.permutation(
        np.concatenate([random.permutation(each)[:most] for each in members])
    )
    rounds = max(total // len(cases), 1)
    per_round = min(-(-len(cases) // room), batches)
    rounds = min(rounds, batches // per_round)
    rows = np.tile(cases, rounds)
    batch = np.repeat(np.arange(rounds), len(cases)) * per_round + np.tile(
        np.arange(len(cases)) % per_round, rounds
    )
    pool = 2 * strata[rows] + (side[rows] > 0)
    partners = np.empty_like(rows)
    for each in np.unique(pool):
        others = np.flatnonzero((2 * strata + (side < 0) == each) & (side != 0) & (weights > 0))
        odds = weights[others] / weights[others].sum()
        partners[pool == each] = random.choice(others, (pool == each).sum(), p=odds)
    shares = (
        weights[rows] / np.bincount(side[rows] > 0, weights[rows])[(side[rows] > 0).astype(int)]
    )
    return Draws(nodes[rows], nodes[partners], side[rows], shares, pool, batch)


@dataclass(frozen=True, eq=False)
class Estimator:
    """Weighted sums over draws. `clusters` has a row for every node of the graph."""

    draws: Draws
    clusters: np.ndarray

    def part(self, source: str, values: np.ndarray) -> Part:
        """The sum of each side's mean of `values`.

        A case counts as a node in some draws and as a partner in others, so the draws are
        clustered both ways (Cameron, Gelbach and Miller 2011), by case and by cluster.
        """
        draws = self.draws
        means = np.bincount(draws.pool, draws.weights * values) / np.maximum(
            np.bincount(draws.pool, draws.weights), 1e-300
        )
        residuals = draws.weights * (values - means[draws.pool])
        alone = residuals @ residuals
        both = np.concatenate([draws.nodes, draws.partners])
        widths = []
        for units in (both, self.clusters[both]):
            sums = np.bincount(units, np.tile(residuals, 2))
            freedom = max(len(np.unique(units)) - 1, intervals.LEAST_DEGREES_OF_FREEDOM)
            spread = np.sqrt(max(sums @ sums - alone, alone))
            widths.append(stdtrit(freedom, 1 - intervals.ALPHA / 2) * spread)
        value = float(draws.weights @ values)
        return Part(source=source, value=value, interval=(value - max(widths), value + max(widths)))
