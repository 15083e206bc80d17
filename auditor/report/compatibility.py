"""What the templates of release 1.0 use, for teams whose overrides were written against them.

No built-in template uses these names, and they are supplied only when there is an override.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from auditor.report import decisions, effects, lookup, stories, words
from auditor.report.blocks import Picture
from auditor.report.clauses import clause_map
from auditor.report.context import Draw
from auditor.report.context import context as context_of
from auditor.report.findings import FindingText
from auditor.report.front_page import FrontPage
from auditor.report.sections import ANNEX, BODY, alternatives, findings
from auditor.report.sections.actions import STEPS
from auditor.report.sections.appendix import spec_yaml
from auditor.report.sections.scope import data_flags
from auditor.results.audit import Results
from auditor.results.explanations import Comparator
from auditor.results.findings import Comparison, Finding
from auditor.results.scope import Scope

UNCHANGED_WORDS = (
    "UNDEFINED",
    "SUBJECTS",
    "bound",
    "share",
    "grouping",
    "profile_of",
    "group",
    "cases",
)
STORIES = ("NOTICEABLE", "name", "focus", "push", "route", "alteration", "fate", "shift_story")


def overrides(templates: dict[str, str]) -> dict[str, str]:
    """Returns a team's templates. A style sheet of theirs gains the styles that it cannot know."""
    sheet = templates.get("report.css")
    if sheet is None or "widgets.css" in sheet or "built-in/report.css" in sheet:
        return templates
    return templates | {"report.css": '{% include "widgets.css" %}' + sheet}


def with_released_names(results: Results) -> dict[str, Any]:
    """Returns a classifier's context, with the released names too if there is an override."""
    names = context_of(results)
    return names | _released_names(results, names) if results.style.templates else names


def _released_names(results: Results, context: dict[str, Any]) -> dict[str, Any]:
    sections = context["sections"]
    return {
        "page": _Page(results),
        "draw": _Draw(),
        "say": _Say(sections),
        "figures": _Figures(sections),
        "clauses": clause_map(results),
        "spec": spec_yaml(results),
        "words": context["words"] | _words(results, sections) | _by_metric(results),
        "excerpts": {
            "MAX_GROUPINGS": findings.MAX_GROUPINGS,
            "MAX_ROWS": findings.MAX_ROWS,
            "MAX_REPRESENTATIVES": 14,
            "MAX_CASES": 3,
            "class_order": lookup.class_order,
            "rate_tables": findings.rate_excerpts,
            "shifted_classes": lambda _: sections["shift"].classes,
            "representatives": lambda _: sections["shift"].most_moved(14),
            "diagrams": lambda _: sections["paths"].extremes,
        },
    }


def _words(results: Results, sections: dict[str, Any]) -> dict[str, Any]:
    text = partial(FindingText, results=results)

    def worse_off(pair: Comparison, _: object) -> str | None:
        return next((f.worse_off for f in results.findings if f.lead == pair), None)

    return {
        **{name: getattr(words, name) for name in UNCHANGED_WORDS},
        **{name: getattr(stories, name) for name in STORIES},
        "counterfactual_story": decisions.counterfactual_story,
        "comparator_story": lambda case, scope: decisions.ComparatorStory(case, scope).text,
        "TITLES": {name: sections[name].title for name in (*BODY, *ANNEX)},
        "METRICS": {name: measure.title for name, measure in results.measures.items()},
        "MEANINGS": {name: measure.meaning for name, measure in results.measures.items()},
        "title": lambda finding: text(finding).title,
        "tolerance": lambda finding: text(finding).tolerance,
        "leading": lambda finding: finding.lead,
        "worse_off": worse_off,
        "who": lambda finding, _: text(finding).who,
        "certainty": lambda finding, _: text(finding).certainty,
        "rates": lambda pair, finding, _: text(finding).rates(pair),
        "beyond": lambda value, finding: text(finding).scale.beyond(value, finding.tolerance),
        "effect": partial(effects.effect, results),
        "side_effects": effects.side_effects,
        "data_flags": data_flags,
        "certified": alternatives.certified,
        "residual_headings": alternatives.residual_headings,
    }


def _by_metric(results: Results) -> dict[str, Any]:
    """These took a criterion's name, and wrote points for any other text."""

    def scale(metric: str) -> words.Scale:
        return lookup.scale(results, metric) if metric in results.measures else words.POINTS

    return {
        "figure": lambda value, metric, **sign: scale(metric).figure(value, **sign),
        "amount": lambda value, metric, **sign: scale(metric).amount(value, **sign),
        "interval": lambda ends, metric, **sign: scale(metric).span(ends, **sign),
        "change": lambda moved, metric="": scale(metric).change(moved),
        "noun": lambda metric: scale(metric).noun,
    }


class _Draw(Draw):
    MAX_PATHS = stories.MAX_PATHS

    def comparator_diagram(self, case: Comparator, scope: Scope) -> Picture | None:
        """The released caption gives figures that only a model with gradients has."""
        return super().comparator_diagram(case, scope) if case.snx else None


class _Page(FrontPage):
    retraining = None  # page 1 gives one piece of advice

    @property
    def cost(self) -> str:
        """The released page has no place for the reason, so it goes with the cost."""
        return super().cost or self.reason


@dataclass(frozen=True)
class _Say:
    """Each section's lead by its name, and the other sentences that the sections had."""

    _sections: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        moved = {
            "data_checks": ("scope", "checks"),
            "access": ("model", "access"),
            "variations": ("sensitivity", "variations"),
            "spread": ("sensitivity", "spread"),
            "fidelity": ("paths", "fidelity"),
        }
        section, attribute = moved.get(name, (name, "lead"))
        return getattr(self._sections[section], attribute)

    @property
    def unresolved(self) -> list[tuple[Finding, str]]:
        return [(f, STEPS[f.verdict]) for f in self._sections["actions"].unresolved]


@dataclass(frozen=True)
class _Figures:
    """The pictures, each drawn only if a template asks for it."""

    _sections: dict[str, Any]

    def _picture(self, section: str, figure: str) -> Picture | None:
        found = self._sections[section].applies and getattr(self._sections[section], figure)
        return found.picture if found else None

    @property
    def forest(self) -> Picture | None:
        return self._picture("affected", "forest")

    @property
    def calibration(self) -> Picture | None:
        return self._picture("findings", "calibration")

    @property
    def trade_off(self) -> Picture | None:
        return self._picture("mitigation", "plot")

    @property
    def front(self) -> Picture | None:
        """The released template takes a front to mean that there are certificates too."""
        picture = self._picture("alternatives", "plot")
        return picture if picture and self._sections["alternatives"].certificates else None

    @cached_property
    def shifts(self) -> dict[str, Picture]:
        shifted = self._sections["shift"]
        return {label: shifted.histogram(label).picture for label in list(shifted.classes)[:2]}
