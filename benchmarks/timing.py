"""Running the command line in a new process."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchmarks.setup import ROOT


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gib: float


def started(package: Path, *arguments: Any) -> subprocess.Popen:
    """`audit`, from the package in that folder."""
    command = [sys.executable, "-m", "auditor", *map(str, arguments)]
    return subprocess.Popen(command, cwd=package, stdout=subprocess.DEVNULL)


def timed(package: Path, *arguments: Any) -> Timed:
    start = time.perf_counter()
    with started(package, *arguments) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return Timed(time.perf_counter() - start, usage.ru_maxrss / 2**20)


def whole_audit(spec: dict[str, Any], file: Path, package: Path = ROOT) -> Timed:
    """`audit run` to a PDF without the cache, on the spec saved as `file`."""
    file.write_text(yaml.safe_dump(spec))
    out = file.with_name(f"{file.stem}-audit")
    shutil.rmtree(out, ignore_errors=True)
    measured = timed(package, "run", file, "--no-cache", "--trust-code")
    assert (out / "report.pdf").exists()
    return measured
