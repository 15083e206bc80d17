"""Keeping what is written no more open than what was read, and writing a file in one step."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from auditor.spec.loader import Request, sheet_of

NOT_DATA = ("report.", "model.factory", "model.preprocess")


def private_files(request: Request) -> list[Path]:
    """Returns the spec's inputs that say something about people."""
    named = request.inputs().items()
    return [sheet_of(request.path(name))[0] for key, name in named if not key.startswith(NOT_DATA)]


def allowed_mode(inputs: Iterable[Path], out: Path) -> int:
    """Returns the most that `out` may permit, so that only readers of every input can read it."""
    out = out.resolve()
    own_group = next(each for each in (out, *out.parents) if each.exists()).stat().st_gid
    allowed = 0o777
    for path in (each.resolve() for each in inputs if each.exists()):
        gates = [(each, stat.S_IXOTH) for each in path.parents if each not in out.parents]
        files = [(each, stat.S_IROTH) for each in (path, *path.rglob("*"))]
        for each, bit in (*gates, *files):
            found = each.stat()
            if not found.st_mode & bit:
                shared = found.st_mode & bit << 3 and found.st_gid == own_group
                allowed &= 0o770 if shared else 0o700
    return allowed


def restrict(path: Path, allowed: int) -> None:
    """Takes away any permission that is not allowed."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & 0o777 & ~allowed:
        path.chmod(mode & (allowed | ~0o777))


def write_file(file: Path, content: bytes, allowed: int = 0o777) -> None:
    """Writes a file whole or not at all. One that it replaces hands on its own restrictions."""
    partial = file.with_name(f".{file.name}.partial")
    mode = 0o666 & allowed & (file.stat().st_mode if file.exists() else 0o666)
    partial.unlink(missing_ok=True)
    try:
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
