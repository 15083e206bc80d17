"""How much memory an audit may use, and refusing a file that would not fit in it."""

import contextlib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from auditor.errors import InputError

GIB = 2**30
CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# Peak memory while reading, for each byte of content. Every short cell of text gains an offset.
TEXT_GROWTH = 10
ARRAY_GROWTH = 2


@dataclass(frozen=True)
class MemoryLimit:
    """The bytes that an audit may use."""

    allowed: float

    @classmethod
    def of(cls, gib: float | None = None) -> "MemoryLimit":
        """The stated limit or, without one, what this machine and its container leave."""
        if gib is not None:
            return cls(gib * GIB)
        free = psutil.virtual_memory().available + psutil.Process().memory_info().rss
        return cls(min([free, *_container_limits()]))

    def require(self, needed: float, what: str) -> None:
        """Refuses `what` if it needs more bytes than are allowed."""
        if needed > self.allowed:
            raise InputError(
                f"{what} needs about {needed / GIB:.1f} GiB of memory or more, and the limit is"
                f" {self.allowed / GIB:.1f} GiB. Use a larger machine or less data, or set a higher"
                " limit with --max-memory."
            )

    def require_archive(self, path: Path, growth: float = ARRAY_GROWTH) -> None:
        """Refuses a file, zipped or not, whose content is too large to open."""
        size = path.stat().st_size
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        self.require(growth * size, f"Reading {path.name}")


def _container_limits() -> Iterator[int]:
    """The limits on this process's control group and those above it, in cgroup v1 and v2."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    own = [Path(line.split(":", 2)[2].lstrip("/")) for line in lines]
    for group in {Path(), *own, *(parent for path in own for parent in path.parents)}:
        for file in (Path("memory", group, "memory.limit_in_bytes"), group / "memory.max"):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                yield int((CGROUPS / file).read_text())
