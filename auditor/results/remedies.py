"""The advice, and the codes for why a candidate was chosen or ruled out."""

from typing import Literal

from auditor.results.record import Record

NO_REMEDY = "none"
FURTHER = ("fairest", "halving")  # candidates that are saved beside each remedy's best


class Matter(Record):
    """Names one criterion under one grouping."""

    metric: str
    grouping: str | list[str]


class Objection(Record):
    """What rules a candidate out, or counts against it in the test. The report has the words."""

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
        "no_narrower",
        "worst_no_narrower",
        "unseen_breach",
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


class Recommendation(Record):
    """The advice: an option's `remedy`, or `none`. It stands even if the test shows `faults`.

    `reason` puts the `grounds` in words, and `contradiction` the faults. `tried` has each remedy's
    number of candidates, and `skipped` why one, by its title, could not be tried.
    """

    remedy: str = NO_REMEDY
    grounds: Grounds | None = None
    reason: str = ""
    faults: list[Objection] = []
    contradiction: str | None = None
    tried: dict[str, int] = {}
    skipped: dict[str, str] = {}

    @property
    def failed_test(self) -> bool:
        return bool(self.faults or self.contradiction)
