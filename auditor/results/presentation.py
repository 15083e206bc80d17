"""What the owner states about an audit, and how its report looks."""

import datetime
from typing import Literal

from pydantic import Field

from auditor.results.record import Record


class Action(Record):
    """Who resolves the findings that match `metric` and `by`, and by when. None matches all."""

    metric: str | None = None
    by: list[str] | None = None
    severity: Literal["high", "medium", "low"] | None = None
    owner: str | None = None
    due: datetime.date | None = None


class About(Record):
    """The owner's statements. The audit checks none of them."""

    title: str
    model: str | None
    owner: str | None
    purpose: str | None
    date: datetime.date
    link: str | None = None
    period: str | None = None
    tolerance_set_by: str | None = None
    tolerance_set_on: datetime.date | None = None
    expires: datetime.date | None = None
    jurisdiction: list[str] | None = None
    use: str | None = None
    actions: list[Action] | None = None
    attested: list[str] = []
    unit: str | None = None
    nouns: dict[str, tuple[str, str]] = {}  # singular and plural
    decisions: dict[str, str] = {}  # what deciding each outcome is called
    auditor: str | None = None


class Style(Record):
    """The report's look. It travels in the results, so that `audit render` needs nothing else."""

    page_size: Literal["A4", "Letter"]
    colour: str = Field(pattern="^#[0-9a-fA-F]{6}$")
    logo: str | None = Field(pattern="^data:image/")
    templates: dict[str, str]
    pseudonymised: bool
    identifies: bool = False  # whether the documents print real ids and individuals' values
