"""A synthetic one-file log with twelve periods, audited to PDF."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.setup import arguments, publish

RUN = """
import sys
from auditor.cli import main
main(["run", sys.argv[1]], standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
SPEC = {
    "data": {
        "nodes": "log.csv",
        "id": "application",
        "label": "outcome",
        "favourable": "repaid",
        "cluster": "household",
        "period": "month",
        "synthetic": True,
    },
    "model": {"predictions": "log.csv", "score": "points", "score_class": "repaid", "cutoff": 600},
    "groups": [{"by": "sex"}],
    "criteria": [{"metric": "equal_opportunity"}, {"metric": "impact_ratio"}],
}


def write_log(file: Path, size: int) -> None:
    random = np.random.default_rng(0)
    repaid = random.random(size) < 0.85
    female = random.random(size) < 0.5
    columns = {
        "application": np.arange(size),
        "household": random.integers(size // 2, size=size),
        "month": np.array([f"2026-{month:02d}" for month in range(1, 13)])[np.arange(size) % 12],
        "sex": np.where(female, "female", "male"),
        "income": random.lognormal(10.4, 0.4, size).round(-2),
        "points": (560 + 90 * repaid - 25 * female + random.normal(0, 60, size)).round(),
        "outcome": np.where(repaid, "repaid", "defaulted"),
    }
    pd.DataFrame(columns).to_csv(file, index=False)


if __name__ == "__main__":
    options = arguments(__doc__, rows=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        spec = Path(scratch, "spec.yaml")
        spec.write_text(yaml.safe_dump(SPEC), encoding="utf-8")
        write_log(Path(scratch, "log.csv"), options.rows)
        with subprocess.Popen([sys.executable, "-c", RUN, spec]) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert Path(scratch, "spec-audit/report.pdf").exists()
        print(Path(scratch, "spec-audit/manifest.json").read_text(encoding="utf-8")[-400:])
    row = [
        f"{options.rows:,}",
        f"{usage.ru_utime + usage.ru_stime:.0f}",
        f"{usage.ru_maxrss / 2**20:.1f}",
        "yes" if status else "no",
    ]
    publish("long-log", ["Rows", "CPU seconds", "Peak GiB", "Imports torch"], [row], options.write)
