"""The documents of results that a test built, each by its own task's report."""

from auditor.audits.registry import TASKS
from auditor.report.documents import comparison as comparing
from auditor.report.documents import context as names
from auditor.report.documents import files, html


def report_html(results):
    return html.report_html(results, TASKS[results.task].report)


def summary_markdown(results):
    return html.summary_markdown(results, TASKS[results.task].report)


def documents(results, *, pdf):
    return files.documents(results, TASKS[results.task].report, pdf=pdf)


def context(results):
    return names.context(results, TASKS[results.task].report)


def comparison(old, new):
    return comparing.comparison(old, new, TASKS[new.task].report)
