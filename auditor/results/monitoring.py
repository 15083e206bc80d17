"""The whole of `monitor.json`: what the decisions since an audit show."""

import datetime
from typing import Literal

from auditor.results.findings import Estimate, Finding
from auditor.results.periods import PeriodProfile
from auditor.results.record import Record


class Watched(Record):
    """One of the audit's findings, over the periods since. `finding` has them all pooled.

    Where only a part of it raises an alarm, it is that part's.
    `running` is the value up to each period, with a range that holds at every look at once.
    `waiting` periods lack too many outcomes, and `thin` ones have too few rows to compare.
    """

    finding: Finding
    running: dict[str, Estimate]
    waiting: list[str]
    thin: list[str]
    raised: str | None = None  # the period in which the alarm was first due
    since: str | None = None
    worse_off: str | None = None
    may_be_left_out: bool = False  # whether rows that the log lacks could have made that gap


class Adoption(Record):
    """How far the logged decisions follow a remedy. If `unchecked`, a log cannot show that.

    It `would_change` some of the `rows`. The log `differs` from it in some, and `missed` of those
    are ones that it would change.
    """

    remedy: str
    unchecked: bool = False
    rows: int = 0
    differs: int = 0
    would_change: int = 0
    missed: int = 0
    followed: bool = True
    lapses: list[str] = []  # the periods in which it clearly was not


class Breakdown(Record):
    """A period in which most got no answer, outcomes were no longer told apart, or nearly all got
    one answer: of everybody, or of the `group` that is named.
    """

    kind: Literal["no_answer", "one_answer", "no_skill"]
    period: str
    grouping: str | None = None
    group: str | None = None


class PeriodDrift(PeriodProfile):
    mean_degree: float | None = None


class LogReview(Record):
    """`drift` opens with the audit's own test data. `earlier` periods were in the audit."""

    periods: list[str]
    earlier: list[str]
    rows: int
    undated: int
    watched: list[Watched]
    adoption: Adoption | None
    drift: list[PeriodDrift]
    breakdowns: list[Breakdown] = []


class Monitoring(LogReview):
    """What a log shows, and the alarms that it raises."""

    audit_id: str
    date: datetime.date
    alarms: list[Literal["gap", "model", "remedy", "expired"]]
    ignored_keys: list[str]
