"""Filling an audit folder: the evidence first, as the audit id covers it, and the manifest last."""

from pathlib import Path

from auditor.folder import digests
from auditor.folder.digests import ALIASES, MANIFEST, PSEUDONYM_KEY, RESULTS, SHARED
from auditor.folder.tables import as_text, write_csv
from auditor.report.documents.files import documents, pdf_of
from auditor.results.aliases import private
from auditor.results.audit import Audit, Manifest
from auditor.spec.loader import Request


def _hashes(folder: Path) -> dict[str, str]:
    """The pseudonym key is not listed, so that it can be kept back from whoever verifies."""
    files = sorted(
        file for file in folder.rglob("*") if file.is_file() and file.name != PSEUDONYM_KEY
    )
    return {file.relative_to(folder).as_posix(): digests.sha256(file) for file in files}


def write_documents(folder: Path, results: Audit, *, pdf: bool) -> Audit:
    """Returns the results with the id that covers these and the evidence, which is there."""
    if not (results.style.identifies or results.style.pseudonymised):
        aliases = private(results)[1]
        columns = {"alias": list(aliases.values()), "node": list(aliases)}
        write_csv(folder / ALIASES, {name: as_text(values) for name, values in columns.items()})
    results, files = _with_documents(results.model_copy(update={"files": _hashes(folder)}))
    stored = results.to_json().encode()
    if pdf and (typeset := pdf_of(files["report.html"].decode(), results, files[SHARED])):
        files["report.pdf"] = typeset
    for name, content in (files | {RESULTS: stored}).items():
        (folder / name).write_bytes(content)
    return results


def _with_documents(results: Audit) -> tuple[Audit, dict[str, bytes]]:
    """The documents print the id that covers them, so they are first written with a draft id."""

    def sealed(covered: dict[str, str]) -> Audit:
        return digests.with_audit_id(results.model_copy(update={"files": results.files | covered}))

    draft = sealed({})
    drafts = documents(draft, pdf=False)
    covered = {name: digests.document_digest(text, draft.audit_id) for name, text in drafts.items()}
    final = sealed(covered)
    files = {
        name: text.replace(draft.audit_id.encode(), final.audit_id.encode())
        for name, text in drafts.items()
    }
    if results.style.templates and documents(final, pdf=False) != files:
        # An owner's template prints part of the id. Then the seal covers it, and the id cannot.
        return draft, drafts
    return final, files


def write_manifest(
    folder: Path,
    results: Audit,
    request: Request,
    device: str,
    threads: int,
    timings: dict[str, float],
) -> None:
    manifest = Manifest(
        audit_id=results.audit_id,
        spec_file=str(request.file or request.folder / "spec.yaml"),
        inputs=results.provenance.inputs,
        outputs=_hashes(folder),
        versions=results.provenance.versions,
        seeds=list(dict.fromkeys([request.spec.seed, *request.spec.repeat_seeds])),
        device=device,
        threads=threads,
        timings=timings,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
