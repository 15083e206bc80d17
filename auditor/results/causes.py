"""Why the submitted model has its gap, whom else it hits, and what would change a decision."""

from typing import Literal

from auditor.results.findings import Rate
from auditor.results.record import Interval, Record

REST = "(the rest)"  # what the named details leave of their part


class Part(Record):
    """One source's signed share of the gap, in the gap's own units."""

    source: str
    value: float
    interval: Interval

    def negated(self) -> "Part":
        low, high = self.interval
        return Part(source=self.source, value=-self.value, interval=(-high, -low))


class Causes(Record):
    """`parts` add up to `gap`, by which the worse-served group is behind.

    Up to format 3 it is negative where a higher rate is the worse.
    `features` breaks down the part `own_features`, and `neighbours` the part of that name. Each
    list adds up to its part, except in format 2.
    """

    gap: float
    parts: list[Part]
    better: str
    worse: str
    kind: str
    label: str | None
    features: list[Part]
    neighbours: list[Part]
    cases: int
    notes: list[str]

    def negated(self) -> "Causes":
        """Returns the same split of a rate whose higher values are the worse."""
        lists = {
            name: [part.negated() for part in getattr(self, name)]
            for name in ("parts", "features", "neighbours")
        }
        return self.model_copy(update=lists | {"gap": -self.gap})


class Proxies(Record):
    """How well one grouping can be told from each source, as an AUC on held-out cases.

    `flipped` counts the decisions that change with the attribute alone, where it is a feature.
    """

    grouping: str | list[str]
    features: float | None
    neighbours: float | None
    score: float | None
    flipped: Rate | None


class Slice(Record):
    """Cases that meet every condition: found on development cases, measured on held-out ones.

    `gap` is everyone else's rate less theirs. Its interval allows for all the slices measured.
    One that `restates_score` fares as others with its scores do, and is not `confirmed`.
    """

    conditions: list[str]
    kind: str
    label: str | None
    rate: Rate
    others: Rate
    gap: float
    interval: Interval
    confirmed: bool
    restates_score: bool = False


class Edit(Record):
    """One change to a case: the link to `other` is removed, or `feature` is set to `value`."""

    kind: Literal["remove_link", "set_feature"]
    other: str | None = None
    feature: str | None = None
    was: float | None = None
    value: float | None = None
    rises: bool | None = None  # in place of both values, in documents that hide them

    id_fields = ("other",)


class Flip(Record):
    """The fewest changes found that get one case the wanted outcome, checked on the real model."""

    node: str
    group: str
    wanted: str
    score_before: float
    score_after: float | None
    edits: list[Edit]  # empty if none was found

    id_fields = ("node",)


class WaysOut(Record):
    """Of one group's refused cases that were tried, how many have a flip, and its mean length."""

    group: str
    found: Rate
    mean_length: float | None


class Flips(Record):
    cases: list[Flip]
    groups: list[WaysOut]
    most_edits: int
    notes: list[str]
