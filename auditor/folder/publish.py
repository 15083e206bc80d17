"""Making an output folder appear whole or not at all."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from auditor.errors import AuditError, InputError
from auditor.folder.manifest import MANIFEST, PSEUDONYM_KEY


@contextlib.contextmanager
def publishing(out: Path) -> Iterator[Path]:
    """Yields an empty folder, which replaces `out` if the block finishes."""
    out = out.resolve()
    staging, previous, lock = (
        out.with_name(f".{out.name}.{end}") for end in ("partial", "previous", "lock")
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with _locked(lock, out):
        if previous.exists() and not out.exists():  # killed between the two renames below
            previous.rename(out)
        _check_replaceable(out)
        for stale in (staging, previous):
            shutil.rmtree(stale, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            if out.exists():
                _carry_over(out, staging)
                out.rename(previous)
            staging.rename(out)
        finally:
            if previous.exists() and not out.exists():
                previous.rename(out)
            for stale in (staging, previous):
                shutil.rmtree(stale, ignore_errors=True)


@contextlib.contextmanager
def _locked(file: Path, out: Path) -> Iterator[None]:
    try:
        held = filelock.FileLock(file).acquire(blocking=False)
    except filelock.Timeout:
        raise AuditError(
            f"Another audit is writing to {out}. Wait for it, or use another --out."
        ) from None
    except PermissionError:
        raise AuditError(f"{out.parent} cannot be written to. Give another --out.") from None
    with held:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows keeps an open file
                file.unlink()


def _contents(out: Path) -> tuple[str | None, set[str]]:
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        return manifest["audit_id"], {MANIFEST, PSEUDONYM_KEY, *manifest["outputs"]}
    except (OSError, ValueError, KeyError, TypeError):
        return None, set()


def held_audit(out: Path) -> str | None:
    """The id of the audit in a folder."""
    return _contents(out)[0]


def _check_replaceable(out: Path) -> None:
    if Path.cwd().is_relative_to(out):
        raise InputError(f"{out} is replaced as a whole, so it cannot hold the current folder.")
    if out.exists() and not held_audit(out) and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not an audit folder. Give another --out.")


def _carry_over(out: Path, staging: Path) -> None:
    """Files that people added to the earlier audit, such as a signed copy, are kept."""
    _, ours = _contents(out)
    for file in out.rglob("*"):
        name = file.relative_to(out).as_posix()
        if (
            (file.is_symlink() or file.is_file())
            and name not in ours
            and not (staging / name).exists()
        ):
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, staging / name, follow_symlinks=False)
