"""Writing files outside an audit folder, over nothing but our own earlier copies."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from auditor.errors import InputError
from auditor.folder.access import Inputs, write_file
from auditor.folder.carry_over import own_files
from auditor.folder.digests import sha256

RECORD = ".audit-copies"  # the digests of the files that were written here


def check_not_audited(file: Path, option: str) -> None:
    """Refuses a file that an audit's manifest lists, or the manifest itself."""
    file = file.resolve()
    for folder in file.parents[:2]:
        if file.relative_to(folder).as_posix() in own_files(folder):
            raise InputError(f"{option} {file} is part of an audit, which would no longer verify.")


def check_replaceable(
    file: Path, inputs: Inputs, option: str = "--out", fresh: Collection[str] = ()
) -> None:
    """Refuses a file that exists, unless we wrote it as it is, or its digest is `fresh`."""
    check_not_audited(file, option)
    inputs.check_apart(file, option)
    if file.exists() and not (file.is_file() and sha256(file) in {*_ours(file.parent), *fresh}):
        raise InputError(
            f"{file} exists, and this command did not write it as it is. Move it, or give another"
            f" {option}."
        )


def _ours(out: Path) -> set[str]:
    record = out / RECORD
    return set(record.read_text(encoding="utf-8").split()) if record.is_file() else set()


def write_copies(
    out: Path, files: dict[str, bytes], inputs: Inputs, option: str = "--out"
) -> list[Path]:
    """Writes all of the files, or none if one would replace something that we did not write.

    None is more open than the `inputs` that it was made from.
    """
    fresh = {hashlib.sha256(content).hexdigest() for content in files.values()}
    for name in files:
        check_replaceable(out / name, inputs, option, fresh)
    out.mkdir(parents=True, exist_ok=True)
    write_file(out / RECORD, "".join(f"{each}\n" for each in sorted(_ours(out) | fresh)).encode())
    for name, content in files.items():
        write_file(out / name, content, inputs.allowed_mode(out / name))
    return [out / name for name in files]
