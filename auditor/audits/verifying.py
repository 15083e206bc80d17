"""Checking an audit folder from its own files alone."""

import hashlib
from pathlib import Path

from auditor.audits.opening import failure, open_folder
from auditor.audits.registry import TASKS
from auditor.folder.digests import RESULTS, SHARED
from auditor.results.audit import FORMAT_VERSION, Audit, Manifest


def verify(folder: Path) -> tuple[Audit, Manifest]:
    """The records of a folder whose digests hold and whose evidence gives its findings."""
    results, manifest, problems = open_folder(folder)
    try:
        problems += _pdf_problems(folder, results)
        problems += TASKS[results.task].evidence(folder, results).differences()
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


def by_todays_rule(folder: Path, results: Audit) -> Audit:
    """Returns the results with the findings and opinion that today's audit would give."""
    if results.format_version == FORMAT_VERSION:
        return results
    return TASKS[results.task].evidence(folder, results).today()


def cautions(results: Audit) -> list[str]:
    """Returns what must be added when a folder of an earlier format passes."""
    if results.format_version == 3:
        return [
            "It is in format 3, so its figures were recomputed and its doubts were taken as read. A"
            " rerun repeats only the submitted model's values."
        ]
    return TASKS[results.task].old_formats.cautions(results) if results.format_version < 3 else []
