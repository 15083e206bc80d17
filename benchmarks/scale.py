"""Synthetic power-law graphs, read from Parquet and audited to PDF with one mask candidate."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.setup import arguments, publish
from benchmarks.speed import whole_audit

FEATURES, CLASSES, EDGES_PER_NODE = 16, 3, 10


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


if __name__ == "__main__":
    options, rows, first = arguments(__doc__, sizes=[100_000, 1_000_000]), [], None
    data = {
        "nodes": "nodes.parquet",
        "edges": "edges.parquet",
        "id": "id",
        "label": "label",
        "synthetic": True,
    }
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            write_graph(Path(scratch), size)
            elapsed, peak, stages = whole_audit(
                {"data": data, "mitigation": {"candidates": 1}}, Path(scratch)
            )
        print(stages, flush=True)
        first = first or elapsed
        rows.append(
            [
                f"{size:,}",
                f"{EDGES_PER_NODE * size:,}",
                f"{elapsed:.0f}",
                f"{elapsed / first:.1f}×",
                f"{peak:.1f}",
            ]
        )
    publish(
        "scale", ["Nodes", "Edges", "Seconds", "Against the first", "Peak GiB"], rows, options.write
    )
