"""The documents of one audit, by file name."""

from auditor.report.html import report_html, spec_yaml, summary_markdown
from auditor.report.pdf import typeset
from auditor.results.audit import Results


def documents(results: Results, stored: bytes, *, pdf: bool) -> dict[str, bytes]:
    """`stored` is `results.json` as it is on disk, which the PDF carries byte for byte."""
    html = report_html(results)
    files = {"report.html": html.encode(), "summary.md": summary_markdown(results).encode()}
    attachments = {"results.json": stored, "spec.yaml": spec_yaml(results).encode()}
    if pdf and (typeset_pdf := typeset(html, attachments, results.about.date)):
        files["report.pdf"] = typeset_pdf
    return files
