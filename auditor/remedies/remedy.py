"""What a remedy is: it proposes candidates, and tries them on the development cases."""

from collections.abc import Mapping
from typing import Any

from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.trial import Trial
from auditor.results.record import Skipped, Subject
from auditor.spec.schema import Spec


class Remedy:
    """One kind of change. A task lists its remedies, the simplest first.

    One with a `subject` has findings of its own in the results, even if it is not recommended.
    """

    name: str
    title: str
    candidate: type[Candidate]
    subject: Subject | None = None
    holds_for_new_cases = True
    adds_information = False  # the others can only trade one error for another
    activity = "Trying remedies"  # what the progress display calls it

    def by_default(self, spec: Spec) -> bool:
        """Whether it may be recommended where the spec has no `remedies.try`."""
        return spec.mitigation.enabled or "remedies" in spec.model_fields_set

    def unasked(self, spec: Spec, eligible: bool) -> Skipped | None:
        """Why the spec does not call for trying it, if it does not."""
        return None if eligible else Skipped(reason="the spec does not ask for it")

    def after(self, earlier: Mapping[str, Candidate]) -> "Remedy":
        """The remedy, given the best candidates of those that were tried before it."""
        return self

    def cases(self, development: Any) -> Any:
        """The development cases that it is fitted and chosen on."""
        return development

    def unmet_need(self, development: Any) -> Skipped | None:
        """What it needs of the model and does not get, if anything."""
        return None

    def propose(self, system: Any, development: Any) -> Proposal | Skipped:
        """The candidates, or why there are none."""
        raise NotImplementedError

    def trials(self, candidates: list[Candidate], development: Any) -> list[Trial] | Skipped:
        """How each candidate fares on the development cases."""
        raise NotImplementedError

    def rated(self, trial: Trial, development: Any) -> Trial:
        """The trial as it is compared with this remedy's other candidates."""
        return trial

    def shown(self, trials: list[Trial], chosen: int | None, development: Any) -> int | None:
        """The position of the candidate to report and save. `chosen` is the best allowed."""
        return chosen

    def has_findings(self, best: Trial, development: Any) -> bool:
        """Whether its best candidate is measured as its `subject`."""
        return True
