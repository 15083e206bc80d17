"""The link rule on nodes that were absent, with their links, during the audit."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.special import softmax

import auditor
from auditor.measures.classification import EQUAL_OPPORTUNITY
from auditor.statistics.gaps import summed_gaps
from auditor.statistics.sample import Sample
from benchmarks.setup import GRAPHS, arguments, graph_spec, publish

ABSENT = 0.25
ONLY_THE_RULE = {
    "mitigation": False,
    "explanations": False,
    "causes": False,
    "remedies": {"try": ["link_rule"]},
}


def matrix(arrays: dict[str, np.ndarray], name: str) -> sparse.csr_array:
    parts = (arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    return sparse.csr_array(tuple(parts), shape=arrays[f"{name}_shape"])


def save_part(arrays: dict[str, np.ndarray], present: np.ndarray, file: Path) -> None:
    kept = {
        "adj": matrix(arrays, "adj")[present][:, present],
        "attr": matrix(arrays, "attr")[present],
    }
    parts = ("data", "indices", "indptr", "shape")
    saved = {f"{name}_{part}": getattr(each, part) for name, each in kept.items() for part in parts}
    np.savez(file, labels=arrays["labels"][present], **saved)


def trial(graph: str, seed: int) -> np.ndarray:
    """Accuracy, l2 and the gap in true-positive rates: as submitted, with the rule, and doubled."""
    whole = graph_spec(graph)
    with np.load(whole["data"]["file"]) as stored:
        arrays = {
            name: stored[name]
            for name in stored
            if name.startswith(("adj", "attr_", "labels")) and name != "attr_names"
        }
    absent = np.random.default_rng(seed).random(len(arrays["labels"])) < ABSENT
    with tempfile.TemporaryDirectory() as scratch:
        save_part(arrays, np.flatnonzero(~absent), Path(scratch, "part.npz"))
        spec = {"data": {"file": Path(scratch, "part.npz")}, "seed": seed, **ONLY_THE_RULE}
        results = auditor.run(spec, out=Path(scratch, "audit"), pdf=False)
        rows = auditor.apply(Path(scratch, "audit"), whole, remedy="link_rule")[absent]
    links = matrix(arrays, "adj")
    links = ((links + links.T) > 0).astype(int)
    degree = links.sum(axis=1) - links.diagonal()
    groups = (degree > np.quantile(degree, 0.5, method="lower")).astype(int)[absent]
    classes = results.scope.classes
    labels = np.array([classes.index(str(label)) for label in arrays["labels"][absent]])
    before, after = (
        rows[[f"{subject}:{name}" for name in classes]].to_numpy()
        for subject in ("submitted", "recommended")
    )
    figures = []
    for scores in (before, after, softmax(2 * np.log(before + 1e-30), axis=1)):
        sample = Sample(
            labels,
            scores.argmax(axis=1),
            scores,
            groups,
            0 * groups,
            ["low", "high"],
            classes,
            None,
        )
        gaps = summed_gaps(sample, EQUAL_OPPORTUNITY)
        figures.append([100 * gaps.accuracy, gaps.l2, gaps.tpr_gap])
    return np.array(figures)


if __name__ == "__main__":
    options = arguments(__doc__, graphs=list(GRAPHS), seeds=[0, 1, 2, 3, 4])
    table = []
    for graph in options.graphs:
        before, after, doubled = np.mean([trial(graph, seed) for seed in options.seeds], axis=0)
        cuts = 100 * (
            1 - np.array([after[1] / before[1], doubled[1] / before[1], after[2] / before[2]])
        )
        table.append([before[1], *cuts, after[0] - before[0]])
        print(graph, np.round(table[-1], 2), flush=True)
    names = [*(GRAPHS[graph] for graph in options.graphs), "**Mean**"]
    forms = ("{:.2f}", "{:.0f}%", "{:.0f}%", "{:.0f}%", "{:+.1f}")
    rows = (
        [name, *map(str.format, forms, row)]
        for name, row in zip(names, [*table, np.mean(table, axis=0)], strict=True)
    )
    header = [
        "Graph",
        "l2 before",
        "l2 cut",
        "l2 cut by doubled logits",
        "TPR gap cut",
        "Accuracy change",
    ]
    publish("new-nodes", header, rows, options.write)
