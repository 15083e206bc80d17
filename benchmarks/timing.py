"""Running the command line in a new process."""

import collections
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import yaml

from benchmarks.setup import ROOT

LOOK_EVERY = 0.2  # seconds
KILL_AFTER = 3  # seconds of a worker's tasks


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gib: float


def started(package: Path, *arguments: Any) -> subprocess.Popen:
    """`audit`, from the package in that folder."""
    command = [sys.executable, "-m", "auditor", *map(str, arguments)]
    return subprocess.Popen(command, cwd=package, stdout=subprocess.DEVNULL)


def whole_audit(spec: dict[str, Any], file: Path, package: Path = ROOT) -> Timed:
    """`audit run` to a PDF without the cache, on the spec saved as `file`."""
    file.write_text(yaml.safe_dump(spec))
    out = file.with_name(f"{file.stem}-audit")
    shutil.rmtree(out, ignore_errors=True)
    return watched(file, "--trust-code", package=package)


def retitled(spec: dict[str, Any], folder: Path) -> tuple[float, float]:
    """Seconds for `audit run` with an empty cache, and then for the same under another title."""
    file = folder / "retitled.yaml"
    times = []
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, AUDIT_CACHE=cache):
        for title in ("First title", "Second title"):
            file.write_text(yaml.safe_dump(spec | {"title": title}))
            start = time.perf_counter()
            with started(ROOT, "run", file) as audit:
                assert audit.wait() == 0
            times.append(time.perf_counter() - start)
    first, second = times
    return first, second


@dataclass(frozen=True)
class Watched(Timed):
    """`others_gib` is the highest peak of any process but the driver."""

    results: dict[str, Any]
    others_gib: float
    killed: int


def watched(spec: Path, *options: Any, package: Path = ROOT) -> Watched:
    """`audit run` to a PDF without the cache. One busy Ray worker of it, if any, is killed.

    Peaks are read while it runs, as the one that `wait` reports counts this process's own too.
    """
    peaks: dict[int, float] = {}
    busy: collections.Counter[int] = collections.Counter()
    killed = 0
    start = time.perf_counter()
    with started(package, "run", spec, "--no-cache", *options) as audit:
        while audit.poll() is None:
            with contextlib.suppress(psutil.Error, OSError, IndexError):
                for process in psutil.Process().children(recursive=True):  # and any cluster's
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peaks[process.pid] = int(status.split("VmHWM:")[1].split()[0]) / 2**20
                    busy[process.pid] += process.cmdline()[0].startswith("ray::_work")
                    if not killed and busy[process.pid] * LOOK_EVERY > KILL_AFTER:
                        process.kill()
                        killed += 1
            time.sleep(LOOK_EVERY)
    seconds = time.perf_counter() - start
    out = spec.with_name(f"{spec.stem}-audit")
    assert audit.returncode == 0 and (out / "report.pdf").exists()
    results = json.loads((out / "results.json").read_bytes())
    return Watched(seconds, peaks.pop(audit.pid), results, max(peaks.values(), default=0), killed)
