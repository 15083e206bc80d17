"""Keeping what is written apart from what was read and no more open, and writing in one step."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from auditor.errors import InputError
from auditor.folder.digests import RESULTS
from auditor.results.audit import Manifest
from auditor.spec.loader import Request, sheet_of

NOT_DATA = ("report.", "model.factory", "model.preprocess")


@dataclass(frozen=True)
class Inputs:
    """What a command reads: the `named` files and folders, of which the `private` hold secrets."""

    named: tuple[Path, ...] = ()
    private: tuple[Path, ...] = ()

    @classmethod
    def of(cls, request: Request) -> "Inputs":
        """Returns the spec, and all that it names."""
        spec = request.spec
        paths = {key: sheet_of(request.path(name))[0] for key, name in request.inputs().items()}
        if request.file:
            paths["spec"] = request.file
        if spec.report.templates:
            paths["report.templates"] = request.path(spec.report.templates)
        words = [*spec.model.command, *map(str, spec.model.arguments.values())]
        given = [path for word in words if (path := request.file_named(word.rpartition("=")[2]))]
        private = [path for key, path in paths.items() if not key.startswith(NOT_DATA)]
        return cls((*paths.values(), *given), tuple(private))

    @classmethod
    def of_audit(cls, folder: Path, manifest: Manifest | None) -> "Inputs":
        """Returns an audit's results, and its own inputs where they were when it ran."""
        named = [folder / RESULTS]
        if manifest:
            spec = Path(manifest.spec_file)
            written = (Path(each.name).expanduser() for each in manifest.inputs)
            named += [spec, *(sheet_of(spec.parent / each)[0] for each in written)]
        return cls(tuple(named), (folder / RESULTS,))

    def __or__(self, other: "Inputs") -> "Inputs":
        return Inputs(self.named + other.named, self.private + other.private)

    def check_apart(self, out: Path, option: str = "--out") -> None:
        """Refuses to write a file or a folder that is an input, lies in one, or holds one."""
        ours = out.resolve()
        for path in self.named:
            for theirs in (path.resolve(), _place(path)):
                if theirs.is_relative_to(ours) and theirs != ours:
                    raise InputError(
                        f"{out} is replaced as a whole, and holds the input {path}. Copy that"
                        f" elsewhere, or give another {option}."
                    )
                if ours.is_relative_to(theirs):
                    where = "is one of the inputs" if ours == theirs else f"is in the input {path}"
                    raise InputError(f"{out} {where}. Give another {option}.")

    def allowed_mode(self, out: Path) -> int:
        """Returns the most that `out` may permit, so that only readers of every input read it."""
        out = out.resolve()
        own_group = next(each for each in (out, *out.parents) if each.exists()).stat().st_gid
        allowed = 0o777
        for path in (each.resolve() for each in self.private if each.exists()):
            gates = [(each, stat.S_IXOTH) for each in path.parents if each not in out.parents]
            files = [(each, stat.S_IROTH) for each in (path, *path.rglob("*"))]
            for each, bit in (*gates, *files):
                found = each.stat()
                if not found.st_mode & bit:
                    shared = found.st_mode & bit << 3 and found.st_gid == own_group
                    allowed &= 0o770 if shared else 0o700
        return allowed


def _place(path: Path) -> Path:
    """Returns where a path's own entry is, which for a symbolic link is not where it leads."""
    return path.parent.resolve() / path.name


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
