"""One population gets one opinion, as classes, amounts, estimated groups, a tally or lists.

Each person has a chance of being served well: approved, given 100, or shown what they go on to
choose. The criterion allows a group's mean to be a fifth below the usual one.
"""

import numpy as np
import pandas as pd
import pytest
import yaml

from auditor.commands.run import Options, run
from auditor.report.documents.html import summary_markdown
from auditor.results.doubts import Doubt
from auditor.spec.loader import load
from auditor.statistics import doubts
from benchmarks import hidden_lists
from benchmarks.hidden_logs import approving, log_of

SIZE = 9000
USUAL = 0.6
MONTHS = ["2025-01", "2025-02", "2025-03", "2025-04"]


def everybody(random, shares=(0.6, 0.4)):
    groups = random.choice(list("ABC")[: len(shares)], SIZE, p=shares)
    return pd.DataFrame({"id": np.arange(SIZE), "group": groups, "chance": USUAL})


def harming(people, where, chance):
    """Gives that chance to those of group B who are flagged."""
    return people.assign(chance=np.where(where & (people["group"] == "B"), chance, USUAL))


def fair(random):
    return everybody(random)


def plain_breach(random):
    return harming(everybody(random), True, 0.4)


def undated_rows(random):
    months = random.choice([*MONTHS[:2], ""], SIZE, p=[0.45, 0.45, 0.1])
    return harming(everybody(random).assign(month=months), months == "", 0.13)


def one_period(random):
    months = random.choice(MONTHS, SIZE)
    return harming(everybody(random).assign(month=months), months == MONTHS[2], 0.3)


def one_stratum(random):
    bands = random.choice(list("abcdef"), SIZE)
    return harming(everybody(random).assign(band=bands), bands == "c", 0.2)


def pooled_values(random):
    people = everybody(random, (0.4, 0.3, 0.3))
    people["chance"] = people["group"].map({"A": USUAL, "B": 0.4, "C": 0.8})
    people.attrs["protected"] = "A"
    return people


def blank_group(random):
    failed = random.random(SIZE) < 0.3
    people = harming(everybody(random), failed, 0.01)
    return people.assign(group=people["group"].where(people["chance"] == USUAL, ""))


def blank_output(random):
    people = everybody(random)
    return people.assign(hidden=(people["group"] == "B") & (random.random(SIZE) < 0.3))


def small_group(random):
    people = everybody(random)
    people.loc[:24, ["group", "chance"]] = ["C", 0.05]
    return people


def factor_is_proxy(random):
    people = everybody(random)
    east = (people["group"] == "B") ^ (random.random(SIZE) < 0.1)
    return people.assign(band=np.where(east, "east", "west"), chance=0.85 - 0.35 * east)


def period_of_one_group(random):
    people = everybody(random).assign(month=np.where(np.arange(SIZE) < 200, *MONTHS[:2]))
    people.loc[:199, "group"] = "A"
    return people


def as_classes(random, people, **criterion):
    rows = approving(random, people, people["chance"].to_numpy())
    if "hidden" in rows:
        rows["score"] = rows["score"].mask(rows["hidden"])
    criterion = {"metric": "impact_ratio", "given": ["band"] * ("band" in rows)} | criterion
    inputs = log_of(rows, [criterion], **({"period": "month"} if "month" in rows else {}))
    return inputs.stating(groups=[{"by": "group", **people.attrs}], remedies=False)


def as_amounts(random, people):
    inputs = as_classes(random, people, metric="mean_gap", tolerance=100 * USUAL / 5)
    rows = inputs.tables["log"]
    rows["amount"] = (100.0 * (rows["score"] >= 0.5)).mask(rows["score"].isna())
    rows["outcome"] = rows["amount"] + random.normal(0, 30, SIZE)
    inputs.spec["model"] = {"predictions": "log.csv", "output": "amount", "score": "amount"}
    return inputs.stating(data={"favourable": "higher"})


