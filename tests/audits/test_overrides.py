"""Decisions that staff made against the score are audited, or refused, and never passed over."""

import numpy as np
import pandas as pd
import pytest
import yaml

import auditor
from auditor.errors import InputError
from auditor.readers import long_logs
from tests.support import audit

SIZE = 4000


@pytest.fixture
def rows():
    """A fair score. A third of the women whom it approves are declined."""
    random = np.random.default_rng(0)
    repaid = random.random(SIZE) < 0.7
    female = random.random(SIZE) < 0.5
    score = (630 + 70 * repaid + random.normal(0, 40, SIZE)).round()
    overridden = female & (score >= 660) & (random.random(SIZE) < 1 / 3)
    return pd.DataFrame(
        {
            "id": np.arange(SIZE),
            "sex": np.where(female, "female", "male"),
            "outcome": np.where(repaid, "repaid", "defaulted"),
            "score": score,
            "month": "2026-01",
            "made": np.where((score >= 660) & ~overridden, "repaid", "defaulted"),
        }
    )


def spec_of(folder, rows, model=None, **keys):
    rows.to_parquet(folder / "log.parquet")
    scores = {"predictions": "log.parquet", "score_class": "repaid", "cutoff": 660}
    data = {"nodes": "log.parquet", "id": "id", "label": "outcome", "favourable": "repaid"}
    spec = {
        "data": data | {"period": "month"},
        "groups": [{"by": "sex"}],
        "model": scores | (model or {}),
        **keys,
    }
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    return folder / "spec.yaml"


def page_one(folder):
    return (folder / "spec-audit/summary.md").read_text(encoding="utf-8")


def overrides_in(rows):
    return int(((rows["score"] >= 660) != (rows["made"] == "repaid")).sum())


@pytest.mark.parametrize("tallied", [False, True])
@pytest.mark.parametrize(
    "name", ["prediction", "Decision", "decided", "Final decision", "approved"]
)
def test_an_unnamed_column_that_disagrees_is_refused(tmp_path, monkeypatch, rows, name, tallied):
    if tallied:
        monkeypatch.setattr(long_logs, "MANY_ROWS", 1000)
    in_words = rows["made"].map({"repaid": "approved", "defaulted": "declined"})
    made = rows.pop("made")
    spec = spec_of(tmp_path, rows.assign(**{name: made if name == "approved" else in_words}))
    rows["made"] = made
    with pytest.raises(InputError, match=f"in {overrides_in(rows)} of its rows"):
        auditor.run(spec, pdf=False)


def test_a_column_that_agrees_or_is_set_aside_changes_nothing(tmp_path, rows):
    agreeing = np.where(rows["score"] >= 660, "yes", "no")
    values = [
        auditor.run(spec_of(tmp_path, own, model, remedies=False), pdf=False).findings[0].value
        for own, model in (
            (rows.drop(columns="made"), None),
            (rows.assign(made=agreeing, decision=agreeing), None),
            (rows.assign(decision=rows["made"]), {"by_score_alone": True}),
        )
    ]
    assert values[0] == values[1] == values[2] < 0.05


def test_the_monitor_refuses_such_a_column_and_apply_does_not(tmp_path, rows):
    auditor.run(spec_of(tmp_path, rows.drop(columns="made")), pdf=False)
    later = spec_of(tmp_path, rows.rename(columns={"made": "decision"}))
    outcome = audit("monitor", tmp_path / "spec-audit", later, "--out", tmp_path / "month")
    assert outcome.exit_code == 2 and "model.decision: decision" in outcome.stderr
    outcome = audit("apply", tmp_path / "spec-audit", later, "--out", tmp_path / "out.csv")
    assert "advises no remedy" in outcome.stdout and "0 of 4,000" in outcome.stdout


def test_overrides_are_the_cause_and_ending_them_is_the_advice(tmp_path, rows):
    results = auditor.run(spec_of(tmp_path, rows, {"decision": "made"}), pdf=False)
    merited = rows.query("outcome == 'repaid'")
    gap = np.ptp((merited["score"] >= 660).groupby(merited["sex"]).mean())
    assert results.findings[0].verdict == "exceeds"
    assert results.model.overrides.without.value == pytest.approx(gap)
    page = page_one(tmp_path)
    assert f"{overrides_in(rows)} decisions overrode the score" in page
    assert "Option A: set one cut-off for everybody, and end overrides." in page
    assert results.advised.description.endswith("at 660. Let no decision override the score.")


@pytest.mark.parametrize("overridden", [True, False])
def test_without_a_stated_cut_off_a_remedy_still_says_that_it_ends_them(tmp_path, rows, overridden):
    is_kept = overridden & (np.arange(len(rows)) % 15 == 0)  # with more, no cut-off is offered
    rows["made"] = rows["made"].where(
        is_kept, np.where(rows["score"] >= 660, "repaid", "defaulted")
    )
    spec = spec_of(tmp_path, rows, {"decision": "made", "cutoff": None}, remedies=True)
    tried = auditor.run(spec, pdf=False).options[1:]
    assert {"override the score" in each.description for each in tried} == {overridden}


def test_cut_offs_by_group_need_counsel_on_page_1(tmp_path, rows):
    rows["score"] -= 30 * (rows["sex"] == "female")
    keys = {"remedies": {"try": ["group_cutoffs"], "may_use_group": True}}
    results = auditor.run(spec_of(tmp_path, rows.drop(columns="made"), **keys), pdf=False)
    assert results.recommendation.remedy == "group_cutoffs"
    assert "counsel has cleared the use of each person’s group" in page_one(tmp_path)


def test_a_trend_keeps_each_audits_own_interval(tmp_path, rows):
    folders = [tmp_path / "one", tmp_path / "two"]
    for day, folder in enumerate(folders, 1):
        keys = {"about": {"date": f"2026-01-0{day}"}, "remedies": False}
        spec = spec_of(tmp_path, rows[day::2], {"decision": "made"}, **keys)
        low, high = auditor.run(spec, out=folder, pdf=False).findings[0].interval
    assert audit("trend", *folders, "--out", tmp_path / "trend", "--no-pdf").exit_code == 0
    told = (tmp_path / "trend/trend.md").read_text(encoding="utf-8")
    assert f"| {100 * low:.1f} to {100 * high:.1f} | Fails" in told
