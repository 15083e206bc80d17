"""Each task's report, by the task's name. No other shared module tells the tasks apart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from auditor.report import compatibility, words
from auditor.report.front_page import FrontPage
from auditor.report.lists import context as lists
from auditor.report.lists.findings import ListFinding
from auditor.report.lists.front_page import ListPage
from auditor.report.page import Page
from auditor.results.audit import Results
from auditor.results.findings import Finding


@dataclass(frozen=True)
class TaskReport:
    """Functions of one task's results.

    `grouping` finds a finding's groups, and `changes` says how two audits' models differ.
    """

    page: Callable[[Any], Page[Any]]
    context: Callable[[Any], dict[str, Any]]
    grouping: Callable[[Any, Finding], words.Divided]
    changes: Callable[[Any, Any], list[str]]


def _classifier_changes(old: Results, new: Results) -> list[str]:
    lines = [
        f"Accuracy: {words.share(old.model.accuracy)} before, {words.share(new.model.accuracy)}"
        " now."
    ]
    thresholds = [
        next((g.threshold for g in r.scope.groupings if g.threshold is not None), None)
        for r in (old, new)
    ]
    if None not in thresholds and thresholds[0] != thresholds[1]:
        lines.append(
            f"The degree threshold moved from {thresholds[0]:g} to {thresholds[1]:g}, so those"
            " groups differ."
        )
    return lines


REPORTS = {
    "classification": TaskReport(
        page=FrontPage,
        context=compatibility.with_released_names,
        grouping=lambda results, finding: words.profile_of(results.scope, finding.grouping),
        changes=_classifier_changes,
    ),
    "recommendation": TaskReport(
        page=ListPage,
        context=lists.context,
        grouping=lambda results, finding: ListFinding(finding, results).profile,
        changes=lists.changes,
    ),
}
