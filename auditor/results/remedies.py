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
    ]
    about: Matter | str = ""  # or else the name of a measure of quality, or of a side effect
    before: float = 0
    after: float = 0
    limit: float = 0


GroundsKind = Literal[
    "passed",
    "not_asked",
    "not_tried",
    "no_need",
    "other_gap",
    "no_finalist",
    "none_passed",
]


class Grounds(Record):
    """Why a remedy is advised, or none is. The report's `grounds_text` has each `kind`."""

    kind: GroundsKind
    about: list[Matter] = []
    candidates: int = 0


class Recommendation(Record):
    """The advice: the first of the `finalists` that passed its test, or `none`.

    Those before it `failed`, and `reason` puts that and the `grounds` in words. `tried` has each
    remedy's number of candidates, and `skipped` why one, by its title, could not be tried.
    Up to format 3, advice stood even if the test gave a `contradiction`.
    """

    remedy: str = NO_REMEDY
    grounds: Grounds | None = None
    reason: str = ""
    finalists: list[str] = []
    failed: dict[str, Objection] = {}
    contradiction: str | None = None
    tried: dict[str, int] = {}
    skipped: dict[str, str] = {}

    @property
    def failed_test(self) -> bool:
        return self.contradiction is not None
