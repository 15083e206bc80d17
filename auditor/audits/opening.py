"""Reading an audit folder's records, and refusing them if they were altered."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from auditor.audits.migration import in_format_4
from auditor.audits.opinion import with_opinion
from auditor.audits.registry import TASKS
from auditor.errors import CheckFailed, InputError
from auditor.folder import digests
from auditor.folder.digests import MANIFEST, RESULTS
from auditor.results.audit import FORMAT_VERSION, Audit, Manifest, Results

Stored = TypeVar("Stored", bound=BaseModel)


class NewerFormat(InputError):
    """A folder from a later release."""


def _results(values: dict[str, Any]) -> Audit:
    """Returns the results in today's shape. An earlier format gets the opinion that it printed."""
    kind = TASKS[values.get("task", Results.model_fields["task"].default)]
    if values["format_version"] == FORMAT_VERSION:
        return kind.results.model_validate(values)
    results = kind.results.model_validate(in_format_4(values))
    return with_opinion(
        kind.old_formats.migrated(results) if results.format_version < 3 else results
    )


def _read(parse: Callable[[dict[str, Any]], Stored], file: Path) -> tuple[Stored, dict[str, Any]]:
    """A stored record, and its values as they are in the file."""
    try:
        values = json.loads(file.read_bytes())
        if (version := values["format_version"]) > FORMAT_VERSION:
            raise NewerFormat(
                f"{file} is in format {version}, and this release reads formats up to "
                f"{FORMAT_VERSION}. Upgrade audit to open it."
            )
        return parse(values), values
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Is this an audit folder?") from None
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{file} is damaged at {where}.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{file} is damaged, or was not written by audit.") from None


def read_results(file: Path) -> Audit:
    """The results in any format so far, migrated.

    Results that do not match their id are refused.
    """
    results, values = _read(_results, file)
    if digests.audit_id(values) != results.audit_id:
        raise CheckFailed(f"{file} does not match its audit id, so it has been altered.")
    return results


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, which results can be rendered without."""
    file = folder / MANIFEST
    return _read(Manifest.model_validate, file)[0] if file.exists() else None


def open_folder(folder: Path) -> tuple[Audit, Manifest, list[str]]:
    """The records, and each way in which the files differ from the digests that they hold."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    problems: list[str] = []
    try:
        manifest = _read(Manifest.model_validate, folder / MANIFEST)[0]
        problems += digests.altered_files(folder, manifest)
        results, values = _read(_results, folder / RESULTS)
    except NewerFormat:
        raise
    except InputError as error:
        raise failure([*problems, str(error)], f"{folder} does not verify") from None
    listed = manifest.outputs
    problems += [
        f"{name} is not in the manifest"
        for name in {RESULTS, "report.html", *results.required_files, *results.files} - set(listed)
    ]
    if not manifest.audit_id == results.audit_id == digests.audit_id(values):
        problems.append(f"{RESULTS} does not match the audit id")
    if (manifest.inputs, manifest.format_version) != (
        results.provenance.inputs,
        results.format_version,
    ):
        problems.append(f"{MANIFEST} and {RESULTS} differ on the inputs or the format")
    if not problems:
        problems += _outside_the_id(folder, results, manifest)
    return results, manifest, problems


def _outside_the_id(folder: Path, results: Audit, manifest: Manifest) -> list[str]:
    """The files that are not those which the audit id was made from. Format 1 recorded none."""
    found = dict(manifest.outputs)
    for name in set(digests.DOCUMENTS) & set(found):
        found[name] = digests.document_digest((folder / name).read_bytes(), results.audit_id)
    differ = [name for name, digest in results.files.items() if found[name] != digest]
    if results.files:
        differ += sorted(set(found) - {*results.files, *digests.DOCUMENTS, RESULTS, "report.pdf"})
    return [f"{name} is not the file that this audit id covers" for name in differ]


def open_unaltered(folder: Path) -> tuple[Audit, Manifest]:
    """The records of a folder whose files all match their digests."""
    results, manifest, problems = open_folder(folder)
    if problems:
        raise failure(problems, f"{folder} does not verify")
    return results, manifest


def failure(problems: list[str], heading: str) -> CheckFailed:
    return CheckFailed("\n  ".join([f"{heading}:", *problems[:20]]))
