"""The sums over many pairs of groups, against one pair and one cluster at a time."""

import numpy as np
import pytest

from auditor.statistics.strata import pooled_rates, rates_of_pairs, whose_mix
from auditor.statistics.stratified_errors import in_batches

PAIRS = np.array([[0, 1], [0, 2], [1, 2]])


def tallies(seed):
    random = np.random.default_rng(seed)
    totals = random.poisson(0.2, (30, 6, 3))
    totals[:, 0, 1] = 0
    return random.binomial(totals, 0.4).astype(float), totals.astype(float)


@pytest.mark.parametrize("worse", [None, "low", "high"])
def test_rates_of_all_pairs_equal_those_of_each(worse):
    counts, totals = (each.sum(axis=0) for each in tallies(0))
    for pair, found in zip(PAIRS, rates_of_pairs(counts, totals, *PAIRS.T, worse), strict=True):
        own = (counts[:, pair], totals[:, pair])
        assert found == pytest.approx(pooled_rates(*own, whose_mix(*own, worse)))


@pytest.mark.parametrize("worse", [None, "low"])
def test_the_jackknife_equals_leaving_each_cluster_out(worse):
    counts, totals = tallies(1)
    (pairs,) = in_batches(counts, totals, np.ones(3), PAIRS, worse, of_ratio=False)
    for pair, found in zip(PAIRS, pairs.jackknife(), strict=True):
        shared = (totals.sum(axis=0)[:, pair] > 0).all(axis=1)
        hits, sizes = (each[..., pair][:, shared] for each in (counts, totals))
        whose = whose_mix(hits.sum(axis=0), sizes.sum(axis=0), worse)
        gaps = [
            np.diff(pooled_rates(*(np.delete(t, at, 0).sum(axis=0) for t in (hits, sizes)), whose))
            for at in np.flatnonzero(sizes.any(axis=(1, 2)))
        ]
        assert found == pytest.approx((len(gaps) - 1) * np.var(gaps))
