"""`audit render`, `explain`, `compare` and `trend`: further documents from finished audits."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from auditor.audits.opening import open_unaltered, read_manifest, read_results
from auditor.audits.registry import TASKS, resolve
from auditor.commands.rerun import audited_request
from auditor.errors import InputError, TemplateError
from auditor.folder.access import Inputs
from auditor.folder.digests import DOCUMENTS, RESULTS
from auditor.report.documents.comparison import comparison
from auditor.report.documents.files import documents
from auditor.report.documents.html import check_overrides, read_templates, render
from auditor.report.documents.trend import trend_documents
from auditor.report.tasks import report_of
from auditor.results.audit import Audit
from auditor.results.record import Record


def inputs_of(*folders: Path, templates: Path | None = None) -> Inputs:
    """Returns what must be left alone when documents are made from these audits."""
    inputs = Inputs((templates,) if templates else ())
    for folder in folders:
        inputs |= Inputs.of_audit(folder, read_manifest(folder))
    return inputs


def rendered(
    folder: Path, templates: Path | None, pdf: bool
) -> tuple[dict[str, bytes], str | None]:
    """Returns the documents by name, and a notice if they had to be the folder's own."""
    results = read_results(folder / RESULTS)
    if templates:
        style = results.style.model_copy(update={"templates": read_templates(templates)})
        results = results.model_copy(update={"style": style})
    try:
        check_overrides(results.style.templates)
        return documents(results, pdf=pdf), None
    except TemplateError as error:
        if templates:
            raise
        listed = open_unaltered(folder)[1].outputs
        names = [name for name in (*DOCUMENTS, *["report.pdf"] * pdf) if name in listed]
        notice = (
            f"{error} So these are copies of the folder's own documents, checked against its"
            " hashes. They may show real ids."
        )
        return {name: (folder / name).read_bytes() for name in names}, notice


@dataclass(frozen=True)
class Explanation:
    """What can be said of one more node of an audit."""

    results: Audit
    record: Record

    def text(self) -> str:
        return report_of(self.results).explanation(self.results, self.record)

    def page(self) -> str:
        template = report_of(self.results).explanation_template
        return render(template, self.results, explanation=self.record)


def explained(folder: Path, name: str, spec: Path | None, trust_code: bool) -> Explanation:
    """Explains the node with this id or alias."""
    results, manifest = open_unaltered(folder)
    kind, request = resolve(audited_request(results, manifest, spec, trust_code))
    if kind.explain is None:
        raise InputError(f"audit explain does not cover an audit of {results.task}.")
    return Explanation(results, kind.explain(folder, results, request, name))


def compared(old: Path, new: Path) -> str:
    """Returns what changed between two audits, as Markdown."""
    before, after = (read_results(folder / RESULTS) for folder in (old, new))
    return comparison(before, after)


def trend_files(folders: list[Path], *, pdf: bool) -> dict[str, bytes]:
    """Returns the report on the finding that leads the latest audit, over all of them."""
    opened = sorted(((open_unaltered(f)[0], f) for f in folders), key=lambda p: p[0].about.date)
    if len({results.audit_id for results, _ in opened}) < max(len(opened), 2):
        raise InputError("A trend needs two or more audits, each given once.")
    latest = opened[-1][0]
    kind = TASKS[latest.task]
    if kind.over_time is None:
        raise InputError(f"audit trend does not cover an audit of {latest.task}.")
    leading = latest.findings[latest.leading]
    dates = Counter(results.about.date for results, _ in opened)
    audits = {}
    for results, folder in opened:
        matters = [each.subject_matter for each in results.findings]
        if leading.subject_matter not in matters:
            raise InputError(
                f"{folder} has no finding on {leading.metric} by {leading.grouping}, which leads"
                " the latest audit."
            )
        date = results.about.date
        period = f"{date} ({results.audit_id[:6]})" if dates[date] > 1 else str(date)
        audits[period] = (folder, results, matters.index(leading.subject_matter))
    trend, findings = kind.over_time(audits)
    dated = [f.model_copy(update={"period": p}) for f, p in zip(findings, audits, strict=True)]
    return trend_documents([results for results, _ in opened], trend, dated, pdf)
