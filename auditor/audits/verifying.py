"""Checking an audit folder from its own files alone."""

import hashlib
from pathlib import Path

from auditor.audits.opening import failure, open_folder
from auditor.audits.registry import TASKS
from auditor.folder.digests import RESULTS, SHARED
from auditor.results.audit import FORMAT_VERSION, Audit, Manifest
from auditor.results.findings import Finding
from auditor.statistics.verdicts import doubted


def verify(folder: Path) -> tuple[Audit, Manifest]:
    """The records of a folder whose digests hold and whose evidence gives its findings."""
    results, manifest, problems = open_folder(folder)
    try:
        problems += _pdf_problems(folder, results)
        problems += TASKS[results.task].differences(folder, results)
    except (KeyError, ValueError, IndexError, OSError, StopIteration) as error:
        problems.append(f"{results.required_files[0]} does not fit {RESULTS} ({error})")
    if problems:
        raise failure(problems, f"{folder} does not verify")
    return results, manifest


def _pdf_problems(folder: Path, results: Audit) -> list[str]:
    """The PDF holds the audit id, so the id cannot cover it. It must carry this audit's results."""
    if not (folder / "report.pdf").is_file():
        return []
    import pypdf

    try:
        pdf = pypdf.PdfReader(folder / "report.pdf")
        attached = pdf.attachments[RESULTS]
        keywords = str(pdf.metadata.get("/Keywords", "")) if pdf.metadata else ""
    except (pypdf.errors.PyPdfError, KeyError, ValueError, TypeError, AttributeError):
        return ["report.pdf cannot be read, or does not carry the results"]
    carried = SHARED if results.format_version > 2 else RESULTS
    if not (folder / carried).is_file() or attached != [(folder / carried).read_bytes()]:
        return ["report.pdf carries other results than this folder's"]
    html = hashlib.sha256((folder / "report.html").read_bytes()).hexdigest()
    if results.format_version > 1 and html not in keywords:
        return ["report.pdf was not made from this report.html"]
    return []


def passes_now_in_doubt(folder: Path, results: Audit) -> list[Finding]:
    """The passes of an earlier format that today's rule would not give, with today's doubts."""
    if results.format_version == FORMAT_VERSION:
        return []
    today = TASKS[results.task].old_formats.findings_today(folder, results)
    found = []
    for stored, fresh in zip(results.findings, today, strict=False):
        kinds = {doubt.kind for doubt in fresh.doubts}
        now = doubted(fresh, [doubt for doubt in stored.doubts if doubt.kind not in kinds])
        if stored.verdict == "within" and now.verdict != "within":
            found.append(now)
    return found


def cautions(results: Audit) -> list[str]:
    """What must be added when a folder of an earlier format passes."""
    is_old = results.format_version < FORMAT_VERSION
    return TASKS[results.task].old_formats.cautions(results) if is_old else []
