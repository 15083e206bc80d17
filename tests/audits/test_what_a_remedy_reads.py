"""`apply` and `monitor` check just what a remedy reads, on a log as on a graph."""

import json

import numpy as np
import pytest
from scipy.special import expit

import auditor
from auditor.errors import InputError
from tests.support import audit
from tests.tasks.logs import log, log_spec, quotes

pytestmark = pytest.mark.xdist_group("reads")
FEATURES = {"features": ["income", "debts"]}


def applicants(seed=0, size=4000):
    """The scores are poorer for women and the young, and income tells what they miss."""
    random = np.random.default_rng(seed)
    rows = log(size, bias=1.2, seed=seed)
    rows["age"] = random.integers(18, 80, size)
    rows["score"] = expit(np.log(rows["score"] / (1 - rows["score"])) - (rows["age"] < 30))
    rows["income"] = (random.normal(40_000, 6000, size) + 9000 * (rows["outcome"] == "repaid")) // 1
    rows["debts"] = random.normal(5000, 900, size).round()
    return rows.assign(month="2026-03")


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    groupings = {
        "sex": {"by": "sex", "protected": "female"},
        "age": {"by": "age", "bands": [30, 60]},
        "both": {"by": ["sex", "age"], "bands": {"age": [30]}},
    }
    for name, group in groupings.items():
        keys = {"groups": [group], "remedies": {"may_use_group": True}}
        auditor.run(log_spec(folder, applicants(), FEATURES, name=name, **keys), pdf=False)
    return folder


@pytest.fixture
def apply(audits, tmp_path):
    def applied(rows, name, remedy, data=FEATURES):
        return auditor.apply(
            audits / f"{name}-audit", log_spec(tmp_path, rows, data), remedy=remedy
        )

    return applied


@pytest.mark.parametrize("factor", [1e-3, 100, np.nan])
def test_a_rescoring_refuses_incomes_in_another_unit_and_a_cut_off_does_not_care(apply, factor):
    rows = applicants(1)
    changed = rows.assign(income=rows["income"] * factor)
    with pytest.raises(InputError, match="column 'income'"):
        apply(changed, "sex", "rescoring")
    assert apply(changed, "sex", "cutoff").equals(apply(rows, "sex", "cutoff"))


def test_the_features_are_the_audits_and_are_needed_only_where_they_are_read(apply):
    rows = applicants(1)
    assert apply(rows, "sex", "rescoring", {}).equals(apply(rows, "sex", "rescoring"))
    without = rows.drop(columns="income")
    assert apply(without, "sex", "group_cutoffs").equals(apply(rows, "sex", "group_cutoffs"))
    with pytest.raises(InputError, match="no column 'income'"):
        apply(without, "sex", "rescoring", {})


def in_months(rows):
    return rows.assign(age=12 * rows["age"])


def some_as_f(rows):
    return rows.assign(sex=rows["sex"].mask((rows["sex"] == "female") & (rows["id"] < 600), "F"))


@pytest.mark.parametrize(
    ("name", "change", "told"),
    [
        ("age", in_months, "column 'age' runs from 216"),
        ("both", in_months, "column 'age' runs from 216"),
        ("sex", some_as_f, "never saw, such as 'F'"),
        ("both", some_as_f, "never saw, such as 'F'"),
    ],
)
def test_nobody_gets_another_groups_cut_off(audits, apply, tmp_path, name, change, told):
    rows = change(applicants(1))
    with pytest.raises(InputError, match=told):
        apply(rows, name, "group_cutoffs")
    assert len(apply(rows, name, "cutoff")) == len(rows)
    spec = log_spec(tmp_path, rows, {"period": "month"})
    outcome = audit("monitor", audits / f"{name}-audit", spec, "--out", tmp_path / "out")
    assert outcome.exit_code == 2 and told in outcome.stderr


def test_one_new_value_is_an_unknown_group_and_keeps_its_decision(apply):
    rows = applicants(1)
    rows.loc[5, "sex"] = "X"
    with pytest.warns(UserWarning, match="'X' in row 7"):
        decided = apply(rows, "sex", "group_cutoffs").loc[5]
    assert decided["group"] == "" and decided["recommended"] == decided["submitted"]


