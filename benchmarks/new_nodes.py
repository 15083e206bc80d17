"""Remedies on nodes that were absent, with their links, during the audit."""

import itertools
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch_geometric.nn import CorrectAndSmooth
from torch_geometric.utils import to_torch_csr_tensor

from auditor.audits.nodes.opening import task_of
from auditor.graph.graph import TRAIN
from auditor.measures.classification import POOLED_OPPORTUNITY
from auditor.models.kinds.baseline import Baseline
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.gaps import criterion_value
from auditor.tasks.nodes.system import System
from auditor.work import Work
from benchmarks.setup import (
    GRAPHS,
    Audited,
    advice_on,
    arguments,
    audited,
    graph_spec,
    is_summary,
    publish,
    request_of,
)

ABSENT = 0.25
TOLERANCE = 0.02
KEYS = {
    "mitigation": False,
    "remedies": True,
    "criteria": [{"metric": "pooled_opportunity", "tolerance": TOLERANCE}],
}
COLUMNS = {
    "rescoring": "Rescoring",
    "link_rule": "Link rule",
    "group_cutoffs": "Cut-offs",
    "smoothed": "`CorrectAndSmooth`",
    "wider": "A model four times as wide",
}


def matrix(arrays: dict[str, np.ndarray], name: str) -> sparse.csr_array:
    parts = (arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    return sparse.csr_array(tuple(parts), shape=arrays[f"{name}_shape"])


def save_part(graph: str, seed: int, file: Path) -> np.ndarray:
    """Writes the graph without a random quarter of its nodes, and returns flags for those."""
    with np.load(graph_spec(graph)["data"]["file"]) as arrays:
        absent = np.random.default_rng(seed).random(len(arrays["labels"])) < ABSENT
        present = np.flatnonzero(~absent)
        kept = {
            "adj": matrix(arrays, "adj")[present][:, present],
            "attr": matrix(arrays, "attr")[present],
        }
        parts = ("data", "indices", "indptr", "shape")
        saved = {
            f"{name}_{part}": getattr(each, part) for name, each in kept.items() for part in parts
        }
        np.savez(file, labels=arrays["labels"][present], **saved)
    return absent


def smoothed(system: System, audit: Audited, absent: np.ndarray) -> np.ndarray:
    """PyG's settings from its own example. Unlike our remedies, it reads training labels in use."""
    known = audit.task.dataset.known
    train = torch.tensor(np.flatnonzero(~absent)[known.nodes(TRAIN)])
    labels = torch.tensor(known.labels[known.nodes(TRAIN)])
    edges = torch.tensor(system.graph.links.arcs().ends).long()
    step = CorrectAndSmooth(50, 1.0, 50, 0.8, autoscale=False, scale=1.0)
    scores = torch.tensor(system.outputs.scores, dtype=torch.float32)
    adjacency = to_torch_csr_tensor(edges, size=len(scores))
    scores = step.correct(scores, labels, train, adjacency)
    return step.smooth(scores, labels, train, adjacency).argmax(dim=1).numpy()


def trial(graph: str, seed: int) -> tuple[dict[str, list[float]], str, list[bool]]:
    """Returns accuracy for few links, many and all, with the gap, and then the advice.

    Last come whether the finding's estimate is past the tolerance, and its whole interval.
    """
    with tempfile.TemporaryDirectory() as scratch:
        absent = save_part(graph, seed, Path(scratch, "part.npz"))
        spec = {"data": {"file": Path(scratch, "part.npz")}, "seed": seed, **KEYS}
        audit = audited(spec)
        search, test = advice_on(audit)
        wider = audited(spec | {"model": {"hidden": 64}}).system.model.weights
    threshold = audit.system.groupings[0].threshold
    whole = request_of(graph_spec(graph, groups=[{"by": "degree", "threshold": threshold}], **KEYS))
    with task_of(Baseline(whole, audit.system.model.weights)) as task:
        system = task.submit(Work())
    decisions = {
        e.remedy.name: e.best.candidate.apply(system).outputs.decisions
        for e in search.tried
        if e.remedy.name in (*COLUMNS, search.advised)
    }
    advice = search.advised
    decisions["none"] = system.outputs.decisions
    decisions["advice"] = decisions[advice]
    decisions["smoothed"] = smoothed(system, audit, absent)
    decisions["wider"] = wider.predict(system.graph).argmax(axis=1)
    labels, groups = task.dataset.labels[absent], system.groupings[0].codes[absent]
    sample = ClassRows(
        labels=labels,
        decisions=labels,
        probabilities=None,
        groups=groups,
        clusters=0 * groups,
        names=["low", "high"],
        classes=system.classes,
        favourable=None,
    )
    figures = {}
    for name, own in decisions.items():
        right = own[absent] == labels
        gap = criterion_value(replace(sample, decisions=own[absent]), POOLED_OPPORTUNITY)
        figures[name] = [right[groups == 0].mean(), right[groups == 1].mean(), right.mean(), gap]
    finding = test.findings.submitted[0]
    return figures, advice, [finding.value > TOLERANCE, finding.verdict == "exceeds"]


def with_mean(rows: dict[str, list[float]]) -> dict[str, np.ndarray]:
    return {**rows, "**Mean**": np.mean(list(rows.values()), axis=0)}


if __name__ == "__main__":
    options = arguments(__doc__, graphs=list(GRAPHS), seeds=[0, 1, 2, 3, 4], processes=1)
    means, advice, every, flags = {}, {}, [], []
    with ProcessPoolExecutor(options.processes) as pool:
        running = {
            g: pool.map(trial, [g] * len(options.seeds), options.seeds) for g in options.graphs
        }
        for graph, trials in running.items():
            figures, advised, exceeds = zip(*trials, strict=True)
            every += figures
            flags += [[name != "none", *each] for name, each in zip(advised, exceeds, strict=True)]
            names = ["none", "advice", *COLUMNS]
            means[GRAPHS[graph]] = {
                n: 100 * np.mean([f[n] for f in figures], axis=0) for n in names
            }
            advice[GRAPHS[graph]] = ", ".join(
                f"`{n}` {c}" for n, c in sorted(Counter(advised).items())
            )
    for side, name in enumerate(("few-links", "many-links")):
        changes = {
            graph: [own["none"][side], *(own[n][side] - own["none"][side] for n in COLUMNS)]
            for graph, own in means.items()
        }
        rows = [
            [g, f"{r[0]:.1f}", *(f"{v:+.1f}" for v in r[1:])] for g, r in with_mean(changes).items()
        ]
        header = ["Graph", "Accuracy", *COLUMNS.values()]
        publish(name, header, rows, options.write, is_shown=is_summary if side else bool)
    names = ("with advice", "whose estimate exceeds", "shown to exceed")
    among = [list(itertools.compress(every, each)) for each in zip(*flags, strict=True)]
    for name, audits in (*zip(names, among, strict=True), ("audits", every)):
        means[f"**The {len(audits)} {name}**"] = {
            each: 100 * np.mean([own[each] for own in audits], axis=0)
            for each in ("none", "advice")
        }
    gaps = {
        g: [own["none"][3], own["advice"][3], own["advice"][2] - own["none"][2]]
        for g, own in means.items()
    }
    rows = [
        [g, f"{a:.1f}", f"{b:.1f}", f"{c:+.1f}", advice.get(g, "")] for g, (a, b, c) in gaps.items()
    ]
    publish(
        "recommendation",
        ["Graph", "Gap", "With the advice", "Accuracy change", "Advised"],
        rows,
        options.write,
        is_shown=is_summary,
    )
