"""Who sees which labels, folds, rare outcomes, and which finding leads."""

import dataclasses

import numpy as np
import pytest

from auditor.codes import NONE
from auditor.graph.graph import TEST
from auditor.results.findings import Comparison, Finding, Rate
from auditor.tasks.held_out import Findings
from auditor.tasks.nodes.folds import folded
from benchmarks.setup import audited
from tests.support import MEASURE_ONLY, Files, audit, table

BRIEF = MEASURE_ONLY | {"model": {"epochs": 40}}


def arrays_in(value, seen):
    if isinstance(value, np.ndarray):
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        if dataclasses.is_dataclass(value):
            value = list(vars(value).values())
        for each in value if isinstance(value, list | tuple) else ():
            yield from arrays_in(each, seen)


def test_nothing_reachable_from_development_depends_on_a_test_label(files):
    found = []
    for _ in range(2):
        audit = audited(files.spec(**BRIEF))
        found.append(list(arrays_in(audit.development, set())))
        test = audit.held_out.cases.nodes
        files.nodes.loc[test, "outcome"] = files.nodes["outcome"].map(
            {"repaid": "defaulted", "defaulted": "repaid"}
        )
    assert len(found[0]) > 10
    for before, after in zip(*found, strict=True):
        np.testing.assert_array_equal(before, after)


def test_each_node_is_tested_once_by_a_fold_that_never_saw_its_label_or_its_households(files):
    files.nodes["household"] = files.nodes.index // 4
    dataset = files.dataset({"cluster": "household", "exclude": ["household"]})
    folds = folded(dataset, 5, 0)
    assert (sum(fold.split == TEST for fold in folds) == 1).all()
    for fold in folds:
        assert (fold.labels[fold.split == TEST] == NONE).all()
        assert (np.ptp(fold.split.reshape(-1, 4), axis=1) == 0).all()


def test_folds_measure_every_node_and_the_remedy_on_the_first_fold(files):
    one = files.results(**BRIEF)
    results = files.run(
        folds=4, model={"epochs": 40}, explanations=False, mitigation={"candidates": 1}
    )
    assert (results.scope.split["test"], results.scope.remedy_cases) == (400, 100)
    folds, single = (
        each.findings[0].interval[1] - each.findings[0].value for each in (results, one)
    )
    assert folds < 0.7 * single
    assert audit("verify", files.out).exit_code == 0


def test_folds_are_refused_for_a_model_that_the_audit_does_not_train(files):
    raw = {
        "scores.csv": files.nodes.assign(prediction="repaid")[["customer_id", "prediction"]].to_csv(
            index=False
        )
    }
    assert "cannot test your model" in files.refusal(
        raw=raw, folds=3, model={"predictions": "scores.csv"}
    )


def test_a_baseline_for_a_rare_outcome_gets_a_cut_off_that_finds_it_and_says_so(tmp_path):
    files = Files(tmp_path, 3000)
    common = files.nodes.index % 7 > 0
    files.nodes.loc[common & (files.nodes["outcome"] == "defaulted"), "outcome"] = "repaid"
    results = files.run(**MEASURE_ONLY)
    rows = table(files.out / "evidence/predictions.csv").query("split == 'test'")
    assert results.model.cutoff_chosen and results.model.cutoff < 0.5
    assert (rows["submitted"] == "defaulted").mean() == pytest.approx(0.05, abs=0.03)
    assert "is rare" in results.model.notes[0] and not results.model.useless


def test_with_several_classes_and_no_criteria_the_pooled_finding_is_added_and_leads(files):
    data = {"label": "region", "favourable": None}
    results = files.run(data, **BRIEF)
    assert [each.metric for each in results.findings[:2]] == [
        "equal_opportunity",
        "pooled_opportunity",
    ]
    assert results.leading == 1
    assert audit("verify", files.out, "--rerun").exit_code == 0
    stated = files.results(data, criteria=[{"metric": "equal_opportunity"}], **BRIEF)
    assert {each.metric for each in stated.findings} == {"equal_opportunity"}


def finding(verdict, size=100, **more):
    rate = Rate(count=1, total=size, value=1 / size, interval=(0, 1))
    lead = Comparison(kind="tpr", label="1", low="a", high="b", low_rate=rate, high_rate=rate)
    usual = {
        "grouping": "g",
        "metric": "m",
        "subject": "submitted",
        "value": 0,
        "interval": (0, 1),
        "tolerance": 0.1,
    }
    return Finding(verdict=verdict, lead=lead, **usual, **more)


@pytest.mark.parametrize(
    ("findings", "pooled", "expected"),
    [
        ([finding("inconclusive"), finding("within")], True, 1),
        ([finding("exceeds"), finding("within")], True, 0),
        ([finding("inconclusive", cancelling=True), finding("within")], True, 0),
        ([finding("within"), finding("exceeds")], False, 1),
        ([finding("inconclusive", 3), finding("inconclusive")], False, 1),
        ([finding("exceeds", 8), finding("within")], False, 0),
    ],
)
def test_a_breach_leads_and_a_small_cell_does_not(findings, pooled, expected):
    assert Findings(findings, [], []).leading(pooled_first=pooled) == expected
