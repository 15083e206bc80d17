"""The names that a classifier's templates can use. docs/templates.md describes them."""

from dataclasses import dataclass
from typing import Any

from auditor.report import decisions, stories
from auditor.report.blocks import Picture, Section
from auditor.report.front_page import FrontPage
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
from auditor.report.shared_context import shared_context
from auditor.results.audit import Results
from auditor.results.explanations import Comparator, Counterfactual, PathExplanation
from auditor.results.scope import Scope

SECTIONS: list[type[Section[Results]]] = [
    *(Model, Affected, Why, Remedies, Links, Actions),
    *(Data, Findings, Periods, Robustness, Mask, Shifted, Paths, Cases, Retraining, Appendix),
]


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
    """Returns what the templates of a classifier's report see."""
    names = shared_context(results, FrontPage(results), SECTIONS)
    names |= {"scope": results.scope, "tell": Tell(results.scope), "draw": Draw()}
    return names
