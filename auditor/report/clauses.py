"""The clause map: where this audit holds evidence for what each clause asks."""

import re
from dataclasses import dataclass
from importlib import resources
from typing import Any

import yaml

from auditor.report import lookup
from auditor.report.sections import number_of
from auditor.results.audit import Audit, Results
from auditor.results.causes import Causes
from auditor.results.findings import Finding
from auditor.results.presentation import About


@dataclass(frozen=True)
class ClauseMap:
    """Each clause that applies, with what it asks for and the status of each."""

    checked: str
    rows: list[tuple[str, list[tuple[str, str]]]]
    notes: list[str]


def _of_people(results: Results) -> list[Finding]:
    """Returns the findings on a wanted outcome by an attribute, with no values pooled."""
    if results.scope.favourable is None:
        return []
    apart = ["degree", *(finding.grouping for finding in results.sensitivity.unpooled)]
    return [f for f in lookup.findings(results) if f.value is not None and f.grouping not in apart]


def _sex_and_race_are_crossed(findings: list[Finding]) -> bool:
    single = {f.grouping for f in findings if isinstance(f.grouping, str)}
    sex = {name for name in single if re.search("sex|gender", name, re.I)}
    race = {name for name in single if re.search("race|ethnic", name, re.I)}
    crossed = [set(f.grouping) for f in findings if isinstance(f.grouping, list)]
    return any(names & sex and names & race for names in crossed)


def evidence_of(results: Results) -> dict[str, str]:
    """Returns the section that holds each kind of evidence that this audit has."""
    sensitivity = results.sensitivity
    of_people = _of_people(results)
    assessed = any(finding.value is not None for finding in lookup.findings(results))
    varied = sensitivity.degree or sensitivity.cutoff or sensitivity.repeats
    masked = lookup.mask(results) is not None and not lookup.in_sample(results)
    tried = bool(results.recommendation.tried)
    causes = isinstance(results.causes, Causes)
    held = {
        "scope": ("scope", True),
        "accuracy": ("model", results.model.accuracy.value is not None),
        "group_accuracy": ("findings", assessed and results.scope.has_labels),
        "findings": ("affected", assessed),
        "sensitivity": ("sensitivity", varied or sensitivity.scenarios),
        "remedies": ("remedies" if tried else "mitigation", tried or masked),
        "explained": (
            "causes" if causes else "cases",
            causes or any(case.explanation for case in results.counterfactuals),
        ),
        "proxies": ("scope", results.scope.features),
        "periods": ("periods", results.trend),
        "demographics": ("findings", _sex_and_race_are_crossed(of_people)),
        "four_fifths": ("findings", any(f.below_four_fifths is not None for f in of_people)),
    }
    return {need: section for need, (section, present) in held.items() if present}


def _applies(entry: dict[str, Any], about: About) -> bool:
    """What the owner did not state rules nothing out."""
    here = (
        not about.jurisdiction or "where" not in entry or {*entry["where"]} & {*about.jurisdiction}
    )
    return bool(here) and (about.use is None or entry.get("use", about.use) == about.use)


def clause_map(results: Results) -> ClauseMap:
    """Returns the clause map of a classifier's audit."""
    return clauses_for(results, evidence_of(results))


def clauses_for(results: Audit, evidence: dict[str, str]) -> ClauseMap:
    """Returns the clauses for the stated jurisdiction and use."""
    data = yaml.safe_load(resources.files(__package__).joinpath("clauses.yaml").read_bytes())
    statuses = {
        need: f"Evidence in section {number_of(section)}" for need, section in evidence.items()
    }
    statuses["owner"] = "Owner must supply"
    statuses["tolerance"] = statuses["owner"]
    about = results.about
    chosen = not any(finding.default_tolerance for finding in results.findings)
    if chosen and about.tolerance_set_on and about.tolerance_set_on <= about.date:
        statuses["tolerance"] = f"Stated in section {number_of('actions')}"
    entries = [entry for entry in data["clauses"] if _applies(entry, about)]
    rows = [
        (
            entry["clause"],
            [(ask, statuses.get(need, "Not covered")) for ask, need in entry["items"].items()],
        )
        for entry in entries
    ]
    notes = dict.fromkeys(entry["note"] for entry in entries if "note" in entry)
    return ClauseMap(data["checked"], rows, list(notes))
