"""What a criterion is: who is counted, a value for each of them, and how groups are compared."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

NO_CLASS = -1

# From whether each person truly has a class, and whether they were given it, to a number for each.
# The two are arrays of 0 and 1 when measuring, and tensors of probabilities when fitting.
Term = Callable[[Any, Any], Any]
# From each user's hits, as (users, k), and their number of wanted items, to a value for each.
Quality = Callable[[Any, Any], Any]
Unit = Literal["share", "amount", "deviation"]
Side = Literal["low", "high"]
OTHER_SIDE: dict[Side | None, Side | None] = {"low": "high", "high": "low", None: None}


@dataclass(frozen=True)
class RateKind:
    """The mean of `value` over the people who are `counted`.

    `clause` opens a sentence about it, and `whose` says who is counted; `{label}` is the class.
    A kind that is not `per_class` asks about each person's own true class.
    `worse` is the side at a disadvantage where the class is the favourable one, and
    `worse_in_any_class` the side where there are several classes and none is favourable.
    """

    name: str
    clause: str
    counted: Term = field(compare=False)
    value: Term = field(compare=False)
    whose: str = ""
    objective: str = ""  # its name among retraining's objectives, if that is not `name`
    per_class: bool = True
    needs_outcomes: bool = True
    within_outcome: bool = False  # whether who is counted depends on their true outcome
    worse: Side | None = "low"
    worse_in_any_class: Side | None = None
    by_amount: bool = False  # whether each person weighs as much as the amount that they are given


@dataclass(frozen=True)
class RateOf:
    """One kind of rate, for one class."""

    kind: RateKind
    label: int = NO_CLASS


@dataclass(frozen=True)
class Measure:
    """A criterion: the worst case, over its rates and all pairs of groups, of a gap or a ratio.

    `reads` is the output that it is of, and `quality` a list's value if it compares users.
    `within` compares groups inside strata, of true class or of score, and then pools the strata.
    `mirrored` says that with two classes, one class's gaps are the other's.
    `fitted_by` are the rates that remedies narrow, where these are not the ones compared.
    `positive` is the class that the rates are of, where that is not simply the favourable one.
    `names_positive` says that the measure's name speaks of "positive" decisions.
    `without_outcomes` are the rates that it falls back on, where errors cannot be seen.
    """

    name: str
    title: str
    meaning: str
    kinds: tuple[RateKind, ...]
    is_ratio: bool = False
    reads: str = "classes"
    quality: Quality | None = field(default=None, compare=False)
    against_demand: bool = False  # whether items' exposure is set against what users chose
    within: Literal["class", "score"] | None = None
    mirrored: bool = False
    fitted_by: tuple[RateKind, ...] = ()
    equal_ranking: bool = False  # whether retraining also evens out how well each group is ranked
    positive: int | None = None
    names_positive: bool = False
    unit: Unit = "share"  # of a gap
    without_outcomes: tuple[RateKind, ...] = ()
    least_ratio: float = 0.8  # by default: the four-fifths rule

    @property
    def default_tolerance(self) -> float:
        """A gap in an amount's own unit has none: the spec must state it."""
        return self.least_ratio if self.is_ratio else 0.2 if self.unit == "deviation" else 0.1

    @property
    def widest_gap(self) -> float:
        """The most that a gap can be."""
        return 1 if self.unit == "share" else math.inf

    @property
    def of_items(self) -> bool:
        """Whether it compares a recommender's items, and not people."""
        return self.reads == "lists" and self.quality is None

    @property
    def needs_outcomes(self) -> bool:
        return any(kind.needs_outcomes for kind in self.kinds)

    def rates(self, classes: int, favourable: int | None) -> list[RateOf]:
        """The rates compared: of the positive class, or else the favourable, or else every one."""
        return _rates(self.kinds, classes, favourable if self.positive is None else self.positive)

    def of_class(self, label: int, classes: int, favourable: int | None) -> "Measure":
        """The measure of one class. If people want another, the other side is at a disadvantage."""
        if favourable in (None, label):
            return replace(self, positive=label)
        kinds = tuple(
            replace(kind, worse=OTHER_SIDE[kind.worse] if classes == 2 else kind.worse_in_any_class)
            for kind in self.kinds
        )
        return replace(self, kinds=kinds, positive=label)

    def fitted_rates(self, classes: int, favourable: int | None) -> list[RateOf]:
        """The rates whose gaps a mask, a rule or a retrained model is fitted to narrow."""
        if self.fitted_by:
            return _rates(self.fitted_by, classes, None)
        return self.rates(classes, favourable)

    def as_gap(self, value: Any) -> Any:
        """A value or a tolerance on the scale where 0 is equal. It is its own inverse."""
        return 1 - value if self.is_ratio else value

    def as_interval(self, ends: tuple[float, float]) -> tuple[float, float]:
        """The same for both ends of an interval, the lower first."""
        return (1 - ends[1], 1 - ends[0]) if self.is_ratio else ends


def _rates(kinds: tuple[RateKind, ...], classes: int, favourable: int | None) -> list[RateOf]:
    labels = range(classes) if favourable is None else [favourable]
    return [
        RateOf(kind, label)
        for kind in kinds
        for label in (labels if kind.per_class else [NO_CLASS])
    ]
