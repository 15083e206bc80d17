"""What a remedy is: it proposes candidates, each of which turns one system into another."""

from dataclasses import dataclass, field

import numpy as np

from auditor.remedies.trial import Trial
from auditor.results.record import Array, Record, Skipped
from auditor.spec.data import GroupSpec
from auditor.spec.schema import Spec
from auditor.tasks.classification.development import Development
from auditor.tasks.classification.system import System


class Candidate(Record):
    """One change. It is saved as JSON, with its `tensors` as safetensors.

    Among a remedy's candidates that do about as well, the one with the least `size` is taken.
    `groups` are the groupings that it reads when it decides.
    """

    name: str
    size: float = 0
    groups: list[GroupSpec] = []
    tensors: dict[str, Array] = {}

    def apply(self, system: System) -> System:
        """The submitted system with this change made."""
        raise NotImplementedError

    def describe(self, changed: System) -> str:
        """What to do, in sentences that start with an imperative."""
        raise NotImplementedError

    def cutoffs_of(self, system: System, usual: np.ndarray) -> np.ndarray:
        """Each node's cut-off under this change, in the owner's units. NaN where it has none."""
        return usual

    @property
    def reads_training_graph(self) -> bool:
        """Whether it runs a model that the audit trained."""
        return False

    @property
    def reads_attribute(self) -> bool:
        return any(group.by != ["degree"] for group in self.groups)


@dataclass(frozen=True, eq=False)
class Proposal:
    """A remedy's candidates. `controls` are measured beside them, and never chosen."""

    candidates: list[Candidate]
    controls: list[Candidate] = field(default_factory=list)


class Remedy:
    """One kind of change. Each is listed in `kinds.REMEDIES`."""

    name: str
    title: str
    candidate: type[Candidate]
    holds_for_new_cases = True
    runs_model = False  # whether it needs the model itself, and not only its outputs
    activity = "Trying remedies"  # what the progress display calls it

    def by_default(self, spec: Spec) -> bool:
        """Whether it may be recommended where the spec has no `remedies.try`."""
        return spec.mitigation.enabled or "remedies" in spec.model_fields_set

    def accuracy_budget(self, spec: Spec) -> float:
        return spec.mitigation.max_accuracy_loss

    def propose(self, system: System, development: Development) -> Proposal | Skipped:
        """The candidates, or why there are none."""
        raise NotImplementedError

    def rated(self, trial: Trial, development: Development) -> Trial:
        """The trial as it is compared with this remedy's other candidates."""
        return trial

    def shown(
        self, trials: list[Trial], chosen: int | None, development: Development
    ) -> int | None:
        """The position of the candidate to report and save. `chosen` is the best allowed."""
        return chosen
