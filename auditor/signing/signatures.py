"""Signing an audit's PDF, and checking the signatures. Nothing here uses the network.

Each signature's reason holds the SHA-256 of `manifest.json`, which holds that of every other file.
So a signature covers the whole folder, and not only the pages.
"""

import contextlib
import hashlib
import importlib.util
import io
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auditor.audits.opening import open_unaltered
from auditor.audits.verifying import verify
from auditor.errors import AuditError, CheckFailed, InputError, described
from auditor.folder.access import write_file
from auditor.folder.publish import locked
from auditor.results.audit import Audit
from auditor.signing.certificates import (
    Credentials,
    read_certificates,
    signer_of,
    vouches_for,
    why_it_cannot_sign,
)
from auditor.signing.revisions import only_signatures_added

SIGNED = "report.signed.pdf"
WAIT_SECONDS = 30
DECISIONS = {
    "approve": "Approved",
    "conditions": "Approved with conditions",
    "defer": "Deferred",
    "reject": "Rejected",
}
REASON = re.compile(r"(?P<statement>.*)\. Covers manifest\.json with SHA-256 (?P<hash>\w{64})\.")


@dataclass(frozen=True)
class Statement:
    """What a signer says. `decision` is a key of `DECISIONS`."""

    name: str
    role: str
    decision: str
    conditions: str | None = None


@dataclass(frozen=True)
class Signature:
    """One signature as it was found. `fault` says why it does not cover this folder, if so."""

    name: str
    holder: str
    statement: str
    date: str
    trusted: bool
    fault: str | None
    unfit: str | None  # why its certificate cannot stand behind it today

    def __str__(self) -> str:
        if self.fault:
            return f"The signature of {self.name} does not hold: {self.fault}."
        if self.unfit:
            return f"The certificate of {self.name} {self.unfit}."
        if not self.trusted:
            return f"A signature in the name of {self.name} is not from a trusted certificate."
        return f"Signed by {self.name} on {self.date} ({self.holder}): {self.statement}."


def sign(
    folder: Path, credentials: Credentials, statement: Statement, show: Callable[[Audit], None]
) -> Path:
    """Adds a signature to the folder's signed PDF, which the first signer creates.

    The folder is verified and shown to the signer first, and must not have changed since.
    """
    with locked(folder, WAIT_SECONDS):
        show(verify(folder)[0])
        shown = _manifest_hash(folder)
    with _pyhanko():
        signer = signer_of(credentials)
        with locked(folder, WAIT_SECONDS):
            if _manifest_hash(folder) != shown:
                raise CheckFailed(f"{folder} was replaced while you were signing. Read it again.")
            open_unaltered(folder)
            earlier = _signatures(folder, []) if (folder / SIGNED).exists() else []
            if faulty := [each for each in earlier if each.fault]:
                raise CheckFailed(f"{faulty[0]} Move {SIGNED} away to start again.")
            source = folder / (SIGNED if earlier else "report.pdf")
            if not source.is_file():
                raise InputError(f"{folder} has no report.pdf. Run the audit without --no-pdf.")
            signed = _with_signature(source, signer, statement, len(earlier) + 1)
            write_file(folder / SIGNED, signed, source.stat().st_mode)
    return folder / SIGNED


def trusted_signatures(folder: Path, trust: list[Path]) -> list[Signature]:
    """Returns every signature, or fails unless one that chains to `trust` covers this manifest.

    The caller checks that the files match the manifest.
    """
    with _pyhanko():
        roots = [each for file in trust for each in read_certificates(file, "--trust")]
        if not (folder / SIGNED).is_file():
            raise CheckFailed(f"{folder} is not signed: it has no {SIGNED}.")
        found = _signatures(folder, roots)
    if not any(each.trusted and not each.fault for each in found):
        opening = "No signature from a trusted certificate that is valid today covers this folder."
        raise CheckFailed("\n".join([opening, *map(str, found)]))
    return found


