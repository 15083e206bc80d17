"""`audit apply`: an audit's remedy, on new data."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from auditor.audits.kind import Shipped
from auditor.audits.opening import open_unaltered, read_results
from auditor.audits.registry import TASKS, resolve
from auditor.commands.audited_spec import as_audited
from auditor.errors import InputError
from auditor.folder.access import Inputs
from auditor.folder.copies import check_replaceable, write_copies
from auditor.folder.digests import RESULTS
from auditor.folder.saved_remedies import SIGNATURE, read_candidate, settings_file
from auditor.folder.tables import csv_bytes, without_escapes
from auditor.results.audit import Audit
from auditor.spec.loader import Request
from auditor.tasks.signature import InputSignature


def apply(folder: Path, request: Request, remedy: str | None, out: Path | None) -> pd.DataFrame:
    """What the model gives for the spec's data, as submitted and under the remedy."""
    results, manifest = open_unaltered(folder)
    if results.format_version == 1:
        raise InputError(f"{folder} is from a release that saved no remedy. Run the audit again.")
    kind, request = resolve(request)
    if kind.name != results.task:
        raise InputError(f"{folder} is an audit of {results.task}, and the spec is not.")
    inputs = Inputs.of(request) | Inputs(Inputs.of_audit(folder, manifest).named)
    if out:
        check_replaceable(out, inputs)
    signature = signature_of(folder, results)
    name = remedy or results.recommendation.remedy
    if name in results.provenance.spec.get("challengers", {}):
        raise InputError(f"{name} is a challenger, which is your own model: run it, and audit it.")
    candidate = read_candidate(folder, kind.remedies, name)
    request = as_audited(replace(request, checks_decisions=False), results, signature, candidate)
    rows = kind.apply(Shipped(folder, results, signature, candidate), request)
    if out:
        write_copies(out.parent, {out.name: csv_bytes(rows)}, inputs)
    return without_escapes(pd.DataFrame(rows))


def what_was_applied(folder: Path, remedy: str | None) -> str:
    """Returns which remedy `apply` ran from this folder, and what the audit had against it."""
    advice = read_results(folder / RESULTS).recommendation
    if remedy not in (None, advice.remedy):
        return f"Applied {remedy}, which is not what the audit advises."
    if advice.remedy == "none":
        return "The audit advises no remedy, so none was applied."
    if advice.failed_test:
        return (
            f"Applied {advice.remedy}. It failed the audit’s final test, so do not adopt it"
            f" without another. {advice.contradiction}"
        )
    return f"Applied {advice.remedy}, as the audit advises."


def signature_of(folder: Path, results: Audit) -> InputSignature:
    """The folder's own, or as much of one as an earlier format shows."""
    if (file := settings_file(folder, SIGNATURE)).exists():
        return InputSignature.model_validate_json(file.read_bytes())
    return TASKS[results.task].old_formats.signature(folder, results)
