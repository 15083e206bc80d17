"""What the remedies for a model that scores nodes share."""

from typing import Any

from auditor.remedies.judge import Judge
from auditor.remedies.nodes.judge import ClassJudge
from auditor.remedies.nodes.mask_loss import target_for
from auditor.remedies.remedy import Remedy
from auditor.results.record import Skipped
from auditor.statistics.memberships import has_survey
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

NEEDS_GROUPS = "this needs people’s groups to be known, and they are estimated"


class NodeRemedy(Remedy[System, Development]):
    runs_model = False  # whether it needs the model itself, and not only its outputs

    def target(self, requirement: Requirement, development: Development) -> Any:
        """What a fit that removes links aims at, or `Skipped`."""
        return target_for(requirement, development)

    def unmet_need(self, development: Development) -> Skipped | None:
        submitted = development.submitted.model
        target = development.requirements[0] if self.subject else development.targets[0]
        if target.grouping.chances is not None:
            surveyed = has_survey(development.validation.rows(submitted.outputs, target).kept())
            if self.runs_model or self.subject or not surveyed:
                return Skipped(reason=NEEDS_GROUPS)
        lacking = self.runs_model and submitted.predictor is None
        return Skipped(reason=submitted.limitation) if lacking else None

    def judge(self, development: Development) -> Judge[System, Development]:
        return ClassJudge(development, self.budget(development.spec))
