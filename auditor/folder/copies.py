"""Writing files outside an audit folder, over nothing but our own earlier copies."""

import hashlib
from pathlib import Path

from auditor.errors import InputError
from auditor.folder.digests import sha256
from auditor.folder.earlier import own_files

RECORD = ".audit-copies"  # the digests of the files that were written here


def check_not_audited(file: Path, option: str) -> None:
    """Refuses a file that an audit's manifest lists, or the manifest itself."""
    file = file.resolve()
    for folder in file.parents[:2]:
        if file.relative_to(folder).as_posix() in own_files(folder):
            raise InputError(f"{option} {file} is part of an audit, which would no longer verify.")


def starts_with(file: Path, opening: bytes) -> bool:
    with file.open("rb") as content:
        return content.read(len(opening)) == opening


def write_copies(out: Path, files: dict[str, bytes], option: str = "--out") -> list[Path]:
    """Writes all of the files, or none if one would replace something that we did not write."""
    record = out / RECORD
    ours = set(record.read_text(encoding="utf-8").split()) if record.is_file() else set()
    fresh = {hashlib.sha256(content).hexdigest() for content in files.values()}
    for name in files:
        check_not_audited(out / name, option)
        if (out / name).exists() and not (
            (out / name).is_file() and sha256(out / name) in ours | fresh
        ):
            raise InputError(
                f"{out / name} exists, and is not a copy that this command wrote. Move it, or"
                f" give another {option}."
            )
    out.mkdir(parents=True, exist_ok=True)
    record.write_text("\n".join(sorted(ours | fresh)) + "\n", encoding="utf-8")
    for name, content in files.items():
        partial = out / f".{name}.partial"
        partial.write_bytes(content)
        partial.replace(out / name)
    return [out / name for name in files]
