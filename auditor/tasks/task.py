"""What the pipeline needs of a task, whatever its model gives."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from auditor.graph.source import Source
from auditor.population.pseudonyms import Pseudonyms
from auditor.spec.schema import Spec
from auditor.tasks.requirement import Required
from auditor.tasks.signature import InputSignature
from auditor.work import Work


class DevelopmentCases(Protocol):
    """All that a remedy may learn from. It has no held-out outcome, unless it is `in_sample`.

    Of the requirements, those `past_tolerance` by more than chance are `breached`. Those that
    are `suspected` pass a milder test.
    """

    @property
    def spec(self) -> Spec: ...
    @property
    def work(self) -> Work: ...
    @property
    def submitted(self) -> Any: ...
    @property
    def in_sample(self) -> bool: ...
    @property
    def past_tolerance(self) -> Sequence[Required]: ...
    @property
    def breached(self) -> Sequence[Required]: ...
    @property
    def suspected(self) -> Sequence[Required]: ...

    @property
    def undecided(self) -> Sequence[Required]: ...


class Task(Protocol):
    """A spec's data, read. A system is a model with all that turns it into decisions."""

    @property
    def source(self) -> Source: ...
    @property
    def pseudonyms(self) -> Pseudonyms | None: ...

    def submit(self, work: Work) -> Any:
        """Trains, loads or reads the submitted system."""

    def split(self, system: Any, work: Work) -> tuple[DevelopmentCases, Any]:
        """What remedies may learn from, and the cases that are held out."""

    def signature(self, system: Any) -> InputSignature:
        """What new data and the model must be like, for a remedy to mean the same."""

    def code_files(self) -> list[Path]:
        """The team's files that were run, beyond those that the spec names."""
