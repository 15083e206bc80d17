"""Rescoring, the choice by who gains, and each option's price."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import auditor
from auditor.measures import MEASURES
from auditor.remedies.nodes.cutoffs import Cutoffs
from auditor.remedies.nodes.judge import ClassJudge
from auditor.remedies.nodes.rescoring import Rescoring
from auditor.statistics.frontier import CutoffProblem
from benchmarks.setup import audited
from tests.support import MEASURE_ONLY, Files, audit, sample_of, table

STAKES = {"wrongly_favoured": "income", "wrongly_refused": 600, "per_year": 50_000}
KEYS = MEASURE_ONLY | {"model": {"epochs": 60}}


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("priced"), 3000)
    groups = [{"by": "degree"}, {"by": "sex"}]
    return files, files.run(**KEYS, remedies=True, stakes=STAKES, groups=groups)


def by_name(results):
    return {each.remedy: each for each in results.options} | results.further_options


def test_counts_and_costs_equal_a_hand_calculation_from_the_evidence(priced):
    files, results = priced
    rows = table(files.out / "evidence/predictions.csv").assign(income=files.nodes["income"])
    rows = rows.query("split == 'test'")
    good, was = rows["label"] == "repaid", rows["submitted"] == "repaid"
    assert {"none", "rescoring", "fairest"} <= by_name(results).keys()
    for name, option in by_name(results).items():
        now = rows.get(f"option:{name}", rows["submitted"]) == "repaid"
        cells = [now & ~was & good, now & ~was & ~good, was & ~now & ~good, was & ~now & good]
        assert [cell.sum() for cell in cells] == list(option.model_dump().values())[:4]
        assert option.remedy == "none" or any(cell.any() for cell in cells)
        thin = rows["group:degree"] == "low"
        assert option.groups["low"].newly_favoured_wrongly == (cells[1] & thin).sum()
        income = rows["income"].astype(float)
        cost = (
            income[cells[1]].sum()
            - income[cells[2]].sum()
            + 600 * (cells[3].sum() - cells[0].sum())
        )
        assert option.cost_change == pytest.approx(cost)
        assert option.yearly_change == pytest.approx(cost * 50_000 / len(rows))
        assert option.cost_interval[0] <= cost <= option.cost_interval[1]
    assert audit("verify", files.out).exit_code == 0


def test_every_option_ships_and_gives_the_decisions_that_were_priced(priced):
    files, results = priced
    rows = table(files.out / "evidence/predictions.csv")
    for name in list(by_name(results))[1:]:
        applied = auditor.apply(files.out, files.folder / "spec.yaml", remedy=name)
        assert applied["recommended"].tolist() == rows[f"option:{name}"].tolist()


def test_rescoring_reads_neither_an_attribute_nor_a_label(files):
    audit = audited(files.spec(**KEYS, groups=[{"by": "sex"}]))
    candidate = Rescoring().propose(audit.system, audit.development).candidates[0]
    names = [audit.system.training_graph.feature_names[at] for at in candidate.record.columns]
    assert "income" in names and not any("sex" in name or "outcome" in name for name in names)


@pytest.mark.parametrize(
    ("cutoffs", "objection"),
    [({"low": 0.5, "high": 0.85}, "levels_down"), ({"low": 0.35, "high": 0.5}, None)],
)
def test_levelling_down_is_never_allowed_and_more_false_positives_are_a_price(
    tmp_path, cutoffs, objection
):
    spec = Files(tmp_path, 3000).spec(**KEYS, remedies={"max_usefulness_loss": 1})
    development = audited(spec).development
    candidate = Cutoffs(name="", groups=development.spec.groups, cutoffs=cutoffs)
    found = ClassJudge(development, 1).trial(candidate)
    assert found.gain[0] > 0 and (found.objection and found.objection.kind) == objection


@settings(max_examples=12)
@given(st.integers(0, 9999), st.sampled_from(["equal_opportunity", "impact_ratio", "precision"]))
def test_the_frontier_is_the_best_of_all_cut_offs(seed, metric):
    random = np.random.default_rng(seed)
    groups, labels = np.arange(90) % 3, np.arange(90) // 3 % 2
    scores = random.integers(1, 5, 90) / 6 + labels / 6
    sample = sample_of(labels, scores > 0.5, groups, 1, np.stack([1 - scores, scores], axis=1))
    sample = replace(sample, decisions=sample.decisions.astype(int))
    stakes, measure = random.uniform(1, 3, 90), MEASURES[metric]
    costs = []
    for cutoffs in itertools.product([*np.unique(scores), 2], repeat=3):
        given = scores >= np.array(cutoffs)[groups]
        counted = {"equal_opportunity": labels == 1, "precision": given}.get(metric, groups >= 0)
        values = labels if metric == "precision" else given
        rates = [
            values[counted & (groups == g)].mean()
            for g in range(3)
            if (counted & (groups == g)).any()
        ]
        if len(rates) == 3 and (min(rates) > 0 or not measure.is_ratio):
            gap = 1 - min(rates) / max(rates) if measure.is_ratio else np.ptp(rates)
            costs += [stakes @ (given != labels)] * bool(gap <= 0.15 + 1e-12)
    solutions, exact = CutoffProblem(sample, 1, stakes).solve(measure, [0.15])
    assert exact and [each.cost for each in solutions] == pytest.approx(sorted(costs)[:1])


@pytest.mark.parametrize(
    ("stakes", "data", "cause"),
    [
        ({"wrongly_favoured": "4,000", "wrongly_refused": 1}, {}, "plain number"),
        ({"wrongly_favoured": -1, "wrongly_refused": 1}, {}, "plain number"),
        ({"wrongly_favoured": "loss", "wrongly_refused": 1}, {}, "stakes.wrongly_favoured"),
        ({"wrongly_favoured": 1, "wrongly_refused": 1}, {"favourable": None}, "data.favourable"),
    ],
)
def test_stakes_that_cannot_be_read_are_refused(files, stakes, data, cause):
    assert cause in files.refusal(data, stakes=stakes)
