"""The names that a template can use in any kind of audit."""

from collections.abc import Sequence
from typing import Any

from auditor.report import words
from auditor.report.blocks import AnyAudit, Section
from auditor.report.page import Page
from auditor.report.sections import ANNEX, BODY, number_of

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


def shared_context(
    results: AnyAudit, page: Page[AnyAudit], kinds: Sequence[type[Section[AnyAudit]]]
) -> dict[str, Any]:
    """Returns those names. `results.files` has the report's own digest, so it is left out."""
    sections = {kind.id: kind(results) for kind in kinds}
    whole = [finding for finding in results.findings if not finding.is_part]
    return {
        "results": results.model_copy(update={"findings": whole, "files": {}}),
        "page": page,
        "sections": sections,
        "body": [sections[name] for name in BODY if name in sections],
        "annex": [sections[name] for name in ANNEX if name in sections],
        "number_of": number_of,
        "words": {name: getattr(words, name) for name in WORDS},
    }
