"""Synthetic logs with twelve periods: audited to PDF, and their findings timed beside Fairlearn."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from auditor.commands.run import Options, run
from auditor.spec.loader import load
from benchmarks import loopback
from benchmarks.setup import arguments, publish
from benchmarks.timing import watched

ROWS_IN_A_FILE = 1_000_000
MONTHS = np.array([f"2026-{month:02d}" for month in range(1, 13)])
SHORT = 50_000
METRICS = ("equal_opportunity", "impact_ratio", "false_positive_rate")
FINDINGS_ONLY = {
    "criteria": [{"metric": name} for name in METRICS],
    "remedies": False,
    "causes": False,
}
SPEC = {
    "about": {"date": "2026-01-05"},
    "data": {
        "nodes": "log",
        "id": "application",
        "label": "outcome",
        "favourable": "repaid",
        "cluster": "household",
        "period": "month",
        "synthetic": True,
    },
    "model": {"predictions": "log", "score": "points", "score_class": "repaid", "cutoff": 600},
    "groups": [{"by": "sex"}],
    "criteria": [{"metric": "equal_opportunity"}, {"metric": "impact_ratio"}],
}


def rows_of(start: int, size: int, households: int) -> pd.DataFrame:
    random = np.random.default_rng(start)
    repaid = random.random(size) < 0.85
    female = random.random(size) < 0.5
    columns = {
        "application": start + np.arange(size),
        "household": random.integers(households, size=size),
        "month": pd.Categorical.from_codes(np.arange(size) % 12, MONTHS),
        "sex": pd.Categorical.from_codes(female.astype(int), ["male", "female"]),
        "income": random.lognormal(10.4, 0.4, size).round(-2),
        "points": (560 + 90 * repaid - 25 * female + random.normal(0, 60, size)).round(),
        "outcome": pd.Categorical.from_codes(repaid.astype(int), ["defaulted", "repaid"]),
    }
    return pd.DataFrame(columns)


def write_log(folder: Path, size: int, **keys: Any) -> Path:
    """Writes a folder of Parquet files, and returns its spec."""
    (folder / "log").mkdir()
    for start in range(0, size, ROWS_IN_A_FILE):
        rows = rows_of(start, min(ROWS_IN_A_FILE, size - start), size // 2)
        rows.to_parquet(folder / f"log/{start:09}.parquet")
    (folder / "spec.yaml").write_text(yaml.safe_dump(SPEC | keys), encoding="utf-8")
    return folder / "spec.yaml"


def whole_audits(sizes: list[int], repeats: int) -> list[list[Any]]:
    """Medians for each size, which take turns. The last is then audited on Ray."""
    with tempfile.TemporaryDirectory() as scratch:
        specs = [write_log(Path(tempfile.mkdtemp(dir=scratch)), size) for size in sizes]
        turns = [[watched(spec) for spec in specs] for _ in range(repeats)]
        runs = [
            sorted(own, key=lambda each: each.seconds)[repeats // 2]
            for own in zip(*turns, strict=True)
        ]
        with loopback.ray_cluster() as address:
            on_ray = watched(specs[-1], "--ray", address)
    same = on_ray.results["findings"] == runs[-1].results["findings"]
    rows = [
        [
            f"{each.results['scope']['nodes']:,}",
            f"{each.results['scope']['tallied']:,}",
            f"{each.peak_gib:.1f}",
            f"{each.seconds:.0f}",
            f"{each.seconds / runs[0].seconds:.2f}",
            "",
        ]
        for each in (*runs, on_ray)
    ]
    rows[-1][0] += ", on Ray"
    rows[-1][-1] = f"{'yes' if same else 'no'}, with {on_ray.killed} killed"
    return rows


def beside_fairlearn(spec: Path, repeats: int) -> list[Any]:
    """Three rates by sex, with intervals. Each side reads the file."""
    from fairlearn import metrics  # slow to import

    def ours() -> None:
        run(load(spec), None, Options(cache=False))

    def theirs() -> None:
        rows = pd.read_parquet(spec.parent / "log")
        rates = ("true_positive_rate", "selection_rate", "false_positive_rate")
        metrics.MetricFrame(
            metrics={name: getattr(metrics, name) for name in rates},
            y_true=(rows["outcome"] == "repaid").to_numpy(int),
            y_pred=(rows["points"] >= 600).to_numpy(int),
            sensitive_features=rows["sex"],
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )

    times = []
    for work in (theirs, ours) * repeats:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    slow, quick = np.median(np.reshape(times, (-1, 2)), axis=0)
    return [f"{SHORT:,}", f"{slow:.1f}", f"{quick:.2f}", f"{slow / quick:.0f}×"]


if __name__ == "__main__":
    options = arguments(
        __doc__, parts=["findings", "audit"], rows=[5_000_000, 50_000_000], repeats=3
    )
    if "findings" in options.parts:
        header = ["Rows", "`MetricFrame`, seconds", "Ours", "Faster by"]
        with tempfile.TemporaryDirectory() as scratch:
            spec = write_log(Path(scratch), SHORT, **FINDINGS_ONLY)
            publish("fairlearn", header, [beside_fairlearn(spec, options.repeats)], options.write)
    if "audit" in options.parts:
        header = ["Rows", "Lines", "Peak GiB", "Seconds", "Ratio", "Same findings"]
        publish("long-log", header, whole_audits(options.rows, options.repeats), options.write)
