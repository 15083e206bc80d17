"""Making an output folder appear whole or not at all, with nothing of an earlier one lost."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from auditor.errors import AuditError, InputError
from auditor.folder.access import Inputs, restrict
from auditor.folder.carry_over import carry_over, held_audit
from auditor.folder.digests import GIT_ATTRIBUTES, MANIFEST

Notify = Callable[[str], None]
ENDINGS = ("partial", "previous", "lock")


@contextlib.contextmanager
def publishing(out: Path, inputs: Inputs, notify: Notify = print) -> Iterator[Path]:
    """Yields an empty folder, which replaces `out` if the block finishes.

    It is apart from the `inputs`, and no more open than they are.

    A mount point cannot be renamed, so there the work is done inside it, and its files are moved.
    """
    inputs.check_apart(out)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    staging, previous, _ = _places(out)
    allowed = inputs.allowed_mode(out)
    with locked(out):
        _restore(previous, out)
        _check_replaceable(out)
        for stale in (staging, previous):
            shutil.rmtree(stale, ignore_errors=True)
        staging.mkdir(mode=allowed)
        try:
            if out.exists():
                _copy_access(out, staging)
                restrict(staging, allowed)
            yield staging
            written = list(staging.rglob("*"))
            notice = carry_over(out, _entries(out), staging) if out.exists() else None
            if not (staging / GIT_ATTRIBUTES).exists():
                (staging / GIT_ATTRIBUTES).write_bytes(b"* -text\n")
                written.append(staging / GIT_ATTRIBUTES)
            for path in written:
                restrict(path, allowed)
            _swap(out, staging, previous)
        finally:
            _restore(previous, out)
            for stale in (staging, previous):
                shutil.rmtree(stale, ignore_errors=True)
    if notice:
        notify(notice)


def _places(out: Path) -> list[Path]:
    """Where a folder's new version, its earlier one and its lock are kept."""
    inside = out.is_dir() and (os.path.ismount(out) or not os.access(out.parent, os.W_OK))
    return [(out if inside else out.parent) / f".{out.name}.{end}" for end in ENDINGS]


def _entries(out: Path) -> list[Path]:
    """What a folder holds, without this module's own files, and with the manifest first."""
    ours = {f".{out.name}.{end}" for end in ENDINGS} | {"lost+found"}
    return sorted(
        (each for each in out.iterdir() if each.name not in ours),
        key=lambda each: each.name != MANIFEST,
    )


def _copy_access(out: Path, staging: Path) -> None:
    with contextlib.suppress(OSError, AttributeError):  # not ours to give, or Windows
        os.chown(staging, -1, out.stat().st_gid)
    shutil.copymode(out, staging)


def _swap(out: Path, staging: Path, previous: Path) -> None:
    with contextlib.suppress(OSError):  # a bind mount shows only by refusing
        if out.exists():
            out.rename(previous)
    if not out.exists():
        staging.rename(out)
        return
    previous.mkdir()
    for entry in _entries(out):
        shutil.move(entry, previous)
    for entry in reversed(_entries(staging)):
        shutil.move(entry, out)


def _restore(previous: Path, out: Path) -> None:
    """Puts the earlier audit back, if a swap was cut short. The manifest marks a whole one."""
    if not previous.exists() or (out / MANIFEST).exists():
        return
    if not out.exists():
        previous.rename(out)
        return
    for entry in reversed(_entries(previous)):
        shutil.rmtree(out / entry.name, ignore_errors=True)
        shutil.move(entry, out / entry.name)


@contextlib.contextmanager
def locked(out: Path, seconds: float = 0) -> Iterator[None]:
    """Holds the lock that guards every change to an audit folder, waiting so long for it."""
    file = _places(out.resolve())[-1]
    try:
        held = filelock.FileLock(file).acquire(timeout=seconds)
    except filelock.Timeout:
        raise AuditError(
            f"Another audit is writing to {out}. Wait for it, or use another --out."
        ) from None
    except PermissionError:
        raise AuditError(f"{file.parent} cannot be written to. Give another --out.") from None
    with held:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows keeps an open file
                file.unlink()


def _check_replaceable(out: Path) -> None:
    if Path.cwd().is_relative_to(out):
        raise InputError(f"{out} is replaced as a whole, so it cannot hold the current folder.")
    if out.exists() and not held_audit(out) and (not out.is_dir() or _entries(out)):
        raise InputError(f"{out} exists and is not an audit folder. Give another --out.")
