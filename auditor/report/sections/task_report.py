"""What a task gives the report. Everything else in it is written once, for all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from auditor.report.layout.blocks import Section
from auditor.report.sections.front_page import FrontPage
from auditor.results.audit import AnyAudit
from auditor.results.record import Record

Explained = TypeVar("Explained", bound=Record)  # what `audit explain` finds of one node


@dataclass(frozen=True, kw_only=True)
class TaskReport(Generic[AnyAudit, Explained]):
    """Each function takes the task's own results."""

    page: type[FrontPage[AnyAudit]]
    sections: Sequence[type[Section[Any]]]  # each for these results, or for any
    names: Callable[[AnyAudit], dict[str, Any]] = lambda results: {}  # what else its templates see

    # For `compare` and `trend`: the model's main measure of quality, and how two models differ.
    quality: Callable[[AnyAudit], str] = lambda results: ""
    changes: Callable[[AnyAudit, AnyAudit], list[str]] = lambda old, new: []

    # For `explain`: one node's record in sentences, and the template of its page.
    explanation: Callable[[AnyAudit, Explained], str] = lambda results, record: (
        record.model_dump_json()
    )
    explanation_template: str = "node.html"
