"""Filling an audit folder, the manifest last."""

from pathlib import Path

from auditor.folder.evidence import Evidence, write_evidence
from auditor.folder.manifest import MANIFEST, PSEUDONYM_KEY, RESULTS, sha256
from auditor.report.documents import documents
from auditor.results.audit import Manifest, Results
from auditor.spec.loader import Request


def write_folder(folder: Path, results: Results, evidence: Evidence, *, pdf: bool) -> None:
    stored = results.to_json().encode()
    (folder / RESULTS).write_bytes(stored)
    write_evidence(folder, results, evidence)
    for name, content in documents(results, stored, pdf=pdf).items():
        (folder / name).write_bytes(content)


def write_manifest(
    folder: Path,
    results: Results,
    request: Request,
    device: str,
    threads: int,
    timings: dict[str, float],
) -> None:
    """The pseudonym key is not listed, so that it can be kept back from whoever verifies."""
    files = sorted(
        file for file in folder.rglob("*") if file.is_file() and file.name != PSEUDONYM_KEY
    )
    manifest = Manifest(
        audit_id=results.audit_id,
        spec_file=str(request.file or request.folder / "spec.yaml"),
        inputs=results.provenance.inputs,
        outputs={file.relative_to(folder).as_posix(): sha256(file) for file in files},
        versions=results.provenance.versions,
        seeds=list(dict.fromkeys([request.spec.seed, *request.spec.repeat_seeds])),
        device=device,
        threads=threads,
        timings=timings,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
