"""The monitor reads a log as the audit read its data, and follows the same parts."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.commands.monitor import monitor
from auditor.spec.loader import load
from benchmarks.hidden_logs import OPPORTUNITY, RATIO, approving, log_of, people

SIZE = 6000
JOBS = list("abcdefghij")


def rows_of(seed, months, size=SIZE, penalty=0.0):
    random = np.random.default_rng(seed)
    return people(random, size, penalty).assign(
        id=seed * 10**6 + np.arange(size),
        month=random.choice(months, size),
        job=random.choice(JOBS, size),
        product="loan",
        weight=2.0,
        made=lambda rows: np.where(rows["score"] >= 0.5, "good", "bad"),
    )


def later(seed=1, **options):
    return rows_of(seed, ["2026-01", "2026-02", "2026-03"], **options)


def decided(rows, rate):
    rows = approving(np.random.default_rng(9), rows, np.asarray(rate))
    return rows.assign(made=np.where(rows["score"] >= 0.5, "good", "bad"))


def audit_of(folder, inputs, remedies=False):
    auditor.run(inputs.stating(remedies=remedies).write(folder), pdf=False)
    return folder / "spec-audit"


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    """One audited row is mistyped as five months later."""
    rows = rows_of(0, ["2025-10", "2025-11", "2025-12"])
    rows.loc[0, "month"] = "2026-05"
    criteria = [RATIO[0] | {"given": ["job"]}, *OPPORTUNITY]
    inputs = log_of(rows, criteria, period="month", where={"product": "loan"}, row_weight="weight")
    inputs = inputs.stating(model={"decision": "made", "cutoff": 0.5})
    return audit_of(tmp_path_factory.mktemp("signed"), inputs)


@pytest.fixture
def watch(signed, tmp_path):
    def monitored(rows, audit=signed, remedy=None, **keys):
        spec = log_of(rows, RATIO, period="month").stating(**keys).write(tmp_path)
        return monitor(audit, load(spec), remedy, tmp_path / "out", pdf=False).monitoring

    return monitored


def test_good_months_raise_nothing_and_a_mistyped_row_covers_none(watch):
    found = watch(pd.concat([later(), rows_of(2, ["2026-05"], 500)]))
    assert (found.alarms, found.earlier, found.rows) == ([], [], SIZE + 500)


def test_a_gap_is_seen_through_outcomes_that_are_blank_at_random(watch):
    rows = later(penalty=1.6)
    found = watch(rows.assign(outcome=rows["outcome"].mask(rows["id"] % 8 == 0)))
    assert found.watched[1].raised and not found.watched[1].waiting


def test_one_job_of_ten_raises_an_alarm(watch):
    rows = later(size=12_000)
    found = watch(decided(rows, np.where((rows["job"] == "c") & (rows["group"] == "B"), 0.23, 0.6)))
    assert found.alarms == ["gap"] and found.watched[0].finding.stratum == "c"


def test_a_pair_that_protected_pools_raises_an_alarm(watch, tmp_path_factory):
    def three(rows):
        return rows.assign(group=np.array(list("ABC"))[rows["id"] % 3])

    inputs = log_of(three(rows_of(0, ["2025-12"], 1500)), RATIO)
    inputs = inputs.stating(groups=[{"by": "group", "protected": "A"}])
    rows = three(later())
    rows = decided(rows, rows["group"].map({"A": 0.6, "B": 0.44, "C": 0.77}))
    found = watch(rows, audit_of(tmp_path_factory.mktemp("pooled"), inputs))
    assert found.alarms == ["gap"] and found.watched[0].finding.unpooled


def test_rows_with_no_period_are_watched_too(watch):
    undated = later(2, size=3000, penalty=3).assign(month="")
    assert watch(pd.concat([later(), undated])).alarms == ["gap"]


def test_the_audits_reading_holds_where_the_log_is_silent(watch):
    rows = later()
    is_b = rows["group"] == "B"
    unfair = decided(rows, np.where(is_b, 0.3, 0.6))
    cards = later(2, size=30_000).assign(product="card")
    assert watch(pd.concat([unfair, cards])).rows == SIZE
    assert "gap" in watch(rows.assign(made=unfair["made"])).alarms
    assert "gap" in watch(rows.assign(weight=np.where(is_b & (rows["score"] < 0.5), 8, 1))).alarms


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("data", "where", {"job": "a"}),
        ("data", "row_weight", "id"),
        ("model", "cutoff", 0.2),
        ("model", "decision", "outcome"),
        ("model", "by_score_alone", True),
    ],
)
def test_another_reading_is_refused(watch, section, key, value):
    with pytest.raises(auditor.InputError, match=f"{section}.{key} is .* in audit"):
        watch(later(size=100), **{section: {key: value}})


@pytest.mark.parametrize("kind", ["one_answer", "no_skill"])
def test_a_model_that_stops_working_raises_an_alarm(watch, kind):
    rows = later()
    month = rows["month"] == "2026-02"
    shuffled = np.random.default_rng(0).permutation(rows["score"][month])
    rows.loc[month, "score"] = 0.1 if kind == "one_answer" else shuffled
    found = watch(rows.assign(made=np.where(rows["score"] >= 0.5, "good", "bad")))
    assert found.alarms == ["model"]
    assert [(each.kind, each.period) for each in found.breakdowns] == [(kind, "2026-02")]


@pytest.mark.parametrize("known", [[], ["bad"]])
def test_what_needs_no_outcome_is_checked_before_they_are_in(watch, known):
    rows = later(penalty=2)
    found = watch(rows.assign(outcome=rows["outcome"].where(rows["outcome"].isin(known))))
    assert found.watched[0].raised and not found.watched[1].running


def test_a_month_that_is_there_twice_or_a_log_that_is_older_is_refused(watch):
    rows = later(size=600)
    with pytest.raises(auditor.InputError, match="every row of 2026-02 twice"):
        watch(pd.concat([rows, rows[rows["month"] == "2026-02"]]))
    with pytest.raises(auditor.InputError, match=r"ends in 2024-06, which the audit .* came after"):
        watch(rows_of(1, ["2024-05", "2024-06"], 600))


def test_months_with_no_year_are_covered_only_if_they_hold_the_audited_rows(
    watch, tmp_path_factory
):
    first = rows_of(0, [1, 2, 3], 1500)
    audit = audit_of(tmp_path_factory.mktemp("numbered"), log_of(first, RATIO, period="month"))
    assert watch(pd.concat([first, rows_of(1, [4], 500)]), audit).earlier == ["1", "2", "3"]
    with pytest.raises(auditor.InputError, match="different years"):
        watch(rows_of(1, [11, 12, 1], 1500), audit)


def test_one_blank_score_does_not_silence_the_remedys_alarm(watch, tmp_path_factory):
    remedies = {"try": ["group_cutoffs"], "may_use_group": True}
    inputs = log_of(rows_of(0, ["2025-12"], penalty=1.2), OPPORTUNITY)
    audit = audit_of(tmp_path_factory.mktemp("remedied"), inputs, remedies)
    rows = later(penalty=1.2)
    rows.loc[0, "score"] = np.nan
    found = watch(rows, audit, "group_cutoffs", model={"decision": "made"})
    assert "remedy" in found.alarms and found.adoption.rows == SIZE - 1


def test_amounts_in_another_unit_are_refused(watch, tmp_path_factory):
    def priced(rows):
        return rows.assign(score=200 + 900 * rows["score"], outcome=rows["id"] % 7 * 100)

    model = {"output": "amount", "score_class": None}
    inputs = log_of(priced(rows_of(0, ["2025-12"], 600)), [{"metric": "standardised_gap"}])
    inputs = inputs.stating(model=model, data={"favourable": "lower"})
    rows = priced(later(size=900))
    rows.loc[rows["month"] == "2026-03", "score"] /= 12
    with pytest.raises(auditor.InputError, match=r"in 2026-03 .* monthly for yearly"):
        watch(rows, audit_of(tmp_path_factory.mktemp("priced"), inputs), model=model)


def test_a_few_rows_of_a_new_group_are_taken_as_unknown(watch):
    rows = later(size=900)
    rows.loc[:2, "group"] = "Z"
    with pytest.warns(UserWarning, match="taken as unknown"):
        found = watch(rows)
    assert found.watched[1].finding.population.left_out == {"unknown_group": 3}


def test_a_month_with_no_answers_or_one_for_a_whole_group_raises_model(watch):
    rows = later()
    rows.loc[rows["month"] == "2026-02", ["score", "made"]] = np.nan
    is_refused = (rows["month"] == "2026-03") & (rows["group"] == "B")
    rows.loc[is_refused, ["score", "made", "outcome"]] = [0.1, "bad", ""]
    found = [(each.kind, each.period, each.group) for each in watch(rows).breakdowns]
    assert found == [("no_answer", "2026-02", None), ("one_answer", "2026-03", "B")]


def test_a_gap_that_unlogged_rows_could_have_made_is_told_as_such(watch):
    rows = later()
    rows.loc[(rows["group"] == "B") & (rows["score"] < 0.45), ["score", "made"]] = np.nan
    first = watch(rows).watched[0]
    assert first.raised and first.may_be_left_out
    assert not watch(later(penalty=1.6)).watched[0].may_be_left_out


def test_thin_months_with_a_rare_outcome_raise_no_model_alarm(watch, tmp_path):
    def rare(seed, months, size):
        rows = rows_of(seed, months, size)
        random = np.random.default_rng(seed)
        scores = 1 / (1 + np.exp(4 - 2 * random.normal(size=size)))
        return rows.assign(
            score=scores.round(6), outcome=np.where(random.random(size) < scores, "good", "bad")
        ).drop(columns="made")

    (tmp_path / "audit").mkdir()
    audit = audit_of(tmp_path / "audit", log_of(rare(0, ["2025-12"], 20_000), OPPORTUNITY))
    months = [f"{year}-{month:02}" for year in (2026, 2027, 2028) for month in range(1, 13)]
    assert not watch(rare(1, months, 2000), audit).breakdowns


def test_a_wide_gap_is_seen_though_some_of_the_refused_lack_an_outcome(watch):
    rows = later(penalty=2.5)
    lacking = (rows["score"] < 0.5) & (rows["id"] % 10 == 0)
    assert watch(rows.assign(outcome=rows["outcome"].mask(lacking))).watched[1].raised


def test_a_gap_that_rows_with_no_period_hide_is_not_said_to_be_ruled_out(watch, tmp_path):
    rows = later()
    harmed = (rows["group"] == "B") & (rows["id"] % 2 == 0)
    rows.loc[harmed, ["score", "made", "month"]] = [0.1, "bad", ""]
    watch(rows)
    assert "Audit the log itself" in (tmp_path / "out/monitor.md").read_text()
