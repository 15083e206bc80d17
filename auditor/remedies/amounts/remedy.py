"""What the remedies for amounts share."""

from auditor.remedies.amounts.validator import AmountValidator
from auditor.remedies.candidate import Candidate
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.remedies.trial import Trial
from auditor.results.record import Skipped
from auditor.tasks.nodes.development import Development


class AmountRemedy(NodeRemedy):
    """Its budget is the share by which the mean size of the errors may grow."""

    def trials(
        self, candidates: list[Candidate], development: Development
    ) -> list[Trial] | Skipped:
        if not len(development.validation):
            return Skipped(reason="there are no validation cases to choose by")
        validator = AmountValidator(development)
        return [
            validator.trial(each, self.accuracy_budget(development.spec)) for each in candidates
        ]
