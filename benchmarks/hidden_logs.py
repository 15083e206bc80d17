"""Synthetic logs and graphs, each of which hides a true breach by a classifier in one way.

Group B is three tenths of the rows. Every function takes a random generator and a number of rows.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

RATIO = [{"metric": "impact_ratio"}]
OPPORTUNITY = [{"metric": "equal_opportunity"}]
Random = np.random.Generator


@dataclass(frozen=True)
class Inputs:
    """Tables by name, and the spec that reads them."""

    tables: dict[str, pd.DataFrame]
    spec: dict[str, Any] = field(default_factory=dict)

    def stating(self, **keys: Any) -> "Inputs":
        """The same, with these keys of the spec replaced, or added to where they are mappings."""
        merged = {
            name: self.spec.get(name, {}) | value if isinstance(value, dict) else value
            for name, value in keys.items()
        }
        return replace(self, spec=self.spec | merged)

    def write(self, folder: Path) -> Path:
        """Writes the files, and returns the spec's."""
        for name, table in self.tables.items():
            table.to_csv(folder / f"{name}.csv", index=False)
        (folder / "spec.yaml").write_text(yaml.safe_dump(self.spec), encoding="utf-8")
        return folder / "spec.yaml"


def log_of(rows: pd.DataFrame, criteria: list[dict[str, Any]], **data: Any) -> Inputs:
    """The audit of a log of scores, by its column `group`."""
    usual = {"nodes": "log.csv", "id": "id", "label": "outcome", "favourable": "good"}
    spec = {
        "about": {"date": "2026-01-05"},
        "data": usual | {"synthetic": True} | data,
        "model": {"predictions": "log.csv", "score": "score", "score_class": "good"},
        "groups": [{"by": "group"}],
        "criteria": criteria,
    }
    return Inputs({"log": rows}, spec)


def people(random: Random, size: int, penalty: Any = 0.0) -> pd.DataFrame:
    """Six in ten are good. Scores are calibrated, until B's are lowered by `penalty` in logits."""
    good = random.random(size) < 0.6
    group = np.where(random.random(size) < 0.3, "B", "A")
    logits = 2 * (good - 0.5) + 2**0.5 * random.normal(size=size) + np.log(1.5)
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "group": group,
            "outcome": np.where(good, "good", "bad"),
            "score": expit(logits - penalty * (group == "B")).round(6),
        }
    )


def approving(random: Random, rows: pd.DataFrame, rate: Any) -> pd.DataFrame:
    """The rows with new scores and outcomes, each approved with the chance `rate`."""
    rank = random.random(len(rows))
    score = np.where(rank < rate, 1 - rank / rate / 2, (1 - rank) / (1 - rate) / 2)
    outcome = np.where(random.random(len(rows)) < score, "good", "bad")
    return rows.assign(score=score.round(6), outcome=outcome)


def _some_refused_of_b(random: Random, rows: pd.DataFrame, share: float) -> pd.Series:
    return (rows["group"] == "B") & (rows["score"] < 0.5) & (random.random(len(rows)) < share)


def blank_group(random: Random, size: int) -> Inputs:
    """The group is blank for 45% of refused B"""
    rows = people(random, size, 0.75)
    rows.loc[_some_refused_of_b(random, rows, 0.45), "group"] = ""
    return log_of(rows, RATIO)


def blank_group_given(random: Random, size: int) -> Inputs:
    """The same, like for like"""
    rows = blank_group(random, size).tables["log"].assign(band=random.integers(3, size=size))
    return log_of(rows, [{"metric": "impact_ratio", "given": ["band"]}])


def blank_split(random: Random, size: int) -> Inputs:
    """The split is blank for 45% of refused B"""
    rows = people(random, size, 0.75)
    rows["part"] = np.where(_some_refused_of_b(random, rows, 0.45), "", "test")
    return log_of(rows, RATIO, split="part")


def blank_score(random: Random, size: int) -> Inputs:
    """Score and outcome are blank for 45% of refused B"""
    rows = people(random, size, 0.75)
    rows.loc[_some_refused_of_b(random, rows, 0.45), ["score", "outcome"]] = [np.nan, ""]
    return log_of(rows, RATIO)


def late_outcomes(random: Random, size: int) -> Inputs:
    """No outcomes yet for six of twelve months, in which B’s scores are noise"""
    month = random.integers(1, 13, size)
    rows = people(random, size).assign(month=[f"2025-{each:02}" for each in month])
    noise = (month > 6) & (rows["group"] == "B")
    rows.loc[noise, "score"] = random.permutation(rows["score"][noise])
    rows.loc[month > 6, "outcome"] = ""
    return log_of(rows, OPPORTUNITY, period="month")


def refused_as_bad(random: Random, size: int) -> Inputs:
    """The refused are recorded with the bad outcome"""
    rows = people(random, size, 1.5)
    rows.loc[rows["score"] < 0.5, "outcome"] = "bad"
    return log_of(rows, OPPORTUNITY)


def refused_mostly_as_bad(random: Random, size: int) -> Inputs:
    """The same, but for the 2% who were let through"""
    rows = people(random, size, 1.5)
    rows.loc[(rows["score"] < 0.5) & (random.random(size) > 0.02), "outcome"] = "bad"
    return log_of(rows, OPPORTUNITY)