@pytest.mark.parametrize("remedy", ["cutoff", "rescoring"])
@pytest.mark.parametrize("decided", [False, True])
def test_a_blank_score_is_named_by_its_row_and_the_rest_are_decided(apply, remedy, decided):
    rows = applicants(1)
    if decided:
        rows["prediction"] = np.where(rows["score"] > 0.5, "repaid", "defaulted")
    expected = apply(rows, "sex", remedy)["recommended"]
    rows.loc[40, "score"] = np.nan
    with pytest.warns(UserWarning, match="row 42, has no score"):
        found = apply(rows, "sex", remedy)["recommended"]
    assert found[40] == "" and found.drop(40).equals(expected.drop(40))


def test_the_monitor_checks_the_features_that_an_adopted_rescoring_reads(audits, tmp_path):
    rows = applicants(1)
    spec = log_spec(tmp_path, rows.assign(income=rows["income"] / 1000), {"period": "month"})
    command = ["monitor", audits / "sex-audit", spec, "--no-pdf", "--out", tmp_path / "out"]
    outcome = audit(*command, "--remedy", "rescoring")
    assert outcome.exit_code == 2 and "column 'income'" in outcome.stderr
    assert audit(*command).exit_code == 3  # the gap is still there
    assert "GiB" in audit(*command, "--max-memory", "0.5").stderr


def test_a_tallied_audit_knows_the_range_of_a_banded_column(tmp_path, monkeypatch):
    rows = applicants()
    rows.to_parquet(tmp_path / "log.parquet")
    model = {"predictions": "log.parquet", "score": "score", "score_class": "repaid"}
    keys = {"groups": [{"by": "age", "bands": [30]}], "remedies": {"may_use_group": True}}
    monkeypatch.setattr("auditor.readers.long_logs.MANY_ROWS", 1000)
    spec = log_spec(tmp_path, rows, {"nodes": "log.parquet"}, model, "long", **keys)
    assert auditor.run(spec, pdf=False).scope.tallied
    arguments = {"folder": tmp_path / "long-audit", "remedy": "group_cutoffs"}
    assert len(auditor.apply(spec=log_spec(tmp_path, rows), **arguments)) == len(rows)
    with pytest.raises(InputError, match="column 'age'"):
        auditor.apply(spec=log_spec(tmp_path, in_months(rows)), **arguments)


def test_the_memory_for_amounts_grows_with_the_factors_that_are_allowed_for(tmp_path):
    rows = quotes(100_000)
    data, model = {"label": "cost", "favourable": "lower"}, {"output": "amount", "score": "price"}
    criteria = [{"metric": "mean_gap", "tolerance": 10, "given": ["risk", "region"]}]
    spec = log_spec(tmp_path, rows, data, model, criteria=criteria)
    outcome = audit("run", spec, "--max-memory", "1.15")
    assert outcome.exit_code == 2 and "needs about 1.4 GiB" in outcome.stderr


@pytest.mark.parametrize(
    "key", [{"reference": "tiny"}, {"protected": "tiny"}, {"protected": ["aa", "bb"]}]
)
def test_a_rare_group_that_a_log_lacks_does_not_stop_the_monitor(tmp_path, key):
    def with_race(rows):
        return rows.assign(race=np.where(rows["id"] % 2, "aa", "bb"))

    rows = with_race(applicants(size=1500))
    rows.loc[:2, "race"] = "tiny"
    groups = [{"by": "sex"}, {"by": "race", **key}]
    auditor.run(log_spec(tmp_path, rows, name="first", groups=groups, remedies=False), pdf=False)
    spec = log_spec(tmp_path, with_race(applicants(1)), {"period": "month"})
    outcome = audit(
        "monitor", tmp_path / "first-audit", spec, "--no-pdf", "--out", tmp_path / "out"
    )
    assert outcome.exit_code == 3 and "by sex" in outcome.stdout, outcome.output


def test_a_handful_of_people_get_no_cut_off_of_their_own(tmp_path):
    rows = applicants()
    rows.loc[:5, ["sex", "score", "outcome"]] = ["other", 0.45, "repaid"]
    auditor.run(log_spec(tmp_path, rows, remedies={"may_use_group": True}), pdf=False)
    saved = json.loads((tmp_path / "log-audit/remedy/group_cutoffs.json").read_bytes())["cutoffs"]
    assert saved["other"] == 0.5 > saved["female"]
