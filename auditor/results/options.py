"""Each option's price in people and in money, and the best that cut-offs could do."""

from auditor.results.record import Interval, Record
from auditor.results.remedies import Matter, RemedyOutcome


class Changes(Record):
    """The decisions that an option changes. With sampling weights, they count people, not rows.

    The four counts need a favourable outcome. `unknown` changes have no outcome to be judged by.
    """

    newly_favoured_rightly: int | None
    newly_favoured_wrongly: int | None
    newly_refused_rightly: int | None
    newly_refused_wrongly: int | None
    put_right: int
    made_wrong: int
    unknown: int


class Option(Changes):
    """One remedy against doing nothing, on the `cases` that measure it and have an outcome.

    `cost` is that of all its errors, or their number if there are no stakes. The other costs are
    None without stakes, or where too many of the changed decisions have no outcome.
    """

    remedy: str
    cases: int
    groups: dict[str, Changes]
    cost: float
    cost_change: float | None = None
    cost_interval: Interval | None = None
    yearly_change: float | None = None
    yearly_interval: Interval | None = None


class FurtherOption(Record):
    """A candidate that need not be its remedy's best, with what it does and its price."""

    outcome: RemedyOutcome
    price: Option


class Stakes(Record):
    """The owner's costs of the two errors. Text names the column that they came from."""

    wrongly_favoured: float | str
    wrongly_refused: float | str
    currency: str | None = None
    per_year: float | None = None


class Frontier(Record):
    """The least cost of any cut-offs by group, at each value of the leading criterion.

    It is solved with the outcomes in view, so it bounds what cut-offs can do and is no remedy.
    No cut-offs within the accuracy budget meet both that criterion and the one that `conflicts`.
    """

    values: list[float]
    costs: list[float]
    exact: bool
    conflicts: Matter | None = None
