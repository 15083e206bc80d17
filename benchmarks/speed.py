"""The product beside the ordinary implementation, as ratios in one run."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from auditor.audits.nodes.opening import task_of
from auditor.explanations.contributions import Decomposition
from auditor.explanations.selection import fidelity, select, top
from auditor.measures.classification import EQUAL_OPPORTUNITY
from auditor.models.kinds.registry import kind_of
from auditor.remedies.nodes.mask_fitting import fit_mask
from auditor.remedies.nodes.mask_loss import SETTINGS, Target
from benchmarks.ordinary import Ordinary, convex
from benchmarks.paths import moved_nodes
from benchmarks.setup import (
    GRAPHS,
    ROOT,
    arguments,
    audited,
    graph_spec,
    masked,
    publish,
    request_of,
)
from benchmarks.timing import retitled, whole_audit


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def mask_steps(graph: str) -> list[Any]:
    """Both sides fit over all nodes. The product's time includes its set-up."""
    audit = audited(graph_spec(graph))
    submitted = audit.system.model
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
    decomposition = Decomposition(audit.system.model.differentiable, mitigated.keep)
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


def whole_audits(graph: str, repeats: int) -> list[Any]:
    """Median seconds for a whole audit and for stock training, which take turns."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        task_of(kind_of(request_of(graph_spec(graph)))) as task,
    ):
        times = [
            (
                whole_audit(graph_spec(graph), Path(scratch, "spec.yaml"), ROOT).seconds,
                seconds(Ordinary(task.dataset).train),
            )
            for _ in range(repeats)
        ]
    ours, theirs = np.median(times, axis=0)
    return [GRAPHS[graph], f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]


def second_runs(graph: str, repeats: int) -> list[Any]:
    """Median seconds for a first audit, and for a second that differs in its title."""
    with tempfile.TemporaryDirectory() as scratch:
        times = [retitled(graph_spec(graph), Path(scratch)) for _ in range(repeats)]
    first, second = np.median(times, axis=0)
    return [GRAPHS[graph], f"{first:.1f}", f"{second:.1f}", f"{second / first:.2f}"]


if __name__ == "__main__":
    options = arguments(__doc__, parts=["mask", "paths", "audit", "again"], repeats=3)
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
        rows = [whole_audits(g, options.repeats) for g in ("amazon_computers", "coauthor_physics")]
        publish("whole-audit", ["Audit", "Seconds", "Stock training", "Ratio"], rows, options.write)
    if "again" in options.parts:
        rows = [second_runs("amazon_computers", options.repeats)]
        publish(
            "second-run", ["Audit", "First, seconds", "New title", "Ratio"], rows, options.write
        )
