"""Hashes that tie an audit's files together."""

import hashlib
import json
from pathlib import Path
from typing import Any

from auditor.results.audit import Audit, Manifest
from auditor.spec.loader import sheet_of

MANIFEST = "manifest.json"
RESULTS = "results.json"
SHARED = "results.shared.json"  # what the PDF carries
ALIASES = "evidence/aliases.csv"
PSEUDONYM_KEY = "pseudonyms.csv"
SIGNED = "report.signed.pdf"
GIT_ATTRIBUTES = ".gitattributes"  # keeps git from changing the ends of lines, and so the hashes


# These print the audit id, so their digests in the results are taken with the id blanked out.
DOCUMENTS = ("report.html", "summary.md", SHARED)


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def audit_id(results: dict[str, Any]) -> str:
    """Printed on every page, and a digest of everything else in `results.json`."""
    rest = {key: value for key, value in results.items() if key != "audit_id"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()[:16]


def with_audit_id(results: Audit) -> Audit:
    return results.model_copy(update={"audit_id": audit_id(json.loads(results.to_json()))})


def document_digest(content: bytes, printed_id: str) -> str:
    """Of a document, whatever id it prints."""
    return hashlib.sha256(content.replace(printed_id.encode(), b"\0")).hexdigest()


def seal(folder: Path, manifest: Manifest) -> str:
    """A digest of the manifest and of every file that it lists, the PDF among them."""
    lines = (f"{sha256(folder / name)} {name}\n" for name in sorted([MANIFEST, *manifest.outputs]))
    return hashlib.sha256("".join(lines).encode()).hexdigest()[:32]


def unlisted_files(folder: Path, manifest: Manifest) -> list[str]:
    names = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    return sorted(names - {MANIFEST, PSEUDONYM_KEY, SIGNED, GIT_ATTRIBUTES, *manifest.outputs})


def altered_files(folder: Path, manifest: Manifest) -> list[str]:
    problems = []
    for name, digest in manifest.outputs.items():
        file = folder / name
        if not file.resolve().is_relative_to(folder.resolve()) or not file.is_file():
            problems.append(f"{name} is missing")
        elif sha256(file) != digest:
            problems.append(f"{name} has been altered")
    return problems


def input_digest(path: Path) -> str:
    """Of a file, of the workbook that holds a sheet, or of a folder's files and their names."""
    path = sheet_of(path)[0]
    if not path.is_dir():
        return sha256(path)
    files = sorted(file for file in path.rglob("*") if file.is_file())
    lines = (f"{sha256(file)} {file.relative_to(path).as_posix()}\n" for file in files)
    return hashlib.sha256("".join(lines).encode()).hexdigest()
