"""What a recommender's templates see, and how two of its audits differ."""

from typing import Any

from auditor.report.blocks import Section
from auditor.report.lists import annex, body, remedies, users
from auditor.report.lists.findings import quality
from auditor.report.lists.front_page import ListPage
from auditor.report.shared_context import shared_context
from auditor.results.lists import ListResults

SECTIONS: list[type[Section[ListResults]]] = [
    *(body.Model, body.Affected, body.Why, remedies.Remedies, users.Users, body.Actions),
    *(annex.Data, annex.Findings, annex.Appendix),
]


def context(results: ListResults) -> dict[str, Any]:
    """Returns the templates' names."""
    return shared_context(results, ListPage(results), SECTIONS) | {"scope": results.scope}


def changes(old: ListResults, new: ListResults) -> list[str]:
    """Returns how the lists' quality moved."""
    return [f"List quality: {quality(old.model.ndcg)} before, {quality(new.model.ndcg)} now."]
