"""What a new run keeps of the audit that it replaces."""

import itertools
import json
import shutil
from pathlib import Path

from auditor.folder.digests import MANIFEST, PSEUDONYM_KEY, SIGNED, sha256

KEPT = "kept"


def _manifest(out: Path) -> tuple[str | None, dict[str, str]]:
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        return str(manifest["audit_id"]), dict(manifest["outputs"])
    except (OSError, ValueError, KeyError, TypeError):
        return None, {}


def held_audit(out: Path) -> str | None:
    """The id of the audit in a folder."""
    return _manifest(out)[0]


def own_files(out: Path) -> set[str]:
    """The names that the audit in a folder uses, if it holds one."""
    audit_id, digests = _manifest(out)
    return {MANIFEST, PSEUDONYM_KEY, SIGNED, *digests} if audit_id else set()


def carry_over(out: Path, entries: list[Path], staging: Path) -> str | None:
    """Copies what people added or changed, and each file's mode. Returns a notice of any set aside.

    A signature covers a whole folder, so a signed audit is set aside whole.
    """
    audit_id, digests = _manifest(out)
    signed = (out / SIGNED).exists()
    own = own_files(out)
    label = "".join(filter(str.isalnum, audit_id or "earlier"))
    places = (
        Path(KEPT, f"{label}-{count}" if count > 1 else label) for count in itertools.count(1)
    )
    aside = next(place for place in places if not (out / place).exists())
    moved = []
    for file in [
        each
        for entry in entries
        for each in (entry, *([] if entry.is_symlink() else entry.rglob("*")))
    ]:
        name = file.relative_to(out).as_posix()
        new = staging / name
        taken = new.exists()
        if taken and name != PSEUDONYM_KEY and not file.is_symlink():
            shutil.copymode(file, new)
        if file.is_dir() and not file.is_symlink():
            if not taken and not any(each.startswith(f"{name}/") for each in digests):
                new.mkdir()
                shutil.copymode(file, new)
            continue
        if name == PSEUDONYM_KEY and taken and sha256(file) == sha256(new):
            continue  # the new key serves for both
        if name in own:
            if not signed and not (
                name in digests and file.is_file() and sha256(file) != digests[name]
            ):
                continue
        elif not taken:
            _copy(file, new)
            continue
        _copy(file, staging / aside / name)
        moved.append(name)
    if not moved:
        return None
    what = (
        "The earlier audit was signed, so it is"
        if signed
        else f"{', '.join(moved)} had been changed or added, and the earlier version is"
    )
    key = f" So is its {PSEUDONYM_KEY}: keep that back too." if PSEUDONYM_KEY in moved else ""
    return f"{what} kept in {out / aside}.{key}"


def _copy(file: Path, new: Path) -> None:
    new.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(file, new, follow_symlinks=False)
