"""The documents of one audit, by file name."""

import contextlib
import gc
from collections.abc import Iterator
from html import escape

from auditor.report.documents.html import render, report_html, summary_markdown
from auditor.report.documents.pdf import typeset
from auditor.report.sections.record import spec_yaml
from auditor.results.aliases import private
from auditor.results.audit import Audit

SHARED = "results.shared.json"  # the results as the documents show them


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Typesetting keeps nearly all that it makes, so looking for garbage only slows it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on and not gc.get_freeze_count():
            gc.freeze()  # with the next line, this ages the new objects without scanning them
            gc.unfreeze()
        if was_on:
            gc.enable()


@_without_collection()
def pdf_of(html: str, results: Audit, shared: bytes) -> bytes | None:
    """Returns the PDF of `html`, or None without Pango.

    It carries the `shared` results, byte for byte. Its keywords are `html-sha256:` and the hash of
    `html`.
    """
    attachments = {"results.json": shared, "spec.yaml": spec_yaml(private(results)[0]).encode()}
    return typeset(html, attachments, results.about.date)


@_without_collection()
def documents(results: Audit, *, pdf: bool) -> dict[str, bytes]:
    """Returns the HTML report, the summary, the shared results and, if it can be made, the PDF."""
    shown = private(results)[0]
    html = report_html(shown)
    files = {"report.html": html.encode(), "summary.md": summary_markdown(shown).encode()}
    files[SHARED] = shown.model_copy(update={"files": {}}).to_json().encode()
    if pdf and (typeset_pdf := pdf_of(html, results, files[SHARED])):
        files["report.pdf"] = typeset_pdf
    return files


def page_one_frame(results: Audit) -> str:
    """Returns page 1 in a frame of its own, so that its styles stay out of a notebook's page."""
    page = escape(render("page_one.html", private(results)[0]))
    fit = "this.style.height = this.contentDocument.documentElement.offsetHeight + 'px'"
    return (
        f'<iframe title="Page 1 of the audit" sandbox="allow-same-origin" srcdoc="{page}"'
        f' style="width: 100%; max-width: 62rem; height: 70rem; border: 0" onload="{fit}"></iframe>'
    )
