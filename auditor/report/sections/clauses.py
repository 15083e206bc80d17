"""The clause map: where this audit holds evidence for what each clause asks."""

import functools
import re
from dataclasses import dataclass
from importlib import resources
from typing import Any

import yaml

from auditor.report.sections import FOLDED, number_of
from auditor.results.audit import Audit
from auditor.results.findings import Finding
from auditor.results.presentation import About


@dataclass(frozen=True)
class ClauseMap:
    """Each clause that applies, with what it asks for and the status of each."""

    checked: str
    rows: list[tuple[str, list[tuple[str, str]]]]
    notes: list[str]


def _applies(entry: dict[str, Any], about: About) -> bool:
    """What the owner did not state rules nothing out."""
    here = (
        not about.jurisdiction or "where" not in entry or {*entry["where"]} & {*about.jurisdiction}
    )
    return bool(here) and (about.use is None or entry.get("use", about.use) == about.use)


@functools.cache
def _clauses() -> dict[str, Any]:
    return yaml.safe_load(resources.files(__package__).joinpath("clauses.yaml").read_bytes())


def clauses_for(results: Audit, evidence: dict[str, str]) -> ClauseMap:
    """Returns the clauses for the stated jurisdiction and use."""
    data = _clauses()
    statuses = {
        need: f"Evidence in section {number_of(section)}" + " of the HTML" * (section in FOLDED)
        for need, section in evidence.items()
    }
    statuses["owner"] = "Owner must supply"
    statuses["tolerance"] = statuses["owner"]
    about = results.about
    chosen = not any(finding.default_tolerance for finding in results.findings)
    if chosen and about.tolerance_set_on and about.tolerance_set_on <= about.date:
        statuses["tolerance"] = f"Stated in section {number_of('actions')}"
    in_reach = about.jurisdiction or (results.decides_on_people and about.use != "other")
    entries = [entry for entry in data["clauses"] if in_reach and _applies(entry, about)]
    rows = [
        (
            entry["clause"],
            [(ask, statuses.get(need, "Not covered")) for ask, need in entry["items"].items()],
        )
        for entry in entries
    ]
    notes = dict.fromkeys(entry["note"] for entry in entries if "note" in entry)
    return ClauseMap(data["checked"], rows, list(notes))


def sex_and_race_are_crossed(findings: list[Finding]) -> bool:
    """Returns whether there are findings by sex, by race and by both."""
    single = {f.grouping for f in findings if isinstance(f.grouping, str)}
    sex = {name for name in single if re.search("sex|gender", name, re.I)}
    race = {name for name in single if re.search("race|ethnic", name, re.I)}
    crossed = [set(f.grouping) for f in findings if isinstance(f.grouping, list)]
    return any(names & sex and names & race for names in crossed)
