"""What a kind of task registers: everything that the commands need to know about it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypedDict, TypeVar

import numpy as np

from auditor.audits.advice import SideEffects
from auditor.audits.evidence import Evidence, option_column
from auditor.audits.old_formats import OldFormats
from auditor.models.submitted import AuditedModel
from auditor.remedies.candidate import Candidate
from auditor.remedies.remedy import Remedy
from auditor.remedies.search import Search
from auditor.results.audit import AnyAudit, Provenance
from auditor.results.findings import Finding, MeasureWords
from auditor.results.monitoring import LogReview
from auditor.results.opinion import DefaultCriteria
from auditor.results.options import Option
from auditor.results.periods import Trend
from auditor.results.presentation import About, Style
from auditor.results.record import Record, Skipped
from auditor.results.remedies import Recommendation
from auditor.results.scope import Scope
from auditor.runtime.runner import Runner
from auditor.spec.loader import Request
from auditor.spec.schema import Spec
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT
from auditor.tasks.held_out import HeldOutT
from auditor.tasks.requirement import Requirement
from auditor.tasks.signature import InputSignature
from auditor.tasks.task import TaskT

Read = TypeVar("Read")
WITHIN_LIMIT = Skipped(
    reason="its estimate is within the limit, and the spec does not ask for them"
)


class SharedFields(TypedDict):
    """The fields of `Audit` that the pipeline fills in the same way for every task."""

    audit_id: str
    about: About
    style: Style
    provenance: Provenance
    measures: dict[str, MeasureWords]
    findings: list[Finding]
    leading: int
    default_criteria: DefaultCriteria | None
    share_not_cleared: float
    trend: Trend | None
    recommendation: Recommendation
    options: list[Option]
    further_options: dict[str, Option]


@dataclass(frozen=True, eq=False)
class Audited(Generic[TaskT, SystemT, DevelopmentT, HeldOutT]):
    """An audit as far as its findings and options. `options` has each one's system, by its name."""

    task: TaskT
    development: DevelopmentT
    held_out: HeldOutT
    search: Search[SystemT, DevelopmentT]
    options: dict[str, SystemT]
    shared: SharedFields
    runner: Runner

    @property
    def leading(self) -> Finding:
        """The finding that leads page 1."""
        return self.shared["findings"][self.shared["leading"]]

    @property
    def requirement(self) -> Requirement:
        """What that finding is on."""
        return self.held_out.requirements[self.shared["leading"]]

    @property
    def why_no_causes(self) -> Skipped | None:
        """Why the leading gap is not to be explained, if it is not."""
        spec, value = self.development.spec, self.leading.value
        if not spec.causes:
            return Skipped(reason="the spec turns this off")
        requirement = self.requirement
        is_inside = (
            value is not None and requirement.measure.as_gap(value) <= requirement.allowed_gap
        )
        own = (each for each in self.shared["findings"] if each.subject == "submitted")
        is_sound = is_inside and all(each.verdict != "exceeds" for each in own)
        return WITHIN_LIMIT if is_sound and "causes" not in spec.model_fields_set else None

    @property
    def changed(self) -> dict[str, SystemT]:
        """Every changed system, by the name under which the evidence holds its outputs."""
        options = {option_column(name): system for name, system in self.options.items()}
        return {**{str(name): each for name, each in self.search.systems.items()}, **options}


@dataclass(frozen=True, eq=False)
class Shipped(Generic[AnyAudit, SystemT]):
    """A finished audit's remedy, and what it was fitted to. `candidate` is None for no remedy."""

    folder: Path
    results: AnyAudit
    signature: InputSignature
    candidate: Candidate[SystemT] | None
    _read: dict[Callable[[Path], Any], Any] = field(default_factory=dict)

    @cached_property
    def model(self) -> AuditedModel:
        return AuditedModel(self.signature.scale, self.signature.flow, self.signature.reach)

    def once(self, read: Callable[[Path], Read]) -> Read:
        """Returns what `read` first gave for the folder, which may since have been replaced."""
        if read not in self._read:
            self._read[read] = read(self.folder)
        return self._read[read]


@dataclass(frozen=True)
class Understood:
    """What `audit check` prints: some `lines`, and the cautions on any `scope`."""

    lines: list[str]
    scope: Scope | None = None


@dataclass(frozen=True, kw_only=True)
class TaskKind(Generic[TaskT, SystemT, DevelopmentT, HeldOutT, AnyAudit]):
    """One kind of task. `name` is what `results.json` gives under `task`."""

    name: str
    noun: str
    results: type[AnyAudit]

    # The spec. Another task refuses `own_keys`, and the measures that read `output`.
    claims: Callable[[Spec], bool]
    output: str
    own_keys: Sequence[str] = ()
    with_defaults: Callable[[Spec], Spec] = lambda spec: spec
    shares_work: bool = False  # whether it can use --ray and --device

    # The run. `open` is told whether the team's code may run. `complete` adds the task's own
    # analyses to the shared fields, and `with_side_effects` what else an option's system moves.
    open: Callable[[Request, bool], AbstractContextManager[TaskT]]
    memory: Callable[[TaskT], float]
    remedies: Mapping[str, Remedy[SystemT, DevelopmentT]]
    challengers: Callable[
        ["TaskKind", Request, TaskT, DevelopmentT], Mapping[str, Remedy[SystemT, DevelopmentT]]
    ] = lambda *_: {}
    with_side_effects: SideEffects[SystemT, HeldOutT] = lambda option, *_: option
    complete: Callable[[Audited[TaskT, SystemT, DevelopmentT, HeldOutT]], AnyAudit]
    write_evidence: Callable[
        [Path, AnyAudit, Audited[TaskT, SystemT, DevelopmentT, HeldOutT]], None
    ]
    evidence: Callable[[Path, AnyAudit], Evidence]

    # The other commands. `load` reads and checks what it can before `apply` is given any data.
    check: Callable[[TaskT, bool], Understood]
    load: Callable[[Shipped[AnyAudit, SystemT], Request], object] = lambda *_: None
    apply: Callable[[Shipped[AnyAudit, SystemT], Request], Mapping[str, np.ndarray]]
    explain: Callable[[Path, AnyAudit, Request, str], Record] | None = None
    over_time: (
        Callable[[Mapping[str, tuple[Path, AnyAudit, int]]], tuple[Trend, list[Finding]]] | None
    ) = None
    monitor: Callable[[Shipped[AnyAudit, SystemT], Request, str | None], LogReview] | None = None
    old_formats: OldFormats[AnyAudit] = field(default_factory=OldFormats)
