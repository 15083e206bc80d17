"""How often `audit monitor` raises a false alarm, and how soon a true one, on synthetic logs."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

import auditor
from auditor.commands.monitor import monitor
from auditor.measures.classification import STATISTICAL_PARITY
from auditor.spec.loader import load
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.clusters import pooled_at_random
from auditor.statistics.intervals import ALPHA, Z
from auditor.statistics.sequential import first_crossing, series_of
from benchmarks.setup import arguments, compas_spec, publish

MONTHS, ROWS, TOLERANCE = 24, 300, 0.1
MONTHLY = (300, 1000, 3000, 10_000, 30_000)
WORLDS = {
    "A gap of 10 points, the tolerance: ever, in two years": ([0.1] * MONTHS, False),
    "The same, with households": ([0.1] * MONTHS, True),
    "20 points from the start: within five months": ([0.2] * 5, False),
    "None for a year, then 20 points: within eight more": ([0] * 12 + [0.2] * 8, False),
}


def months(
    gaps: list[float], households: bool, random: np.random.Generator, rows: int = ROWS
) -> list[ClassRows]:
    """Rates are even about a half. A household has four rows, in one group and in any months."""
    size = len(gaps) * rows
    family = random.permutation(size) // 4 if households else np.arange(size)
    groups = family % 2
    shared = 0.7 * households
    luck = np.sqrt(shared) * random.normal(size=size)[family] + np.sqrt(1 - shared) * random.normal(
        size=size
    )
    decisions = (luck < ndtri(0.5 + (groups - 0.5) * np.repeat(gaps, rows))).astype(int)
    clusters = pooled_at_random(family, 0)
    log = ClassRows(
        labels=np.full(size, -1),
        decisions=decisions,
        probabilities=None,
        groups=groups,
        clusters=clusters,
        names=["a", "b"],
        classes=["no", "yes"],
        favourable=1,
    )
    return [log.subset(np.arange(start, start + rows)) for start in range(0, size, rows)]


def alarms(periods: list[ClassRows]) -> list[bool]:
    """By the monitor, by each month's own interval, and by that of all the months so far."""
    every = series_of(periods, STATISTICAL_PARITY, TOLERANCE)
    alone = any((each.gaps - Z * np.sqrt(each.variances) > TOLERANCE).any() for each in every)
    so_far = [each.pooled(1) for each in every]
    pooled = any((gaps - Z * np.sqrt(variances) > TOLERANCE).any() for gaps, variances in so_far)
    return [first_crossing(every, TOLERANCE, ALPHA) is not None, alone, pooled]


def by_size(gap: float, seeds: range) -> list[str]:
    """Returns how often a gap just past the tolerance raises an alarm, as the log grows."""
    shares = [
        np.mean([alarms(months([gap] * 12, False, np.random.default_rng(s), n))[0] for s in seeds])
        for n in MONTHLY
    ]
    return [f"A gap of {100 * gap:.0f} points", *(f"{share:.1%}" for share in shares)]


def compas(folder: Path) -> list[list[str]]:
    """An audit of 2013, and then the first quarter of 2014 with and without its advice."""
    remedies = {"may_use_group": True, "try": ["cutoff", "group_cutoffs"]}
    spec = compas_spec(
        remedies=remedies | {"accept": ["calibration", "accuracy"], "max_usefulness_loss": 0.03}
    )
    spec["mitigation"] = {"max_accuracy_loss": 0.03}
    rows = pd.read_csv(spec["data"]["nodes"])
    rows = rows[rows["race"].isin(spec["data"].pop("where")["race"])]

    def log(name: str, own: pd.DataFrame, **model: str) -> dict:
        own.to_csv(folder / name, index=False)
        data = spec["data"] | {"nodes": str(folder / name), "period": "month"}
        return spec | {
            "data": data,
            "model": spec["model"] | {"predictions": str(folder / name), **model},
        }

    audit = auditor.run(
        log("2013.csv", rows[rows["month"] < "2014"]), out=folder / "audit", pdf=False
    )
    remedy = audit.recommendation.remedy
    later = rows[rows["month"].between("2014-01", "2014-03")]
    applied = auditor.apply(folder / "audit", log("2014.csv", later))
    table = []
    for name, column in (("Not applied", "submitted"), ("Applied", "recommended")):
        logged = log(
            "logged.csv", later.assign(decided=applied[column].to_numpy()), decision="decided"
        )
        found = monitor(
            folder / "audit", load(logged), remedy, folder / column, pdf=False
        ).monitoring
        gap = list(found.watched[0].running.values())[-1].value
        table.append(
            [
                f"{name}: `{remedy}`",
                f"{found.rows:,}",
                f"{100 * gap:.1f}",
                ", ".join(found.alarms) or "none",
            ]
        )
    return table


if __name__ == "__main__":
    options = arguments(__doc__, runs=1000, first=0)
    table = []
    for name, (gaps, households) in WORLDS.items():
        seeds = range(options.first, options.first + options.runs)
        shares = np.mean(
            [alarms(months(gaps, households, np.random.default_rng(seed))) for seed in seeds],
            axis=0,
        )
        table.append([name, *(f"{share:.1%}" for share in shares)])
    header = [
        "Runs with an alarm",
        "`audit monitor`",
        "Each month alone",
        "Pooled, with no allowance",
    ]
    publish("monitoring", header, table, options.write)
    sizes = [f"{each:,} a month" for each in MONTHLY]
    table = [by_size(gap, range(options.first, options.first + 200)) for gap in (0.11, 0.13)]
    publish("monitoring-rows", ["Alarms within a year", *sizes], table, options.write)
    with tempfile.TemporaryDirectory() as scratch:
        header = ["The advice", "Decisions", "False-positive gap", "Alarms"]
        publish("monitoring-compas", header, compas(Path(scratch)), options.write)
