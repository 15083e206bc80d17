"""A classifier's report: its sections, and what their templates see."""

from typing import Any

from auditor.report.layout.blocks import Section
from auditor.report.nodes import decisions, path_text
from auditor.report.nodes.explanation import node_text
from auditor.report.nodes.figures import diagrams
from auditor.report.nodes.figures.scores import path_diagram
from auditor.report.nodes.front_page import ClassPage
from auditor.report.nodes.sections.actions import Actions
from auditor.report.nodes.sections.affected import Affected
from auditor.report.nodes.sections.alternatives import AlternativesSection
from auditor.report.nodes.sections.appendix import Appendix
from auditor.report.nodes.sections.cases import CasesSection
from auditor.report.nodes.sections.causes import Why
from auditor.report.nodes.sections.group_rates import Findings
from auditor.report.nodes.sections.links import LinksSection
from auditor.report.nodes.sections.mitigation import MaskSection
from auditor.report.nodes.sections.model import ModelSection
from auditor.report.nodes.sections.paths import Paths
from auditor.report.nodes.sections.periods import Periods
from auditor.report.nodes.sections.scope import Data
from auditor.report.nodes.sections.sensitivity import Robustness
from auditor.report.nodes.sections.shift import Shifted
from auditor.report.sections.task_report import TaskReport
from auditor.report.text import words
from auditor.results.audit import Results

SECTIONS: list[type[Section]] = [
    ModelSection,
    Affected,
    Why,
    LinksSection,
    Actions,
    Data,
    Findings,
    Periods,
    Robustness,
    MaskSection,
    Shifted,
    Paths,
    CasesSection,
    AlternativesSection,
    Appendix,
]


def _names(results: Results) -> dict[str, Any]:
    """Returns what tells of single cases, and what draws them."""
    return {
        "path_story": lambda case: path_text.PathStory(case, results.scope),
        "path_diagram": lambda case, alt: path_diagram(case, results, alt),
        "counterfactual_story": decisions.counterfactual_story,
        "counterfactual_diagram": diagrams.counterfactual_diagram,
        "comparator_story": decisions.ComparatorStory,
        "comparator_diagram": diagrams.comparator_diagram,
    }


def _classifier_changes(old: Results, new: Results) -> list[str]:
    lines = [
        f"Accuracy: {words.share(old.model.accuracy)} before,"
        f" {words.share(new.model.accuracy)} now."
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


NODE_REPORT = TaskReport(
    page=ClassPage,
    sections=SECTIONS,
    names=_names,
    quality=lambda results: words.percent(results.model.accuracy.value),
    changes=_classifier_changes,
    explanation=node_text,
)
