"""What each task adds to the report. Everything else in it is written once, for all."""

from auditor.report.amounts.context import AMOUNT_REPORT
from auditor.report.lists.context import LIST_REPORT
from auditor.report.nodes.context import NODE_REPORT
from auditor.report.sections.finding_table import EveryFinding
from auditor.report.sections.front_page import FrontPage
from auditor.report.sections.record import RecordSection
from auditor.report.sections.sign_off import SignOff
from auditor.report.sections.task_report import TaskReport
from auditor.results.audit import Audit

REPORTS: dict[str, TaskReport] = {
    "classification": NODE_REPORT,
    "amounts": AMOUNT_REPORT,
    "recommendation": LIST_REPORT,
}
PLAIN: TaskReport = TaskReport(page=FrontPage, sections=(SignOff, EveryFinding, RecordSection))


def report_of(results: Audit) -> TaskReport:
    """Returns the task's own report or, for a task that has none, a plain one."""
    return REPORTS.get(results.task, PLAIN)
