"""What a remedy is: it proposes candidates, which are judged on the development cases."""

from collections.abc import Mapping
from typing import Generic, Self

from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.judge import Judge, Trial
from auditor.results.nouns import Nouns
from auditor.results.record import Skipped, Subject
from auditor.spec.schema import Spec
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT


class Remedy(Generic[SystemT, DevelopmentT]):
    """One kind of change. A task lists its remedies, the simplest first.

    One with a `subject` has findings of its own in the results, even if it is not recommended.
    """

    name: str
    title: str  # what a committee would order, where {links} and {case} are the owner's words
    candidate: type[Candidate[SystemT]]
    subject: Subject | None = None
    holds_for_new_cases = True
    is_saved = True  # whether remedy/ keeps it, for `apply`
    reads_features = False  # whether it reads features itself, beside the model
    activity = "Trying remedies"  # what the progress display calls it

    def title_in(self, nouns: Nouns) -> str:
        """Returns the title in the owner's words."""
        return self.title.replace("{links}", nouns.links).replace("{case}", nouns.case)

    def by_default(self, spec: Spec) -> bool:
        """Whether it may be recommended where the spec has no `remedies.try`."""
        return spec.mitigation.enabled or "remedies" in spec.model_fields_set

    def unasked(self, spec: Spec, eligible: bool) -> Skipped | None:
        """Why the spec does not call for trying it, if it does not."""
        return None if eligible else Skipped(reason="the spec does not ask for it")

    def after(self, earlier: Mapping[str, Candidate[SystemT]]) -> Self:
        """The remedy, given the best candidates of those that were tried before it."""
        return self

    def cases(self, development: DevelopmentT) -> DevelopmentT:
        """The development cases that it is fitted and chosen on."""
        return development

    def unmet_need(self, development: DevelopmentT) -> Skipped | None:
        """What it needs of the model and does not get, if anything."""
        return None

    def propose(self, system: SystemT, development: DevelopmentT) -> Proposal[SystemT] | Skipped:
        """The candidates, or why there are none."""
        raise NotImplementedError

    def budget(self, spec: Spec) -> float:
        """How much of the model's quality it may lose."""
        return spec.mitigation.max_accuracy_loss

    def judge(self, development: DevelopmentT) -> Judge[SystemT, DevelopmentT]:
        """What its candidates are judged by."""
        raise NotImplementedError

    def rated(self, trial: Trial[SystemT], development: DevelopmentT) -> Trial[SystemT]:
        """The trial as it is compared with this remedy's other candidates."""
        return trial

    def shown(
        self, trials: list[Trial[SystemT]], chosen: int | None, development: DevelopmentT
    ) -> int | None:
        """The position of the candidate to report and save. `chosen` is the best allowed."""
        return chosen

    def control(self, applied: SystemT, development: DevelopmentT) -> SystemT | None:
        """As large a change as its best candidate makes, but at random, to be shown beside it."""
        return None

    def has_findings(self, best: Trial[SystemT], development: DevelopmentT) -> bool:
        """Whether its best candidate is measured as its `subject`."""
        return True
