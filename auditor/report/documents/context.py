"""The names in a template. An owner may rely on `results`, `nouns` and `words` alone."""

from typing import Any

from auditor.report.layout.blocks import Section
from auditor.report.sections import ANNEX, BODY, FOLDED, number_of
from auditor.report.sections.options import EveryOption
from auditor.report.tasks import report_of
from auditor.report.text import words
from auditor.results.audit import Audit

WORDS = (
    "VERDICTS",
    "clipped",
    "count",
    "decimal",
    "listed",
    "money",
    "percent",
    "points",
    "quoted",
    "sentence",
    "stated",
    "whole",
)


def context(results: Audit) -> dict[str, Any]:
    """Returns those names. `results.files` has the report's own digest, so it is left out."""
    report = report_of(results)
    kinds: list[type[Section]] = [*report.sections, report.page.options, EveryOption]
    sections = {kind.id: kind(results) for kind in kinds}
    shown = {name for name, each in sections.items() if each.applies}
    whole = [finding for finding in results.findings if not finding.is_part]
    return report.names(results) | {
        "results": results.model_copy(update={"findings": whole, "files": {}}),
        "scope": results.scope,
        "page": report.page(results),
        "sections": sections,
        "nouns": results.nouns,
        "body": [sections[name] for name in BODY if name in shown],
        "annex": [sections[name] for name in ANNEX if name in shown],
        "folded": [sections[name] for name in FOLDED if name in shown],
        "left_out": [
            sections[n] for n in (*BODY, *ANNEX, *FOLDED) if n in sections and n not in shown
        ],
        "number_of": number_of,
        "words": {name: getattr(words, name) for name in WORDS},
    }
