"""What the remedies for a model that scores nodes share."""

from auditor.remedies.candidate import Candidate
from auditor.remedies.nodes.validator import Validator
from auditor.remedies.remedy import Remedy
from auditor.remedies.trial import Trial
from auditor.results.record import Skipped
from auditor.spec.schema import Spec
from auditor.tasks.nodes.development import Development


class NodeRemedy(Remedy):
    runs_model = False  # whether it needs the model itself, and not only its outputs

    def accuracy_budget(self, spec: Spec) -> float:
        return spec.mitigation.max_accuracy_loss

    def unmet_need(self, development: Development) -> Skipped | None:
        submitted = development.submitted.submitted
        lacking = self.runs_model and submitted.model is None
        return Skipped(reason=submitted.limitation) if lacking else None

    def trials(
        self, candidates: list[Candidate], development: Development
    ) -> list[Trial] | Skipped:
        if not len(development.validation):
            return Skipped(reason="there are no validation cases to choose by")
        validator = Validator(development)
        budget = self.accuracy_budget(development.spec)
        return [validator.trial(candidate, budget) for candidate in candidates]
