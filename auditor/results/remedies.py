"""The remedies that were tried, and the one that is recommended."""

from typing import Literal

from auditor.results.findings import Change, Finding
from auditor.results.mitigation import GroupEffect
from auditor.results.record import Record

NO_REMEDY = "none"
FURTHER = ("fairest", "halving")  # candidates that are saved beside each remedy's best
Severity = Literal["none", "caution", "serious"]


class SideEffect(Record):
    """Something else that a remedy moves, on held-out cases.

    It is `serious` if it clearly worsens and ends past its usual limit, and calls for `caution`
    if it only clearly worsens, or only crosses that limit. `text` says so, and is empty otherwise.
    """

    name: str
    title: str
    unit: Literal["points", "ratio", "percent", "cases"]
    before: float | None
    after: float | None
    severity: Severity
    text: str = ""


class RemedyOutcome(Record):
    """The best candidate of one kind: chosen on development cases, then measured on held-out ones.

    `before` and `after` are the leading criterion, on the same cases. `objection` is why the
    development cases ruled it out, if they did.
    """

    remedy: str
    title: str
    description: str
    candidates: int
    eligible: bool  # false for the mask or a retrained model that is shown but was not in `try`
    objection: str | None
    ruled_out_by: str | None = None  # the objection's kind
    reads_attribute: bool
    holds_for_new_cases: bool
    before: Finding
    after: Finding
    accuracy: float | None
    accuracy_change: Change | None
    links_removed: int
    groups: list[GroupEffect]
    side_effects: list[SideEffect]
    severity: Severity  # the worst of the side effects


class Recommendation(Record):
    """`contradiction` says how the held-out cases went against the choice, which stands."""

    remedy: str
    reason: str
    contradiction: str | None = None
    tried: list[RemedyOutcome] = []
    skipped: dict[str, str] = {}  # why a remedy, by its title, could not be tried


class Matter(Record):
    """Names one criterion under one grouping."""

    metric: str
    grouping: str | list[str]


class Objection(Record):
    """What rules a candidate out. The report's `objection_text` says what each `kind` means."""

    kind: Literal[
        "loses",
        "loses_share",
        "unchecked",
        "undefined",
        "worsens",
        "pushes",
        "may_push",
        "may_worsen",
        "chance",
        "levels_down",
        "errs",
        "moves",
        "side_effect",
    ]
    about: Matter | str = ""  # or else the name of a measure of quality, or of a side effect
    before: float = 0
    after: float = 0
    limit: float = 0


class Grounds(Record):
    """Why a remedy was chosen, or none was. The report's `grounds_text` has each `kind`."""

    kind: Literal[
        "chosen",
        "lifts",
        "not_asked",
        "not_tried",
        "undecided",
        "no_need",
        "chance",
        "costly",
        "no_gain",
    ]
    about: list[Matter] = []
    candidates: int = 0
