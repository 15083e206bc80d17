import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from auditor.explanations.strata import Cell, relax, round_selection
from auditor.explanations.swaps import Distances, gap_error, refine
from tests.support import table


def chosen_for(cells):
    return refine(cells, [round_selection(cell, relax(cell)[0]) for cell in cells])


@given(st.integers(0, 9999), st.integers(1, 60), st.floats(0.01, 1), st.sampled_from([0, 1, 8]))
def test_every_bucket_gets_the_floor_or_ceiling_of_its_share(seed, size, share, places):
    scores = np.random.default_rng(seed).random((2, 2, size)).round(places)
    cells = [Cell(each, int(np.ceil(share * size))) for each in scores]
    for cell, chosen in zip(cells, chosen_for(cells), strict=True):
        assert len(set(chosen)) == cell.quota
        for buckets in cell.buckets:
            due = np.bincount(buckets, minlength=10) * cell.quota / size
            assert (np.abs(np.bincount(buckets[chosen], minlength=10) - due) < 1).all()


@given(st.integers(0, 9999))
def test_the_errors_equal_their_definitions(seed):
    left, right = np.random.default_rng(seed).random((2, 2, 20))
    chosen = np.array([1, 5, 7])
    emd = sum(wasserstein_distance(row, row[chosen]) for row in left)
    assert Distances(Cell(left, 3)).of(chosen) == pytest.approx(emd)
    assert Distances(Cell(left, 3)).on_adding(chosen[:2])[7] == pytest.approx(emd)
    pairs = np.abs(left[:, :, None] - right[:, None])
    error = np.abs(pairs.mean(axis=(1, 2)) - pairs[:, chosen][:, :, chosen].mean(axis=(1, 2))).sum()
    assert gap_error([Cell(left, 3), Cell(right, 3)], [chosen] * 2) == pytest.approx(error)


def test_representatives_beat_random_samples_on_both_errors():
    random = np.random.default_rng(0)
    cells = [
        Cell(np.clip(random.beta(a, 1, 150) + random.normal(0, 0.1, (2, 150)), 0, 1), 15)
        for a in (2, 4)
    ]

    def errors(chosen):
        return gap_error(cells, chosen), Distances(cells[0]).of(chosen[0])

    by_chance = np.mean(
        [errors([random.permutation(150)[:15] for _ in cells]) for _ in range(200)], 0
    )
    assert (np.array(errors(chosen_for(cells))) < by_chance * [0.1, 0.5]).all()


def test_an_audits_representatives_are_a_tenth_of_each_cell_of_test_nodes(finished):
    rows = table(finished / "evidence/predictions.csv").set_index("node")
    chosen = rows.loc[table(finished / "evidence/representatives.csv")["node"]]
    assert set(chosen["split"]) == {"test"}
    sizes = rows[rows["split"] == "test"].groupby(["label", "group:degree"]).size()
    assert (chosen.groupby(["label", "group:degree"]).size() == np.ceil(sizes / 10)).all()
