"""How an audit's time and memory grow with its groups and types, on synthetic data."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import hidden_lists, hidden_logs
from benchmarks.hidden_logs import Inputs, Random
from benchmarks.setup import arguments, publish

AUDIT = [sys.executable, "-m", "auditor"]
USERS = 2_000
ITEMS = 1_200
TYPED_NODES = 13_300


def reranked(random: Random, groups: int) -> Inputs:
    """Groups of items, re-ranked for 2,000 users"""
    inputs = hidden_lists.service(random, hidden_lists.two_groups(random, USERS), 0.6, [])
    shelf = np.arange(ITEMS) % groups
    inputs.tables["items"] = pd.DataFrame({"item": np.arange(ITEMS), "shelf": shelf})
    for name, lift in (("user", np.zeros((USERS, 1))), ("item", 0.3 * shelf[:, None] / groups)):
        vectors = pd.DataFrame(random.random((len(lift), 8)) + lift).add_prefix("e")
        inputs.tables[f"{name}-vectors"] = vectors.rename_axis(name).reset_index()
    model = {
        "recommendations": None,
        "embeddings": {n: f"{n}-vectors.csv" for n in ("user", "item")},
    }
    keys = {"groups": [{"by": "group"}, {"by": "shelf", "of": "item"}], "remedies": True}
    return inputs.stating(model=model, criteria=hidden_lists.EXPOSURE, **keys)


def long_lists(random: Random, k: int) -> Inputs:
    """Items in each list, with 100 groups of items"""
    criteria = [{"metric": "exposure_ratio", "k": k}]
    return reranked(random, 100).stating(criteria=criteria, remedies=False)


def like_for_like(random: Random, groups: int) -> Inputs:
    """Groups, within 100 strata of a log of 20,000 rows"""
    rows = hidden_logs.people(random, 20_000)
    rows["group"] = np.char.mod("g%d", random.integers(groups, size=len(rows)))
    rows["band"] = np.char.mod("b%d", random.integers(100, size=len(rows)))
    return hidden_logs.log_of(rows, [{"metric": "statistical_parity", "given": ["band"]}])


def typed(random: Random, types: int) -> Inputs:
    """Types of node, on 13,300 nodes"""
    size = TYPED_NODES // 2
    x = random.normal(size=size)
    tables = {"case": pd.DataFrame({"x": x, "y": x + random.normal(size=size) > 0})}
    nodes = {"case": {"file": "case.csv"}}
    edges = {}
    for name in (f"t{at}" for at in range(1, types)):
        count = size // (types - 1)
        ends = {"own": np.arange(count), "case": random.integers(size, size=count)}
        tables[name] = pd.DataFrame({"x": random.normal(size=count), **ends})
        nodes[name] = {"file": f"{name}.csv"}
        edges[f"to_{name}"] = {
            "file": f"{name}.csv",
            "source": "case.case",
            "target": f"{name}.own",
        }
    data = {"nodes": nodes, "edges": edges, "scored": "case", "label": "y", "synthetic": True}
    return Inputs(tables, {"data": data})


def quotes(random: Random, rows: int) -> Inputs:
    """Rows of amounts, like for like on a number and a category"""
    table = hidden_logs.people(random, rows)
    table["risk"] = random.normal(size=rows).round(4)
    table["region"] = random.choice(list("abcde"), rows)
    table["score"] = (400 + 80 * table["risk"] + 25 * (table["group"] == "B")).round(2)
    table["outcome"] = (400 + 80 * table["risk"] + random.normal(0, 50, rows)).round(2)
    criteria = [{"metric": "mean_gap", "tolerance": 10, "given": ["risk", "region"]}]
    inputs = hidden_logs.log_of(table, criteria, favourable="lower")
    return inputs.stating(model={"output": "amount", "score_class": None})


def watched(random: Random, groups: int, months: int = 120) -> Inputs:
    """Groups that `monitor` follows for 120 months, with 20 rows of each a month"""
    rows = hidden_logs.people(random, 20 * groups * months)
    rows["group"] = np.char.mod("g%d", np.arange(len(rows)) % groups)
    month = np.arange(len(rows)) // (20 * groups)
    rows["month"] = (np.datetime64("2026-02") + month).astype(str)
    return hidden_logs.log_of(rows, [{"metric": "statistical_parity"}], period="month")


def cost_of(*command: Any) -> tuple[float, float]:
    """The CPU seconds and peak GiB of one command."""
    with subprocess.Popen([*AUDIT, *map(str, command)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def monitored(inputs: Inputs) -> tuple[float, float, str]:
    """As `measured`, for the monitor. The audit is of the first rows, without their months."""
    with tempfile.TemporaryDirectory() as scratch:
        first, later = Path(scratch, "first"), Path(scratch, "later")
        first.mkdir()
        later.mkdir()
        audited = Inputs({"log": inputs.tables["log"][:10_000]}, inputs.spec)
        cost_of(
            "run", audited.stating(data={"period": None}, remedies=False).write(first), "--no-pdf"
        )
        command = ["monitor", first / "spec-audit", inputs.write(later), "--out", later / "out"]
        short = [*AUDIT, *map(str, command), "--max-memory", "0.5"]
        said = subprocess.run(short, capture_output=True, text=True, check=False).stderr
        return *cost_of(*command, "--no-pdf"), re.findall(r"about ([\d.]+) GiB", said)[0]


def measured(inputs: Inputs) -> tuple[float, float, str]:
    """The CPU seconds and peak GiB of a whole audit without its PDF, and the GiB it expected."""
    with tempfile.TemporaryDirectory() as scratch:
        spec = str(inputs.write(Path(scratch)))
        said = subprocess.run([*AUDIT, "check", spec], capture_output=True, text=True, check=True)
        cost = cost_of("run", spec, "--no-pdf", "--no-cache")
    return *cost, re.findall(r"Memory: .*?([\d.]+) GiB", said.stdout)[0]


if __name__ == "__main__":
    options = arguments(__doc__, only="")
    rows = []
    cases = [(reranked, 3), (long_lists, 10), (like_for_like, 10), (typed, 5)]
    for make, usual in [*cases, (quotes, 100_000), (watched, 10)]:
        if options.only in make.__name__:
            measure = monitored if make is watched else measured
            few, many = (measure(make(np.random.default_rng(0), n)) for n in (usual, 10 * usual))
            times = [f"{few[0]:.0f}, {many[0]:.0f}", f"{many[0] / few[0]:.1f}"]
            rows.append(
                [make.__doc__, f"{usual:,}; {10 * usual:,}", *times, f"{many[1]:.2f}", many[2]]
            )
            print(rows[-1], flush=True)
    header = ["What grows", "Sizes", "CPU seconds", "Ratio", "Larger: peak GiB", "Its estimate"]
    publish("growth", header, rows, options.write)
