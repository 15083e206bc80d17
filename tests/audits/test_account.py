"""Whatever is dropped, blanked or pooled, everybody is accounted for and no doubt passes."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from auditor.commands.run import Options, run
from auditor.spec.loader import load
from benchmarks import hidden_lists
from benchmarks.hidden_logs import log_of, people

SHARES = st.sampled_from([0, 0, 0.03, 0.4])
METRICS = ["equal_opportunity", "impact_ratio", "precision", "calibration", "accuracy_gap"]
SIZE = 1200


def findings_of(inputs):
    with tempfile.TemporaryDirectory() as folder:
        return run(load(inputs.write(Path(folder))), None, Options()).findings


def assert_sound(finding):
    population = finding.population
    assert population.total == population.counted + sum(population.left_out.values())
    assert all(population.left_out.values())
    assert not (finding.doubts and finding.verdict == "within")


@given(
    st.integers(0, 9999),
    st.lists(SHARES, min_size=5, max_size=5),
    st.sampled_from(METRICS),
    st.lists(st.booleans(), min_size=4, max_size=4),
)
def test_a_logs_account_adds_up_to_its_rows(seed, shares, metric, switches):
    targeted, pooled, like_for_like, monthly = switches
    random = np.random.default_rng(seed)
    rows = people(random, SIZE, random.choice([0, 1])).assign(part="test")
    rows["group"] = rows["group"].mask(random.random(SIZE) < random.choice([0.005, 0.2]), "C")
    rows["band"] = random.choice(["low", "high", "rare"], SIZE, p=[0.5, 0.495, 0.005])
    rows["month"] = random.choice(["2025-01", "2025-02"], SIZE)
    exposed = (rows["score"] < 0.5) | (not targeted)
    columns = (["group"], ["outcome"], ["band"], ["part"], ["score", "outcome"])
    for names, share in zip(columns, shares, strict=True):
        rows.loc[exposed & (random.random(SIZE) < share), names] = None
    criteria = [{"metric": metric, "tolerance": 0.5, "given": ["band"] * like_for_like}]
    inputs = log_of(rows, criteria, split="part", period="month" if monthly else None)
    inputs = inputs.stating(groups=[{"by": "group", "protected": ["B"] * pooled}], remedies=False)
    findings = findings_of(inputs)
    for finding in findings:
        assert_sound(finding)
        own = rows if finding.period is None else rows[rows["month"] == finding.period]
        assert finding.population.total == len(own)
    needed = ["group", "part", "score", *["outcome"] * (metric != "impact_ratio")]
    population = findings[0].population
    by_design = sum(population.left_out.get(reason, 0) for reason in ("small_group", "unmatched"))
    assert population.counted + by_design == len(rows.dropna(subset=needed))


@given(st.integers(0, 9999), st.lists(SHARES, min_size=3, max_size=3), st.booleans())
def test_a_recommenders_account_adds_up_to_its_users(seed, shares, pooled):
    random = np.random.default_rng(seed)
    unknown, untested, unlisted = random.random((3, 300)) < np.array(shares)[:, None]
    groups = np.where(unknown, "", random.choice(["A", "B", "C"], 300, p=[0.6, 0.36, 0.04]))
    criteria = [{"metric": name, "tolerance": 0.3} for name in ("ndcg_ratio", "exposure_ratio")]
    inputs = hidden_lists.service(random, groups, 0.6, criteria, ~untested)
    lists = inputs.tables["lists"]
    inputs.tables["lists"] = lists[~unlisted[lists["user"]]]
    inputs.spec["groups"][0]["protected"] = ["B"] * pooled
    findings = findings_of(inputs)
    for finding in findings:
        assert_sound(finding)
        assert finding.population.total == 300
    quality, exposure = (each.population for each in findings[:2])
    assert quality.counted + quality.left_out.get("small_group", 0) == (~unknown & ~untested).sum()
    assert exposure.counted == (~unlisted).sum()
