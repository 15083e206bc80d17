"""What a task gives the report. Everything else in it is written once, for all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from auditor.report.layout.blocks import Section
from auditor.report.sections.page import Page


@dataclass(frozen=True, kw_only=True)
class TaskReport:
    """Each function takes the task's own results."""

    page: type[Page]
    sections: Sequence[type[Section[Any]]]
    names: Callable[[Any], dict[str, Any]] = lambda results: {}  # what else its templates see

    # For `compare` and `trend`: the model's main measure of quality, and how two models differ.
    quality_name: str = "Quality"
    quality: Callable[[Any], str] = lambda results: ""
    changes: Callable[[Any, Any], list[str]] = lambda old, new: []

    # For `explain`: one node's record in sentences, and the template of its page.
    explanation: Callable[[Any, Any], str] = lambda results, record: record.model_dump_json()
    explanation_template: str = "node.html"
