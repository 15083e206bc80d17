"""The product beside the ordinary implementation, as ratios in one run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from auditor.explanations.contributions import Decomposition
from auditor.explanations.selection import fidelity, select, top
from auditor.graph.example import example_files
from auditor.measures.classification import EQUAL_OPPORTUNITY
from auditor.remedies.mask_fitting import fit_mask
from auditor.remedies.mask_loss import SETTINGS, Target
from benchmarks.ordinary import Ordinary, convex
from benchmarks.paths import moved_nodes
from benchmarks.setup import GRAPHS, arguments, audited, graph_spec, masked, publish


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def whole_audit(spec: dict[str, Any], folder: Path) -> tuple[float, float, dict[str, float]]:
    """Seconds, peak GiB and stage timings of `audit run` in a new process, without the cache."""
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    command = [sys.executable, "-m", "auditor", "run", str(folder / "spec.yaml"), "--no-cache"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - started
    assert status == 0 and (folder / "spec-audit" / "report.pdf").exists()
    return (
        elapsed,
        usage.ru_maxrss / 2**20,
        json.loads((folder / "spec-audit/manifest.json").read_text())["timings"],
    )


def mask_steps(graph: str) -> list[Any]:
    """Both sides fit over all nodes. The product's time includes its set-up."""
    audit = audited(graph_spec(graph))
    submitted = audit.system.submitted
    beliefs = submitted.outputs.scores.astype(np.float32)
    nodes, classes = beliefs.shape
    rates = EQUAL_OPPORTUNITY.rates(classes, None)
    target = Target(
        np.arange(nodes),
        beliefs,
        audit.system.groupings[0].codes,
        rates,
        np.ones(classes),
        np.zeros(classes, "f4"),
    )
    step = Ordinary(audit.task.dataset).mask_step(submitted.outputs.decisions)
    theirs = np.median([seconds(step) for _ in range(9)])
    ours = np.median(
        [
            seconds(fit_mask, submitted.differentiable, target, 20, SETTINGS["Balanced mask"]) / 20
            for _ in range(5)
        ]
    )
    return [GRAPHS[graph], f"{1000 * theirs:.0f}", f"{1000 * ours:.1f}", f"{theirs / ours:.1f}×"]


def path_selection(count: int = 40) -> list[list[Any]]:
    audit, mitigated = masked(graph_spec("amazon_photo"))
    decomposition = Decomposition(audit.system.submitted.differentiable, mitigated.keep)
    rows = []
    for node in moved_nodes(decomposition, audit.task.dataset.test, count):
        terms = decomposition.paths(node).contributions
        before, after = decomposition.before.logits[node], decomposition.after.logits[node]
        marks = [time.perf_counter()]
        relaxed = convex(terms, before, after, min(5, len(terms)))
        marks.append(time.perf_counter())
        chosen = select(terms, before, after, 5)[0]
        marks.append(time.perf_counter())
        theirs = (
            np.nan
            if relaxed is None
            else fidelity(before, after, after - terms[top(relaxed, 5)].sum(axis=0))
        )
        rows.append(
            [*np.diff(marks), theirs, fidelity(before, after, after - terms[chosen].sum(axis=0))]
        )
    table = np.array(rows, dtype=float)
    times, solved = table[:, :2].mean(axis=0), ~np.isnan(table[:, 2])
    return [
        [
            name,
            f"{1000 * times[at]:.1f}",
            f"{times[0] / times[at]:.1f}×",
            failed,
            f"{table[solved, 2 + at].mean():.3f}",
        ]
        for at, (name, failed) in enumerate(
            (("cvxpy", (~solved).sum()), ("Ours", np.isnan(table[:, 3]).sum()))
        )
    ]


def audits(graphs: list[str]) -> tuple[list[str], list[list[Any]]]:
    columns = []
    for graph in graphs:
        with tempfile.TemporaryDirectory() as scratch:
            no_cases = graph_spec(graph, explanations={"counterfactuals": 0, "comparators": 0})
            runs = [whole_audit(spec, Path(scratch)) for spec in [graph_spec(graph), no_cases] * 3]
        (elapsed, _, stages), (shorter, _, _) = (sorted(runs[at::2])[1] for at in (0, 1))  # medians
        stock = seconds(Ordinary(audited(graph_spec(graph)).task.dataset).train)
        column = {name: f"{value:.1f}" for name, value in stages.items() if value >= 0.005}
        column["Start-up and imports"] = f"{elapsed - sum(stages.values()):.1f}"
        column |= {"**Whole audit**": f"{elapsed:.1f}", "Stock PyG, 200 epochs": f"{stock:.1f}"}
        column["**Audit ÷ training**"] = f"{elapsed / stock:.2f}"
        column["Audit ÷ audit without individual cases"] = f"{elapsed / shorter:.2f}"
        columns.append(column)
    return ["Seconds", *map(GRAPHS.get, graphs)], [
        [name, *(c.get(name, "0.0") for c in columns)] for name in columns[0]
    ]


def example() -> list[str]:
    """Median seconds for the built-in example, with its search for alternatives and without."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), example_files()
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        spec = yaml.safe_load(files["spec.yaml"])
        runs = [whole_audit(spec | {"alternatives": on}, folder)[0] for on in [True, False] * 3]
    longer, shorter = np.median(runs[::2]), np.median(runs[1::2])
    return ["Seconds", f"{longer:.1f}", f"{shorter:.1f}", f"{longer / shorter:.2f}"]


if __name__ == "__main__":
    options = arguments(__doc__, parts=["mask", "paths", "audit", "example"])
    if "mask" in options.parts:
        rows = [mask_steps(graph) for graph in ("pubmed", "amazon_computers", "coauthor_physics")]
        publish(
            "mask-step",
            ["One mask step", "Ordinary, ms", "Ours, ms", "Faster by"],
            rows,
            options.write,
        )
    if "paths" in options.parts:
        header = [
            "Five paths, Amazon Photo",
            "ms a node",
            "Faster by",
            "Failures in 40",
            "Fidelity where cvxpy solved",
        ]
        publish("selection", header, path_selection(), options.write)
    if "audit" in options.parts:
        publish("whole-audit", *audits(["amazon_computers", "coauthor_physics"]), options.write)
    if "example" in options.parts:
        header = ["Synthetic example", "With alternatives", "Without", "Ratio"]
        publish("example-time", header, [example()], options.write)
