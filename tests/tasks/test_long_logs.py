"""A long log is audited as a tally, which must say what its rows would."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import auditor
from auditor.folder.facts import differences, facts
from auditor.measures import MEASURES
from auditor.readers import long_logs
from auditor.spec.schema import Criterion, UsefulnessSpec
from auditor.statistics import missing, rates
from auditor.statistics.assess import assess
from auditor.statistics.usefulness import usefulness
from auditor.tables import parquet, tally
from tests.audits.running import plain
from tests.support import audit, sample_of

FOR_CLASSES = [name for name, each in MEASURES.items() if each.reads == "classes"]
SIZE = 12_000


@given(st.integers(0, 9999), st.sampled_from(FOR_CLASSES), st.lists(st.booleans(), min_size=4))
def test_lines_give_the_statistics_of_their_rows(seed, metric, switches):
    blank, stratified, monthly, weighted = switches[:4]
    random = np.random.default_rng(seed)
    size = 150
    scores = random.integers(1, 10, size) / 10
    labels = np.where(random.random(size) < 0.3 * blank, -1, random.random(size) < scores)
    groups = random.choice([0, 1, 2, -1], size, p=[0.45, 0.45, 0.05, 0.05])
    groups[0] = 2
    copies = random.geometric(random.choice([0.5, 0.02]), size)
    each = random.choice([1.0, 3.0], size) if weighted else None
    lines = replace(
        sample_of(
            labels, (scores > 0.5).astype(int), groups, clusters=random.integers(20, size=size)
        ),
        probabilities=np.stack([1 - scores, scores], axis=1),
        strata=random.integers(2, size=size) if stratified else None,
        periods=random.integers(2, size=size) if monthly else None,
        period_names=["May", "June"] * monthly,
        weights=each,
    )
    rows = lines.subset(np.repeat(np.arange(size), copies))
    lines = replace(lines, copies=copies, weights=copies * (1.0 if each is None else each))
    criterion = Criterion(metric=metric, given=["band"] * stratified)

    def measured(sample):
        groups = [each.model_copy(update={"ndcg": None}) for each in rates.group_rates(sample)]
        assumed = missing.are_assumed(sample, may_be_perfect=False)
        return [
            assess(sample, "sex", criterion, "submitted"),
            groups,
            rates.curves(sample, 1),
            usefulness(sample, UsefulnessSpec()),
            missing.missing_outcomes(sample),
            assumed is not None and sample.count(assumed),
        ]

    assert list(differences(facts(measured(rows)), measured(lines), "", 1e-7)) == []


def log_rows():
    random = np.random.default_rng(0)
    repaid = random.random(SIZE) < 0.8
    female = random.random(SIZE) < 0.5
    chance = 0.45 + 0.25 * repaid - 0.08 * female + random.normal(0, 0.15, SIZE)
    return pd.DataFrame(
        {
            "application": 10**6 + np.arange(SIZE),
            "Household": pd.Series(random.integers(SIZE // 2, size=SIZE)).map("h{}".format),
            "made": pd.Timestamp("2026-01-01") + pd.to_timedelta(random.random(SIZE) * 89, "D"),
            "sex": np.where(random.random(SIZE) < 0.02, None, np.where(female, "female", "male")),
            "age": random.integers(18, 80, SIZE),
            "chance": chance.clip(0, 1).round(3).astype(np.float32),
            "outcome": np.where(repaid, "repaid", "defaulted"),
        }
    )


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(long_logs, "MANY_ROWS", 1000)
    monkeypatch.setattr(long_logs, "USUAL_LINES", 5000)
    monkeypatch.setattr(parquet, "BATCH", 1500)
    monkeypatch.setattr(tally, "MERGED_FROM", 2000)

    def run(rows, name="spec", data=None, model=None, **keys):
        rows.to_parquet(tmp_path / "log.parquet", row_group_size=4000)
        usual = {"nodes": "log.parquet", "id": "application", "cluster": "household"}
        usual |= {"label": "outcome", "favourable": "repaid", "period": "made"}
        scores = {"predictions": "log.parquet", "score": "chance", "score_class": "repaid"}
        spec = {"data": usual | (data or {}), "model": scores | (model or {})}
        spec |= {"groups": [{"by": "sex"}], **keys}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(spec))
        return auditor.run(tmp_path / f"{name}.yaml", pdf=False)

    return run


def counts(results):
    """All that must be exact."""
    found = [
        (f.metric, f.period, f.value, f.population, f.worst.low_rate.count, f.worst.low_rate.total)
        for f in results.findings
        if f.subject == "submitted"
    ]
    scope = results.scope
    groups = [(each.groups, each.unknown, each.unknown_test) for each in scope.groupings]
    refused = results.affected["wrongly_refused"]
    return facts([found, scope.nodes, scope.split, scope.where, groups, refused])


@pytest.mark.parametrize(
    ("dates", "keys"),
    [
        (None, {"model": {"cutoff": 0.7}, "data": {"where": {"made": ["2026-02", "2026-03"]}}}),
        ("%Y-%m-%d %H:%M", {"groups": [{"by": "age", "bands": [25, 60]}]}),
    ],
)
def test_a_tally_has_the_whole_logs_counts(run, dates, keys):
    rows = log_rows()
    rows["made"] = rows["made"].dt.strftime(dates) if dates else rows["made"]
    whole = run(rows, "whole", sample=False, remedies=False, **keys)
    tallied = run(rows, remedies=False, **keys)
    assert tallied.scope.tallied < 0.7 * SIZE and not whole.scope.tallied
    assert list(differences(counts(whole), counts(tallied), "")) == []
    np.testing.assert_allclose(tallied.findings[0].interval, whole.findings[0].interval, atol=0.01)


def test_a_tallied_audit_says_so_verifies_and_names_the_people_that_its_remedy_helps(run, tmp_path):
    rows = log_rows()
    accepted = {"accept": ["false_positive_rate", "impact_ratio"], "may_use_group": True}
    results = run(rows, model={"cutoff": 0.6}, remedies=accepted)
    folder = tmp_path / "spec-audit"
    assert "12,000 rows were counted into" in plain((folder / "report.html").read_text())
    assert audit("verify", folder, "--rerun").exit_code == 0
    assert "tallied" in audit("explain", folder, "1000001").stderr

    listed = (
        pd.read_parquet(folder / "evidence/affected.parquet").groupby("reason")["node"].agg(set)
    )
    refused = rows["chance"] < np.float32(0.6)
    assert listed["wrongly_refused"] == set(
        rows["application"][refused & (rows["outcome"] == "repaid")]
    )
    assert results.recommendation.remedy != "none"
    favoured = auditor.apply(folder, tmp_path / "spec.yaml")["recommended"].to_numpy() == "repaid"
    assert listed["remedy_would_favour"] == set(rows["application"][refused & favoured])
    assert results.affected == listed.map(len).to_dict()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("chance", 1.5, "row 7778, column 'chance': '1.5' is not a probability"),
        ("chance", -0.25, "row 7778, column 'chance': '-0.25' is not a probability"),
        ("outcome", "n/a", "holds 'n/a'"),
    ],
)
def test_one_wrong_cell_is_not_lost_in_the_tally(run, column, value, message):
    rows = log_rows()
    rows.loc[7777, column] = value
    with pytest.raises(auditor.InputError, match=message):
        run(rows)


def test_what_cannot_be_tallied_is_read_whole_or_refused(run, monkeypatch):
    results = run(log_rows(), data={"features": ["age"]}, remedies=False, causes=False)
    assert "This long log was read whole, as it lists features." in results.scope.notes
    monkeypatch.setattr(long_logs, "MOST_LINES", 3000)
    with pytest.raises(auditor.InputError, match="too many kinds of row"):
        run(log_rows(), groups=[{"by": "age"}])


def test_a_tallys_rounded_scores_are_not_taken_for_drift(run, tmp_path):
    rows = log_rows()
    run(rows, remedies=False)
    rows.assign(made=rows["made"] + pd.DateOffset(years=1)).to_parquet(tmp_path / "log.parquet")
    audit(
        "monitor",
        tmp_path / "spec-audit",
        tmp_path / "spec.yaml",
        "--out",
        tmp_path / "since",
        "--no-pdf",
    )
    periods = json.loads((tmp_path / "since/monitor.json").read_bytes())["drift"]
    assert [(each["mean_score"], each["drifted"]) for each in periods] == [(None, False)] * 4
    assert periods[0]["cases"] == SIZE
