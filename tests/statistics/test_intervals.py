import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from auditor.measures.classification import EQUAL_OPPORTUNITY
from auditor.statistics import intervals
from auditor.statistics.clusters import cluster
from auditor.statistics.paired import accuracy_change, criterion_change
from benchmarks.coverage import planted_graph, simulate
from benchmarks.more_coverage import Draw
from tests.support import counted, links_of, sample_of

tallies = st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(tallies)
def test_wilson_equals_statsmodels(tally):
    expected = proportion_confint(*tally, method="wilson")
    assert intervals.rate(*tally).interval == pytest.approx(expected, abs=1e-9)


@given(tallies, tallies)
def test_newcombe_equals_statsmodels(first, second):
    ours = intervals.newcombe(*np.array([*first, *second]), intervals.Z)
    assert ours == pytest.approx(confint_proportions_2indep(*first, *second, "newcomb"), abs=1e-9)


@pytest.mark.parametrize("counts", [(36, 40, 16, 80), (5, 30, 20, 25), (300, 900, 350, 800)])
def test_koopman_equals_statsmodels(counts):
    expected = confint_proportions_2indep(*counts, "score", "ratio", correction=False)
    assert intervals.koopman(*np.array(counts), intervals.Z) == pytest.approx(expected, rel=1e-4)


def test_cliques_are_never_split_between_clusters():
    ends = [(5 * c + a, 5 * c + b) for c in range(100) for a in range(5) for b in range(a)]
    found = cluster(links_of(500, np.array(ends).T).incoming, 0).reshape(100, 5)
    assert (found == found[:, :1]).all()
    assert len(np.unique(found)) >= 15


def test_clusters_restore_the_coverage_that_linked_nodes_lose():
    coverage, false_alarms, without_clusters = simulate(True, 0.5, 2, 400)
    assert coverage >= 0.93 > without_clusters
    assert false_alarms <= 0.05


def right_for(count, clusters):
    rows = np.arange(len(clusters))
    return sample_of(0 * rows + 1, (rows < count).astype(int), 0 * rows, clusters=clusters)


def test_a_paired_interval_rests_on_the_cases_that_changed():
    clusters = np.arange(400) % 40
    change = accuracy_change(right_for(200, clusters), right_for(216, clusters), 0)
    half = 1.96 * (0.04 * 0.96 / 400) ** 0.5
    assert change.value == pytest.approx(0.04)
    assert change.interval == pytest.approx((0.04 - half, 0.04 + half), abs=0.004)


def test_the_change_in_a_gap_is_after_less_before():
    before = counted((0, 1, 1, 50), (0, 1, 0, 50), (1, 1, 1, 100))
    after = counted((0, 1, 1, 80), (0, 1, 0, 20), (1, 1, 1, 100))
    change = criterion_change(before, after, EQUAL_OPPORTUNITY, 0)
    assert change.value == pytest.approx(-0.3)
    assert -0.42 < change.interval[0] < -0.3 < change.interval[1] < -0.18


@pytest.mark.parametrize(("changed", "sure"), [(4, False), (8, True)])
def test_a_few_changed_decisions_are_not_beyond_chance(changed, sure):
    """The exact sign test gives 0.125 for four, and 0.008 for eight."""
    nodes = np.arange(200)
    assert (
        accuracy_change(right_for(100, nodes), right_for(100 + changed, nodes), 0).interval[0] > 0
    ) == sure


@pytest.mark.parametrize("covers", [Draw.own_rate, Draw.auc, Draw.balanced_accuracy])
def test_a_single_rates_interval_covers_on_linked_nodes(covers):
    random = np.random.default_rng(0)
    graph = planted_graph(random)
    assert np.mean([covers(Draw(random, graph, linked=True)) for _ in range(400)]) >= 0.92
