"""Page 1 at length, for auditors."""

from auditor.report.layout.blocks import Section
from auditor.results.audit import AnyAudit


class Answers(Section[AnyAudit]):
    id = "answers"
    title = "The opinion in more detail"

    @property
    def lead(self) -> str:
        return "These are page 1’s answers, with their figures and their qualifications."
