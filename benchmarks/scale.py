"""Synthetic power-law graphs, read from Parquet and audited to PDF."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.setup import ROOT, arguments, publish
from benchmarks.timing import whole_audit

FEATURES, CLASSES, EDGES_PER_NODE = 16, 3, 10
DATA = {
    "nodes": "nodes.parquet",
    "edges": "edges.parquet",
    "id": "id",
    "label": "label",
    "synthetic": True,
}
MODULE = f"from torch_geometric.nn import GCN\nbuild = lambda: GCN({FEATURES}, 16, 2, {CLASSES})\n"


def write_graph(folder: Path, size: int) -> None:
    """Chung-Lu edges with a degree exponent of 2.5; seven in ten are drawn within a class."""
    random, count = np.random.default_rng(0), EDGES_PER_NODE * size
    labels = np.arange(size) % CLASSES
    features = (
        random.normal(size=(size, FEATURES)) + 0.3 * random.normal(size=(CLASSES, FEATURES))[labels]
    )
    nodes = pd.DataFrame(features.astype(np.float32)).add_prefix("x")
    nodes.assign(id=np.arange(size), label=labels).to_parquet(folder / "nodes.parquet")
    source, target = (random.random((2, int(1.1 * count))) ** 3 * (size - CLASSES)).astype(np.int64)
    target += np.where(random.random(len(source)) < 0.7, labels[source] - labels[target], 0)
    keys = np.unique(
        (np.minimum(source, target) * size + np.maximum(source, target))[source != target]
    )
    source, target = np.divmod(random.permutation(keys)[:count], size)
    assert len(source) == count
    pd.DataFrame({"source": source, "target": target}).to_parquet(folder / "edges.parquet")


def graph_in(root: Path, size: int) -> Path:
    """The folder of the graph of this size, which is written unless it is there."""
    folder = root / str(size)
    if not (folder / "edges.parquet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_graph(folder, size)
    return folder


def measured(name: str, spec: dict[str, Any], file: Path, package: Path = ROOT) -> list[Any]:
    run = whole_audit(spec, file, package)
    results = json.loads((file.with_name(f"{file.stem}-audit") / "results.json").read_bytes())
    scope = results["scope"]
    sample = scope.get("sample") or {"cases": scope["nodes"]}
    row = [name, f"{scope['nodes']:,}", f"{scope['edges']:,}", f"{sample['cases']:,}"]
    row += [results.get("recommendation", {}).get("remedy", ""), f"{run.peak_gib:.1f}", run.seconds]
    print(row, flush=True)
    return row


if __name__ == "__main__":
    options = arguments(__doc__, sizes=[1_000_000, 10_000_000], graphs="")
    with tempfile.TemporaryDirectory() as scratch:
        folders = [
            graph_in(Path(options.graphs or scratch).resolve(), size) for size in options.sizes
        ]
        now = measured("Default spec", {"data": DATA}, folders[0] / "default.yaml")
        # The thinnest tenth has a gap past this tolerance, so that there is something to remedy.
        own = {
            "data": DATA | {"features": ["x*"], "repeated_links": "merge"},
            "model": {
                "factory": "m.py:build",
                "weights": str(folders[0] / "default-audit/evidence/model.pt"),
            },
            "groups": [{"by": "degree", "quantile": 0.1}],
            "criteria": [{"metric": "pooled_opportunity", "tolerance": 0.02}],
        }
        supplied = []
        for folder in folders:
            (folder / "m.py").write_text(MODULE)
            supplied.append(measured("A team's GCN", own, folder / "own.yaml"))
    rows = [
        [*row[:-1], f"{row[-1]:.0f}", f"{row[-1] / runs[0][-1]:.2f}"]
        for runs in ([now], supplied)
        for row in runs
    ]
    header = [
        "Audit",
        "Nodes",
        "Links",
        "Cases worked on",
        "Remedy",
        "Peak GiB",
        "Seconds",
        "Ratio",
    ]
    publish("scale", header, rows, options.write)
