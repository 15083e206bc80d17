"""What the remedies for a model that scores nodes share."""

from typing import Any

from auditor.remedies.candidate import Candidate
from auditor.remedies.nodes.mask_loss import target_for
from auditor.remedies.nodes.validator import Validator
from auditor.remedies.remedy import Remedy
from auditor.remedies.trial import Trial
from auditor.results.record import Skipped
from auditor.spec.schema import Spec
from auditor.statistics.memberships import has_survey
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.development import Development

NEEDS_GROUPS = "this needs people’s groups to be known, and they are estimated"


class NodeRemedy(Remedy):
    runs_model = False  # whether it needs the model itself, and not only its outputs

    def accuracy_budget(self, spec: Spec) -> float:
        return spec.mitigation.max_accuracy_loss

    def target(self, requirement: Requirement, development: Development) -> Any:
        """What a fit that removes links aims at, or `Skipped`."""
        return target_for(requirement, development)

    def unmet_need(self, development: Development) -> Skipped | None:
        submitted = development.submitted.submitted
        target = development.requirements[0] if self.subject else development.targets[0]
        if target.grouping.chances is not None:
            surveyed = has_survey(development.validation.sample(submitted.outputs, target))
            if self.runs_model or self.subject or not surveyed:
                return Skipped(reason=NEEDS_GROUPS)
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
