"""What a kind of task registers: everything that the commands need to know about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auditor.audits.old_formats import OldFormats
from auditor.remedies.candidate import Candidate
from auditor.remedies.remedy import Remedy
from auditor.remedies.search import Search
from auditor.report.sections.task_report import TaskReport
from auditor.results.audit import Audit
from auditor.results.findings import Finding
from auditor.results.periods import Trend
from auditor.results.record import Record
from auditor.runtime.runner import Runner
from auditor.spec.loader import Request
from auditor.spec.schema import Spec
from auditor.tasks.signature import InputSignature
from auditor.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Audited:
    """An audit as far as its findings. `fields` holds those of its results so far."""

    task: Any
    development: Any
    held_out: Any
    search: Search
    fields: dict[str, Any]
    runner: Runner


@dataclass(frozen=True, eq=False)
class Shipped:
    """A finished audit's remedy, and what it was fitted to. `candidate` is None for no remedy."""

    folder: Path
    results: Any
    signature: InputSignature
    candidate: Candidate | None


@dataclass(frozen=True, kw_only=True)
class TaskKind:
    """One kind of task. `name` is what `results.json` gives under `task`."""

    name: str
    noun: str
    results: type[Audit]
    report: TaskReport

    # The spec. Another task refuses `own_keys`, and the measures that read `output`.
    claims: Callable[[Spec], bool]
    output: str
    own_keys: Sequence[str] = ()
    with_defaults: Callable[[Spec], Spec] = lambda spec: spec
    shares_work: bool = False  # whether it can use --ray and --device

    # The run. `open` is told whether the team's code may run. The others give fields of `results`.
    open: Callable[[Request, bool], AbstractContextManager[Task]]
    memory: Callable[[Any], float]
    remedies: Mapping[str, Remedy]
    measure: Callable[[Any, Any, Any, Any], dict[str, Any]]
    analyses: Sequence[Callable[[Audited], dict[str, Any]]] = ()
    write_evidence: Callable[[Path, Any, Audited], None]

    # The other commands: check, verify, apply, explain, trend and monitor.
    summary: Callable[[Any, bool], list[str]]
    differences: Callable[[Path, Any], Iterable[str]]
    apply: Callable[[Shipped, Request], dict[str, Any]]
    explain: Callable[[Path, Any, Request, str], Record] | None = None
    over_time: Callable[[dict[str, tuple[Path, Any, int]]], tuple[Trend, list[Finding]]] | None = (
        None
    )
    monitor: Callable[[Shipped, Request, str | None], dict[str, Any]] | None = None
    old_formats: OldFormats = field(default_factory=OldFormats)
