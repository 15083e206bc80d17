"""Synthetic features four times a process's limit: serially, and on Ray with a worker killed."""

import contextlib
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet
import yaml

from benchmarks.scale import CLASSES, DATA
from benchmarks.setup import ROOT, arguments, publish
from benchmarks.timing import started

ROWS_IN_A_FILE = 8_192
LINKS_PER_NODE = 3
KILL_AFTER = 10  # seconds of a worker's tasks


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


def watched(folder: Path, out: str, *options: Any) -> tuple[dict[str, Any], list[Any]]:
    """The results and a row of the table. One busy Ray worker of this audit, if any, is killed."""
    peaks: dict[int, int] = {}
    busy: dict[int, float] = {}
    killed = 0
    arguments = ("run", folder / "spec.yaml", "--no-cache", "--out", folder / out, *options)
    with started(ROOT, *arguments) as audit:
        while audit.poll() is None:
            with contextlib.suppress(psutil.Error, OSError, IndexError):
                driver = psutil.Process(audit.pid)
                for process in [driver, *driver.children(recursive=True)]:
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peaks[process.pid] = int(status.split("VmHWM:")[1].split()[0])
                    if not killed and process.cmdline()[0].startswith("ray::_work"):
                        since = busy.setdefault(process.pid, time.perf_counter())
                        if time.perf_counter() - since > KILL_AFTER:
                            process.kill()
                            killed += 1
            time.sleep(0.5)
    assert audit.returncode == 0 and (folder / out / "report.pdf").exists()
    driver_peak = peaks.pop(audit.pid) / 2**20
    others = f"{max(peaks.values()) / 2**20:.2f}" if options else ""
    row = [f"{driver_peak:.2f}", others, killed]
    return json.loads((folder / out / "results.json").read_bytes()), row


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
        serial, alone = watched(folder, "serial")
        print(alone, flush=True)
        shared, on_ray = watched(folder, "shared", "--ray", "local")
    same = "yes" if shared["findings"] == serial["findings"] else "no"
    header = [
        f"{gib:.0f} GiB of features",
        "Driver's peak GiB",
        "Any other's",
        "Workers killed",
    ]
    rows = [["Serial", *alone, ""], ["`--ray local`", *on_ray, same]]
    publish("shards", [*header, "Same findings"], rows, options.write)
