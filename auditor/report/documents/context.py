"""The names that a template can use in any kind of audit. docs/templates.md describes them."""

from typing import Any

from auditor.report.sections import ANNEX, BODY, number_of
from auditor.report.sections.task_report import TaskReport
from auditor.report.text import words
from auditor.results.audit import Audit

WORDS = (
    "VERDICTS",
    "clipped",
    "count",
    "decimal",
    "listed",
    "percent",
    "points",
    "quoted",
    "sentence",
    "stated",
    "whole",
)


def context(results: Audit, report: TaskReport) -> dict[str, Any]:
    """Returns those names. `results.files` has the report's own digest, so it is left out."""
    sections = {kind.id: kind(results) for kind in report.sections}
    whole = [finding for finding in results.findings if not finding.is_part]
    return report.names(results) | {
        "results": results.model_copy(update={"findings": whole, "files": {}}),
        "scope": results.scope,
        "page": report.page(results),
        "sections": sections,
        "body": [sections[name] for name in BODY if name in sections],
        "annex": [sections[name] for name in ANNEX if name in sections],
        "number_of": number_of,
        "words": {name: getattr(words, name) for name in WORDS},
    }
