"""The whole of `results.json`, and reading it back."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from auditor.errors import InputError
from auditor.results.causes import Causes, Flips, Proxies, Slice
from auditor.results.explanations import Comparator, Counterfactual, PathExplanation, Shift
from auditor.results.findings import Curve, Finding, Gaps, GroupingRates, MeasureWords, Sensitivity
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.periods import Trend
from auditor.results.presentation import About, Style
from auditor.results.record import Record, Skipped, Subject
from auditor.results.remedies import Recommendation
from auditor.results.scope import ModelSummary, Scope

FORMAT_VERSION = 1


class InputFile(Record):
    key: str
    name: str
    sha256: str


class Provenance(Record):
    spec: dict[str, Any]
    inputs: list[InputFile]
    versions: dict[str, str]
    seed: int
    command: str


class Results(Record):
    format_version: int = FORMAT_VERSION
    audit_id: str
    about: About
    scope: Scope
    model: ModelSummary
    findings: list[Finding]
    rates: list[GroupingRates]
    gaps: Gaps
    chance: Gaps
    sensitivity: Sensitivity
    mitigation: Mitigation | Skipped
    shift: Shift | Skipped
    paths: list[PathExplanation]
    counterfactuals: list[Counterfactual]
    comparators: list[Comparator]
    remarks: dict[str, str]  # why one of the three lists above is empty or cut short
    alternatives: Alternatives | Skipped
    style: Style
    provenance: Provenance
    measures: dict[str, MeasureWords] = {}
    rate_kinds: dict[str, str] = {}  # each rate as a clause, in which {label} stands for the class
    leading: int = 0  # the position in `findings` of the one that leads page 1
    recommendation: Recommendation = Recommendation(remedy="none", reason="No remedy was tried.")
    trend: Trend | None = None
    curves: list[Curve] = []
    causes: Causes | Skipped = Skipped(reason="this audit did not look for them")
    proxies: list[Proxies] = []
    slices: list[Slice] = []
    flips: Flips | Skipped = Skipped(reason="this audit did not look for them")
    files: dict[str, str] = {}  # digests of the folder's other files, so that the id covers them

    def primary(self, subject: Subject) -> Finding | None:
        """The first criterion on the first grouping."""
        return next((f for f in self.findings if f.subject == subject), None)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    audit_id: str
    spec_file: str
    inputs: list[InputFile]
    outputs: dict[str, str]
    versions: dict[str, str]
    seeds: list[int]
    device: str
    threads: int
    timings: dict[str, float]


class NewerFormat(InputError):
    """A folder from a later release."""


Stored = TypeVar("Stored", Results, Manifest)


def read(kind: type[Stored], file: Path) -> Stored:
    """A stored record, in this format version or an earlier one."""
    try:
        values = json.loads(file.read_bytes())
        if (version := values["format_version"]) > FORMAT_VERSION:
            raise NewerFormat(
                f"{file} is in format {version}, and this release reads formats up to "
                f"{FORMAT_VERSION}. Upgrade audit to open it."
            )
        return kind.model_validate(values)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Is this an audit folder?") from None
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{file} is damaged at {where}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged, or was not written by audit.") from None
