"""The names that a template can use. docs/templates.md describes each of them."""

from dataclasses import dataclass
from typing import Any

from auditor.report import decisions, stories, words
from auditor.report.blocks import Picture, Section
from auditor.report.front_page import FrontPage
from auditor.report.sections import ANNEX, BODY, number_of
from auditor.report.sections.actions import Actions
from auditor.report.sections.affected import Affected
from auditor.report.sections.alternatives import Retraining
from auditor.report.sections.appendix import Appendix
from auditor.report.sections.cases import Cases
from auditor.report.sections.causes import Why
from auditor.report.sections.findings import Findings
from auditor.report.sections.links import Links
from auditor.report.sections.mitigation import Mask
from auditor.report.sections.model import Model
from auditor.report.sections.paths import Paths
from auditor.report.sections.periods import Periods
from auditor.report.sections.remedies import Remedies
from auditor.report.sections.scope import Data
from auditor.report.sections.sensitivity import Robustness
from auditor.report.sections.shift import Shifted
from auditor.results.audit import Results
from auditor.results.explanations import Comparator, Counterfactual, PathExplanation
from auditor.results.scope import Scope

SECTIONS: list[type[Section]] = [
    *(Model, Affected, Why, Remedies, Links, Actions),
    *(Data, Findings, Periods, Robustness, Mask, Shifted, Paths, Cases, Retraining, Appendix),
]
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


@dataclass(frozen=True)
class Draw:
    """The diagrams of single cases. Each is None where there is nothing to draw."""

    def path_diagram(self, case: PathExplanation, scope: Scope) -> Picture:
        from auditor.report.figures import diagrams

        return diagrams.path_diagram(case, scope)

    def counterfactual_diagram(self, case: Counterfactual, scope: Scope) -> Picture | None:
        from auditor.report.figures import diagrams

        return diagrams.counterfactual_diagram(case, scope)

    def comparator_diagram(self, case: Comparator, scope: Scope) -> Picture | None:
        from auditor.report.figures import diagrams

        return diagrams.comparator_diagram(case, scope)


@dataclass(frozen=True)
class Tell:
    """The words for single cases."""

    scope: Scope

    def paths(self, case: PathExplanation) -> stories.PathStory:
        return stories.PathStory(case, self.scope)

    def subgraph(self, case: Counterfactual) -> str:
        return decisions.counterfactual_story(case)

    def comparator(self, case: Comparator) -> decisions.ComparatorStory:
        return decisions.ComparatorStory(case, self.scope)


def context(results: Results) -> dict[str, Any]:
    """Returns what every template sees.

    The digests in `results.files` include the report's own, so no template is given them.
    """
    sections = {kind.id: kind(results) for kind in SECTIONS}
    whole = [finding for finding in results.findings if finding.period is None]
    return {
        "results": results.model_copy(update={"findings": whole, "files": {}}),
        "scope": results.scope,
        "page": FrontPage(results),
        "sections": sections,
        "body": [sections[name] for name in BODY],
        "annex": [sections[name] for name in ANNEX],
        "number_of": number_of,
        "words": {name: getattr(words, name) for name in WORDS},
        "tell": Tell(results.scope),
        "draw": Draw(),
    }
