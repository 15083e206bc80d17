"""The options before a committee: what each does, and its price in people and in money."""

from typing import Literal

from auditor.results.findings import Change, Finding
from auditor.results.mitigation import GroupEffect
from auditor.results.record import Interval, Record
from auditor.results.remedies import Matter, Objection

Severity = Literal["none", "caution", "serious"]
MILDEST_FIRST: tuple[Severity, ...] = ("none", "caution", "serious")


class Changes(Record):
    """The decisions that an option changes. With sampling weights, they count people, not rows.

    All need a model that decides, and the first four a favourable outcome. `unknown` changes have
    no outcome to be judged by.
    """

    newly_favoured_rightly: int | None = None
    newly_favoured_wrongly: int | None = None
    newly_refused_rightly: int | None = None
    newly_refused_wrongly: int | None = None
    put_right: int | None = None
    made_wrong: int | None = None
    unknown: int | None = None

    @property
    def changed(self) -> int:
        return (self.put_right or 0) + (self.made_wrong or 0) + (self.unknown or 0)


class Price(Changes):
    """What an option does to people, on the `cases` that measure it and have an outcome.

    `moves` is the change in each group's mean amount, or in its share of the lists' slots. `cost`
    is that of all wrong decisions, or their number if there are no stakes. The other costs are None
    without stakes, or where too many of the changed decisions have no outcome.
    """

    cases: int | None = None
    groups: dict[str, Changes] = {}
    moves: dict[str, float] = {}
    mean_amount: float | None = None  # over everybody, with the option
    cost: float | None = None
    cost_change: float | None = None
    cost_interval: Interval | None = None
    yearly_change: float | None = None
    yearly_interval: Interval | None = None


class Effect(Price):
    """All that the evidence shows of an option, on the cases that had no say in it.

    `before` and `after` are one criterion's findings. `quality` is the accuracy, the mean size of
    the errors, or the mean NDCG.
    """

    before: Finding
    after: Finding
    quality: float | None = None
    quality_change: Change | None = None


class SideEffect(Record):
    """Something else that a remedy moves, on held-out cases.

    It is `serious` if a group's accuracy clearly falls by more than the budget, or the impact ratio
    is clearly pushed past its limit. Any other that worsens is a price, and calls for `caution`.
    `text` says so, and is empty otherwise.
    """

    name: str
    title: str
    unit: Literal["points", "ratio", "percent", "cases", "amount"]
    before: float | None
    after: float | None
    severity: Severity
    text: str = ""


class Option(Effect):
    """One thing that could be done, in any task. The option `none` changes nothing.

    A `remedy` could be advised, a `comparison` was not among those to try, and a `control` shows
    what chance does. The development cases may have ruled it out, which `objection` puts in words.
    """

    remedy: str
    title: str
    description: str = ""
    role: Literal["remedy", "comparison", "control"] = "remedy"
    ruled_out_by: Objection | None = None
    objection: str | None = None
    reads_attribute: bool = False
    reads_features: bool = False
    holds_for_new_cases: bool = True
    links_removed: int = 0
    effects: list[GroupEffect] = []
    side_effects: list[SideEffect] = []

    @property
    def severity(self) -> Severity:
        """The worst of its side effects."""
        found = (each.severity for each in self.side_effects)
        return max(found, key=MILDEST_FIRST.index, default=MILDEST_FIRST[0])


class Stakes(Record):
    """The owner's costs of the two errors. Text names the column that they came from."""

    wrongly_favoured: float | str
    wrongly_refused: float | str
    currency: str | None = None
    per_year: float | None = None


class Frontier(Record):
    """The least cost at each value of the options' criterion, with the test's outcomes in view.

    For decisions it is that of any cut-offs by group, so it is a bound and no remedy. No cut-offs
    within the accuracy budget meet both that criterion and the one that `conflicts`. For lists it
    is the NDCG that each strength of re-ranking loses. For amounts it is the mean size of the
    errors, as a sum added to each group's amounts brings it to the mean of all.
    """

    values: list[float]
    costs: list[float]
    exact: bool
    conflicts: Matter | None = None