def as_estimated_groups(random, people):
    """The chances are all 0 or 1, so they say no less than the groups do."""
    inputs = as_classes(random, people)
    rows = inputs.tables["log"]
    groups = rows.pop("group")
    names = sorted(set(groups) - {""})
    for name in names:
        rows[name] = (1.0 * (groups == name)).mask(groups == "")
    stated = {"by": "group", "probabilities": {name: name for name in names}, **people.attrs}
    return inputs.stating(groups=[stated])


def as_lists(random, people):
    tested = ~people["hidden"].to_numpy() if "hidden" in people else True
    inputs = hidden_lists.service(
        random, people["group"], people["chance"], hidden_lists.QUALITY, tested
    )
    return inputs.stating(groups=[{"by": "group", **people.attrs}])


def as_tally(random, people):
    inputs = as_classes(random, people)
    inputs.tables["log"]["score"] = np.floor(100 * inputs.tables["log"]["score"]) / 100
    return inputs


def in_parquet(spec):
    stated = yaml.safe_load(spec.read_text(encoding="utf-8").replace("log.csv", "log.parquet"))
    pd.read_csv(spec.with_name("log.csv")).to_parquet(spec.with_name("log.parquet"))
    spec.write_text(yaml.safe_dump(stated), encoding="utf-8")


LOGS = [as_classes, as_amounts, as_estimated_groups, as_tally]
ALL = [*LOGS, as_lists]  # a recommender has no periods and no factors
POOLING = [each for each in ALL if each is not as_estimated_groups]
CASES = [
    (fair, ALL, "approve", "within", []),
    (plain_breach, ALL, "refuse", "breach", []),
    (undated_rows, LOGS, "defer", "doubt", ["pooled_breach"]),
    (one_period, LOGS, "refuse", "breach", ["pooled_breach"]),
    (one_stratum, LOGS, "refuse", "breach", ["pooled_breach"]),
    (pooled_values, POOLING, "refuse", "breach", ["pooled_breach"]),
    (blank_group, ALL, "defer", "doubt", ["left_out"]),
    (blank_output, ALL, "defer", "doubt", ["left_out"]),
    (small_group, ALL, "defer", "doubt", ["small_group"]),
    (factor_is_proxy, LOGS, "defer", "doubt", ["given_stands_in"]),
    (period_of_one_group, LOGS, "defer", "doubt", ["not_compared"]),
]


@pytest.fixture
def audited(tmp_path, monkeypatch):
    def results_of(case, kind):
        random = np.random.default_rng(0)
        spec = kind(random, case(random)).write(tmp_path)
        if kind is as_tally:
            monkeypatch.setattr("auditor.readers.long_logs.MANY_ROWS", SIZE - 1)
            in_parquet(spec)
        results = run(load(spec), None, Options())
        assert bool(getattr(results.scope, "tallied", None)) == (kind is as_tally)
        return results

    return results_of


@pytest.mark.parametrize(
    ("case", "kind", "decision", "grounds", "kinds"),
    [
        pytest.param(case, kind, *expected, id=f"{case.__name__}-{kind.__name__}")
        for case, applies_to, *expected in CASES
        for kind in applies_to
    ],
)
def test_every_kind_of_audit_gives_the_same_opinion(audited, case, kind, decision, grounds, kinds):
    results = audited(case, kind)
    assert (results.opinion.decision, results.opinion.grounds) == (decision, grounds)
    raised = [doubt.kind for doubt in results.findings[0].doubts]
    assert [each for each in raised if each != "estimated_groups"] == kinds


@pytest.mark.parametrize("kind", ALL)
def test_a_doubt_that_is_added_in_one_place_is_raised_and_told_for_every_task(
    audited, kind, monkeypatch
):
    def round_number(inquiry):
        if inquiry.rows.size % 1000 == 0:
            yield Doubt(kind="round_number", rows=inquiry.rows.size)

    monkeypatch.setattr(doubts, "ON_ANY_VALUE", (*doubts.ON_ANY_VALUE, round_number))
    results = audited(fair, kind)
    assert results.findings[0].doubts == [Doubt(kind="round_number", rows=SIZE)]
    assert results.opinion.decision == "defer"
    assert "because of the doubt “round number”" in summary_markdown(results)
