"""`audit monitor` on logs of the months after an audit."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from tests.support import audit, python
from tests.tasks.logs import ESTIMATED, log, log_spec, quotes, with_chances

PARITY = [{"metric": "statistical_parity", "tolerance": 0.1}]
PERIOD = {"period": "month"}


def months(biases, size=600):
    return pd.concat(
        log(size, bias, seed=at + 1).assign(
            month=f"2026-{at + 1:02}", id=np.arange(size) + at * size
        )
        for at, bias in enumerate(biases)
    )


def audited(folder, rows, **keys):
    outcome = audit("run", log_spec(folder, rows, name="year", **keys), "--no-pdf")
    assert outcome.exit_code == 0, outcome.output
    return folder / "year-audit"


def monitored(folder, spec, *options):
    outcome = audit("monitor", folder, spec, "--out", spec.parent / "out", "--no-pdf", *options)
    assert outcome.exit_code in (0, 3), outcome.output
    found = json.loads((spec.parent / "out/monitor.json").read_text())
    assert (outcome.exit_code == 3) == bool(found["alarms"])
    return found


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    criteria = [*PARITY, {"metric": "equal_opportunity"}]
    about = {"date": "2026-01-05", "expires": "2127-01-05"}
    return audited(tmp_path_factory.mktemp("signed"), log(), criteria=criteria, about=about)


def test_good_months_raise_no_alarm_and_are_not_called_within(signed, tmp_path):
    rows = months([0] * 4)
    found = monitored(signed, log_spec(tmp_path, rows, PERIOD))
    assert found["alarms"] == [] and len(found["periods"]) == 4
    gap = np.ptp((rows["score"] > 0.5).groupby(rows["sex"]).mean())
    assert found["watched"][0]["finding"]["value"] == pytest.approx(gap)
    assert "No alarm" in (tmp_path / "out/monitor.md").read_text()


def test_a_gap_is_dated_and_a_looser_tolerance_in_the_log_s_spec_is_ignored(signed, tmp_path):
    loose = [{"metric": "statistical_parity", "tolerance": 0.9}]
    spec = log_spec(tmp_path, months([0] * 5 + [1.8] * 3), PERIOD, criteria=loose)
    found = monitored(signed, spec)
    watched = found["watched"][0]
    assert (found["alarms"], watched["since"], watched["worse_off"]) == (
        ["gap"],
        "2026-06",
        "female",
    )
    assert "criteria" in found["ignored_keys"] and monitored(signed, spec) == found


def test_months_whose_outcomes_are_not_in_wait(signed, tmp_path):
    rows = months([0] * 4)
    rows.loc[rows["month"] > "2026-02", "outcome"] = ""
    parity, opportunity = monitored(signed, log_spec(tmp_path, rows, PERIOD))["watched"]
    assert (parity["waiting"], opportunity["waiting"]) == ([], ["2026-03", "2026-04"])


def test_outcomes_are_believed_where_a_remedy_knows_more_than_the_logged_score(tmp_path):
    keys = {"criteria": [{"metric": "equal_opportunity"}], "remedies": True}
    folder = audited(tmp_path, log(), **keys)
    rows = months([0] * 4, 1500)
    hint = np.where(rows["outcome"] == "repaid", 0.15, -0.15)
    hint += np.random.default_rng(0).normal(0, 0.15, len(rows))
    rows["decided"] = np.where(rows["score"] + hint > 0.5, "repaid", "defaulted")
    model = {"score": "score", "score_class": "repaid", "decision": "decided"}

    def waiting():
        spec = log_spec(tmp_path, rows, PERIOD, model)
        return monitored(folder, spec, "--remedy", "cutoff")["watched"][0]["waiting"]

    assert waiting() == []
    rows.loc[rows["decided"] == "defaulted", "outcome"] = "defaulted"
    assert len(waiting()) == 4


def test_an_expired_audit_is_an_alarm(signed, tmp_path):
    spec = log_spec(tmp_path, months([0]), PERIOD, about={"date": "2127-02-01"})
    assert monitored(signed, spec)["alarms"] == ["expired"]


def test_an_audit_that_was_changed_is_refused(signed, tmp_path):
    copy = shutil.copytree(signed, tmp_path / "copy")
    text = (copy / "results.json").read_text()
    (copy / "results.json").write_text(text.replace('"tolerance": 0.1', '"tolerance": 0.5'))
    outcome = audit(
        "monitor", copy, log_spec(tmp_path, months([0]), PERIOD), "--out", tmp_path / "o"
    )
    assert outcome.exit_code and "results.json" in outcome.stderr and not (tmp_path / "o").exists()


def test_the_page_is_one_and_torch_is_never_imported(signed, tmp_path):
    spec = log_spec(tmp_path, months([0] * 6 + [1.8] * 6, 300), PERIOD)
    outcome = python(
        "-X", "importtime", "-m", "auditor", "monitor", signed, spec, "--out", tmp_path / "out"
    )
    assert outcome.returncode == 3 and " torch\n" not in outcome.stderr
    assert len(PdfReader(tmp_path / "out/monitor.pdf").pages) == 1


def test_decisions_that_ignore_the_adopted_remedy_are_an_alarm(tmp_path):
    remedies = {"may_use_group": True, "try": ["group_cutoffs"]}
    folder = audited(tmp_path, log(8000, 0.9), criteria=PARITY, remedies=remedies)
    rows = months([0.9] * 12)
    spec = log_spec(tmp_path, rows, PERIOD)
    assert "remedy" in monitored(folder, spec, "--remedy", "group_cutoffs")["alarms"]
    applied = audit("apply", folder, spec, "--out", tmp_path / "d.csv", "--remedy", "group_cutoffs")
    assert applied.exit_code == 0, applied.output
    rows["made"] = pd.read_csv(tmp_path / "d.csv")["recommended"].to_numpy()
    model = {"score": "score", "score_class": "repaid", "decision": "made"}
    spec = log_spec(tmp_path, rows, PERIOD, model)
    assert monitored(folder, spec, "--remedy", "group_cutoffs")["alarms"] == []
    dropped = np.where(rows["score"] >= 0.5, "repaid", "defaulted")
    rows["made"] = np.where(rows["month"] == "2026-12", dropped, rows["made"])
    found = monitored(folder, log_spec(tmp_path, rows, PERIOD, model), "--remedy", "group_cutoffs")
    assert (found["alarms"], found["adoption"]["lapses"]) == (["remedy"], ["2026-12"])


@pytest.mark.parametrize(("overcharge", "alarms"), [(0, []), (50, ["gap"])])
def test_amounts_are_watched(tmp_path, overcharge, alarms):
    data = {"label": "cost", "favourable": "lower"}
    model = {"output": "amount", "score": "price"}
    criteria = [{"metric": "mean_gap", "tolerance": 15}]
    folder = audited(tmp_path, quotes(overcharge=0), data=data, model=model, criteria=criteria)
    spec = log_spec(tmp_path, quotes(2400, overcharge, seed=1), data | PERIOD, model)
    assert monitored(folder, spec)["alarms"] == alarms


@pytest.mark.parametrize(("bias", "alarms"), [(0, []), (3, ["gap"])])
def test_estimated_groups_are_watched(tmp_path, bias, alarms):
    folder = audited(tmp_path, with_chances(log()), criteria=PARITY, groups=ESTIMATED)
    spec = log_spec(tmp_path, with_chances(months([bias] * 4)), PERIOD)
    assert monitored(folder, spec)["alarms"] == alarms


def test_groups_that_the_audit_never_saw_are_refused_by_name(signed, tmp_path):
    rows = months([0, 2])
    rows["sex"] = rows["sex"].where(rows["month"] == "2026-01", rows["sex"].str[0].str.upper())
    outcome = audit("monitor", signed, log_spec(tmp_path, rows, PERIOD), "--out", tmp_path / "o")
    assert outcome.exit_code == 2 and "never saw" in outcome.stderr and "recode" in outcome.stderr


def test_scores_on_another_scale_are_refused(tmp_path):
    rows = log()
    rows["score"] = (1000 * rows["score"]).round()
    model = {"score": "score", "score_class": "repaid", "cutoff": 600}
    folder = audited(tmp_path, rows, criteria=PARITY, model=model)
    outcome = audit(
        "monitor", folder, log_spec(tmp_path, months([2]), PERIOD), "--out", tmp_path / "o"
    )
    assert outcome.exit_code == 2 and "another scale" in outcome.stderr


@pytest.mark.filterwarnings("ignore:.*is blank in 633")
def test_a_gap_that_blank_groups_could_hide_is_not_ruled_out(signed, tmp_path):
    rows = months([0] * 6)
    rows.loc[(rows["score"] < 0.5) & (rows["id"] % 2 == 0), "sex"] = ""
    assert monitored(signed, log_spec(tmp_path, rows, PERIOD))["alarms"] == []
    assert "could be hidden" in (tmp_path / "out/monitor.md").read_text()


@pytest.mark.parametrize("as_exported", [True, False])
def test_later_rows_are_renamed_and_recoded_as_the_audits_were(tmp_path, as_exported):
    def exported(rows):
        return rows.assign(sex=rows["sex"].str[0].str.upper()).rename(columns={"sex": "gndr"})

    names = {"rename": {"gndr": "sex"}, "recode": {"sex": {"F": "female", "M": "male"}}}
    folder = audited(tmp_path, exported(log()), data=names, criteria=PARITY)
    rows = months([0, 0])
    spec = log_spec(tmp_path, exported(rows) if as_exported else rows, PERIOD)
    gap = np.ptp((rows["score"] > 0.5).groupby(rows["sex"]).mean())
    assert monitored(folder, spec)["watched"][0]["finding"]["value"] == pytest.approx(gap)
    assert audit("apply", folder, spec, "--out", tmp_path / "rows.csv").exit_code == 0