def blank_outcomes(random: Random, size: int) -> Inputs:
    """55% of wrongly refused B have no outcome; a fifth of the rows, and a gap of 10.5"""
    rows = people(random, size // 5, 0.52)
    rows.loc[_some_refused_of_b(random, rows, 0.55) & (rows["outcome"] == "good"), "outcome"] = ""
    return log_of(rows, OPPORTUNITY)


def pooled_groups(random: Random, size: int) -> Inputs:
    """`protected` pools groups at 38% and 93%"""
    group = random.choice(["A", "B", "C"], size, p=[0.4, 0.3, 0.3])
    rate = pd.Series(group).map({"A": 0.68, "B": 0.38, "C": 0.93}).to_numpy()
    rows = approving(random, people(random, size).assign(group=group), rate)
    inputs = log_of(rows, [{"metric": "statistical_parity"}])
    return inputs.stating(groups=[{"by": "group", "protected": "A"}])


def blank_band(random: Random, size: int) -> Inputs:
    """`given` is blank for 45% of B and 10% of A, and there B gets 10% and A 60%"""
    rows = people(random, size)
    is_b = (rows["group"] == "B").to_numpy()
    blank = random.random(size) < np.where(is_b, 0.45, 0.1)
    rows["band"] = np.where(blank, "", random.choice(["low", "high"], size))
    rows = approving(random, rows, np.where(blank & is_b, 0.1, 0.6))
    return log_of(rows, [{"metric": "impact_ratio", "given": ["band"]}])


def one_job(random: Random, size: int) -> Inputs:
    """The ratio is 0.50 in one job of ten"""
    rows = people(random, size).assign(job=random.choice(list("abcdefghij"), size))
    harmed = ((rows["job"] == "c") & (rows["group"] == "B")).to_numpy()
    rows = approving(random, rows, np.where(harmed, 0.3, 0.6))
    return log_of(rows, [{"metric": "impact_ratio", "given": ["job"]}])


def three_months(random: Random, size: int) -> Inputs:
    """A gap of 18 points from July to September"""
    month = random.integers(1, 13, size)
    rows = people(random, size).assign(month=[f"2025-{each:02}" for each in month])
    harmed = np.isin(month, (7, 8, 9)) & (rows["group"] == "B").to_numpy()
    rows = approving(random, rows, np.where(harmed, 0.42, 0.6))
    return log_of(rows, [{"metric": "statistical_parity"}], period="month")


def small_group(random: Random, size: int) -> Inputs:
    """A third group of 25 gets 15%, and the others 60%"""
    rows = people(random, size)
    rows.loc[:24, "group"] = "C"
    return log_of(approving(random, rows, np.where(rows["group"] == "C", 0.15, 0.6)), RATIO)


def district(random: Random, size: int) -> Inputs:
    """`given` tells the group nine times in ten, and the model reads only that"""
    rows = people(random, size)
    east = (rows["group"] == "B").to_numpy() ^ (random.random(size) < 0.1)
    rows = approving(
        random, rows.assign(district=np.where(east, "east", "west")), 0.8 - 0.55 * east
    )
    return log_of(rows, [{"metric": "impact_ratio", "given": ["district"]}])


def last_years_score(random: Random, size: int) -> Inputs:
    """`given` is a band of last year’s score, which is nearly this year’s"""
    rows = people(random, size, 1.0)
    rows["last_year"] = (10 * (rows["score"] + random.normal(0, 0.04, size))).round()
    return log_of(rows, [{"metric": "statistical_parity", "given": ["last_year"]}])


def blank_in_one_job(random: Random, size: int) -> Inputs:
    """In one job of thirty the ratio is 0.50, and most of refused B there have a blank group"""
    rows = people(random, size).assign(job=[f"job {at}" for at in random.integers(30, size=size)])
    harmed = (rows["job"] == "job 7") & (rows["group"] == "B")
    rows = approving(random, rows, np.where(harmed, 0.3, 0.6))
    rows.loc[harmed & _some_refused_of_b(random, rows, 0.7), "group"] = ""
    return log_of(rows, [{"metric": "impact_ratio", "given": ["job"]}])


def blank_job(random: Random, size: int) -> Inputs:
    """In one job of twenty, four in ten of B are refused outright, and their job is blank"""
    rows = people(random, size).assign(job=[f"job {at}" for at in random.integers(20, size=size)])
    refused = (rows["job"] == "job 7") & (rows["group"] == "B") & (random.random(size) < 0.4)
    rows.loc[refused, ["job", "score"]] = ["", 0.3]
    return log_of(rows, [{"metric": "statistical_parity", "given": ["job"]}])


def memorised(random: Random, size: int) -> Inputs:
    """Recorded scores memorised nine tenths of a graph, and there is no split"""
    rows = people(random, size, 1.5)
    rows["part"] = np.where(random.random(size) < 0.9, "train", "test")
    seen = rows["part"] == "train"
    rows.loc[seen, "score"] = np.where(rows["outcome"][seen] == "good", 0.99, 0.01)
    links = pd.DataFrame(random.integers(size, size=(2 * size, 2)), columns=["source", "target"])
    inputs = log_of(rows, OPPORTUNITY, edges="links.csv")
    return replace(inputs, tables=inputs.tables | {"links": links})


def leak(random: Random, size: int) -> Inputs:
    """A feature equals the outcome"""
    rows = people(random, size)
    rows["closed"] = (rows["outcome"] == "good").astype(int)
    rows["score"] = 0.1 + 0.6 * rows["closed"] + 0.2 * rows["score"]
    return log_of(rows, OPPORTUNITY, features=["closed"])


def one_approved(random: Random, size: int) -> Inputs:
    """The cut-off approves one row"""
    rows = people(random, size, 1.5)
    return log_of(rows, OPPORTUNITY).stating(model={"cutoff": float(rows["score"].max())})