@contextlib.contextmanager
def _pyhanko() -> Iterator[None]:
    """Says how to get pyHanko, and keeps its tracebacks and its own warnings off the terminal."""
    if importlib.util.find_spec("pyhanko") is None:
        raise AuditError("Signatures need pyHanko: pip install 'gnn-audit[sign]'")
    silence = logging.NullHandler()
    loggers = [logging.getLogger(name) for name in ("pyhanko", "pyhanko_certvalidator")]
    for logger in loggers:
        logger.addHandler(silence)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "DSA is deprecated")  # it imports every algorithm
            yield
    finally:
        for logger in loggers:
            logger.removeHandler(silence)


def _manifest_hash(folder: Path) -> str:
    return hashlib.sha256((folder / "manifest.json").read_bytes()).hexdigest()


def _one_line(text: object) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())


def _with_signature(source: Path, signer: Any, statement: Statement, number: int) -> bytes:
    """Returns the PDF with an invisible signature appended, which keeps it valid PDF/A."""
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign import fields, signers

    said = f"{DECISIONS[statement.decision]}, as {statement.role}"
    if statement.conditions:
        said += f". Conditions: {statement.conditions.rstrip('.')}"
    digest = _manifest_hash(source.parent)
    field = f"Signature{number}"
    details = signers.PdfSignatureMetadata(
        field_name=field,
        name=_one_line(statement.name),
        reason=f"{_one_line(said)}. Covers manifest.json with SHA-256 {digest}.",
        subfilter=fields.SigSeedSubFilter.PADES,
    )
    place = fields.SigFieldSpec(field, readable_field_name=f"Signature of {details.name}")
    writer = IncrementalPdfFileWriter(io.BytesIO(source.read_bytes()))
    return signers.PdfSigner(details, signer, new_field_spec=place).sign_pdf(writer).getvalue()


def _signatures(folder: Path, roots: list[Any]) -> list[Signature]:
    from pyhanko.pdf_utils.reader import PdfFileReader

    content = (folder / SIGNED).read_bytes()
    report = folder / "report.pdf"
    if not report.is_file() or not content.startswith(report.read_bytes()):
        raise CheckFailed(f"{SIGNED} is not a signed copy of this folder's report.pdf.")
    digest = _manifest_hash(folder)
    try:
        reader = PdfFileReader(io.BytesIO(content))
        embedded = reader.embedded_regular_signatures
        revisions = [each.signed_revision for each in embedded]
        each_signed = revisions == list(range(1, reader.total_revisions))
        untouched = each_signed and only_signatures_added(reader)
        found = [_checked(each, roots, digest) for each in embedded]
        complete = any(sum([*each.byte_range][-2:]) == len(content) for each in embedded)
    except Exception as error:  # a damaged PDF can raise anything in its parser
        raise CheckFailed(f"{SIGNED} is damaged ({described(error)}).") from None
    if not (untouched and complete):
        raise CheckFailed(f"{SIGNED} holds something that audit sign did not put there.")
    return found


def _checked(embedded: Any, roots: list[Any], digest: str) -> Signature:
    from pyhanko.sign.validation import (
        KeyUsageConstraints,
        SignatureCoverageLevel,
        validate_pdf_signature,
    )
    from pyhanko_certvalidator import ValidationContext

    anchors = [each for each in roots if vouches_for(each, embedded.signer_cert)]
    context = ValidationContext(trust_roots=anchors, allow_fetching=False)
    any_usage = KeyUsageConstraints(key_usage=set())  # `why_it_cannot_sign` checks that
    status = validate_pdf_signature(embedded, context, key_usage_settings=any_usage, skip_diff=True)
    whole = (
        status.coverage is not None and status.coverage >= SignatureCoverageLevel.ENTIRE_REVISION
    )
    reason = REASON.fullmatch(_one_line(embedded.sig_object.get("/Reason", "")))
    unfit = why_it_cannot_sign(embedded.signer_cert)
    fault = None
    if not (status.intact and status.valid and whole):
        fault = "the PDF was changed after it was signed"
    elif reason is None or reason["hash"] != digest:
        fault = "it was made for another manifest.json"
    return Signature(
        name=_one_line(embedded.sig_object.get("/Name", "an unnamed signer")),
        holder=_one_line(status.signing_cert.subject.human_friendly),
        statement=reason["statement"] if reason else "",
        date=str(status.signer_reported_dt)[:10],
        trusted=status.trusted and not unfit,
        fault=fault,
        unfit=unfit,
    )
