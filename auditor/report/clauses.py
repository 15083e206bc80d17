"""The clause map: where this audit holds evidence for what each clause asks."""

import re
from dataclasses import dataclass
from importlib import resources

import yaml

from auditor.report.sections import TITLES
from auditor.results.audit import Results
from auditor.results.mitigation import Mitigation


@dataclass(frozen=True)
class ClauseMap:
    checked: str
    rows: list[tuple[str, list[tuple[str, str]]]]


def _evidence(results: Results) -> dict[str, str]:
    """The section that holds each kind of evidence that this audit has."""
    assessed = [f for f in results.findings if f.subject == "submitted" and f.value is not None]
    mitigation, sensitivity = results.mitigation, results.sensitivity
    apart = ["degree", *(f.grouping for f in sensitivity.unpooled)]  # the law asks for each value
    by_people = [
        f for f in assessed if f.grouping not in apart and results.scope.favourable is not None
    ]
    sex, race = (
        {
            f.grouping
            for f in by_people
            if isinstance(f.grouping, str) and re.search(word, f.grouping, re.I)
        }
        for word in ("sex|gender", "race|ethnic")
    )
    crossed = any(
        set(f.grouping) & sex and set(f.grouping) & race
        for f in by_people
        if isinstance(f.grouping, list)
    )
    held = {
        "scope": ("scope", True),
        "model": ("model", True),
        "findings": ("findings", assessed),
        "sensitivity": (
            "sensitivity",
            sensitivity.degree or sensitivity.cutoff or sensitivity.repeats,
        ),
        "mitigation": (
            "mitigation",
            isinstance(mitigation, Mitigation) and mitigation.protocol == "held_out",
        ),
        "cases": ("cases", any(case.explanation for case in results.counterfactuals)),
        "demographics": ("findings", crossed),
        "four_fifths": ("findings", any(f.metric == "impact_ratio" for f in by_people)),
    }
    return {need: section for need, (section, present) in held.items() if present}


def clause_map(results: Results) -> ClauseMap:
    data = yaml.safe_load(resources.files(__package__).joinpath("clauses.yaml").read_bytes())
    statuses = {
        need: f"Evidence in section {list(TITLES).index(section) + 1}"
        for need, section in _evidence(results).items()
    }
    statuses["owner"] = "Owner must supply"
    rows = [
        (
            entry["clause"],
            [(ask, statuses.get(need, "Not covered")) for ask, need in entry["items"].items()],
        )
        for entry in data["clauses"]
    ]
    return ClauseMap(data["checked"], rows)
