"""What is left to do, who does it and by when, and the place to sign."""

from auditor.report.nodes.harm import Decisions
from auditor.report.nodes.sections.model import ModelSection
from auditor.report.sections import number_of
from auditor.report.sections.sign_off import SignOff
from auditor.report.text import words
from auditor.results.audit import Results


class Actions(SignOff[Results]):
    """The sign-off of a classifier."""

    @property
    def _period(self) -> str:
        return ModelSection(self.results).period

    @property
    def also(self) -> str | None:
        if not any(each.confirmed for each in self.results.slices):
            return None
        return (
            f"The search in section {number_of('affected')} confirmed a badly served group"
            " for which"
            " no limit was set. The owner should explain it, or add it to the audit’s groups."
        )

    @property
    def look_back(self) -> str | None:
        affected = self.results.affected
        if not any(affected.values()):
            return None
        refused = Decisions(self.results).unfavoured
        listed = [
            f"{words.count(affected['wrongly_refused'], *self.results.things)} wrongly {refused}"
        ]
        if favoured := affected["remedy_would_favour"]:
            listed.append(f"{favoured:,} whom the advised option would favour")
        file = "affected.parquet" if self.results.scope.tallied else "affected.csv"
        return f"Over all the data, evidence/{file} lists {words.listed(listed)}."

    @property
    def retrained(self) -> str:
        return "the model is retrained or its cut-off changes"
