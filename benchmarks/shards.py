"""Synthetic features four times a process's limit: serially, and on Ray with a worker killed."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import yaml

from benchmarks import loopback
from benchmarks.scale import CLASSES, DATA
from benchmarks.setup import arguments, publish
from benchmarks.timing import watched

ROWS_IN_A_FILE = 8_192
LINKS_PER_NODE = 3


def write_graph(folder: Path, size: int, width: int) -> None:
    """Links at random, seven in ten within a class. The first 16 features tell the class."""
    random = np.random.default_rng(0)
    labels = np.arange(size) % CLASSES
    centres = 0.3 * random.normal(size=(16, CLASSES))
    (folder / "nodes").mkdir()
    for start in range(0, size, ROWS_IN_A_FILE):
        ids = np.arange(start, start + ROWS_IN_A_FILE)
        features = random.random((width, len(ids)), dtype=np.float32) * 3.5 - 1.75
        features[:16] += centres[:, labels[ids]]
        columns = {"id": ids, "label": labels[ids]} | {f"x{at}": v for at, v in enumerate(features)}
        file = folder / f"nodes/{start:09}.parquet"
        pyarrow.parquet.write_table(
            pyarrow.table(columns), file, compression=None, use_dictionary=False
        )
    source, target = random.integers(CLASSES, size - CLASSES, size=(2, LINKS_PER_NODE * size))
    target += np.where(random.random(len(source)) < 0.7, labels[source] - labels[target], 0)
    pd.DataFrame({"source": source, "target": target}).to_parquet(folder / "edges.parquet")


if __name__ == "__main__":
    options = arguments(__doc__, size=2**20, width=2048)
    gib = 4 * options.size * options.width / 2**30
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_graph(folder, options.size, options.width)
        spec = {
            "about": {"date": "2026-01-05"},
            "data": DATA | {"nodes": "nodes"},
            "model": {"hidden": 16},
        }
        (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
        serial = watched(folder / "spec.yaml")
        with loopback.ray_cluster() as address:
            shared = watched(folder / "spec.yaml", "--ray", address)
    same = "yes" if shared.results["findings"] == serial.results["findings"] else "no"
    on_ray = [f"{shared.peak_gib:.2f}", f"{shared.others_gib:.2f}", shared.killed]
    header = [
        f"{gib:.0f} GiB of features",
        "Driver's peak GiB",
        "Any other's",
        "Workers killed",
    ]
    rows = [["Serial", f"{serial.peak_gib:.2f}", "", 0, ""], ["On Ray", *on_ray, same]]
    publish("shards", [*header, "Same findings"], rows, options.write)
