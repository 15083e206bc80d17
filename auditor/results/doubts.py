"""Who a finding counts, and what stands between it and a pass."""

from typing import Literal

from auditor.results.record import Interval, Record

# Why a held-out row is not counted. A row with several reasons has the first.
Reason = Literal[
    "chose_remedy",
    "outside_sample",
    "other_stratum",
    "no_split",
    "blank_where",
    "no_output",
    "no_test_link",
    "unknown_group",
    "assumed_outcome",
    "unknown_outcome",
    "small_group",
    "unmatched",
]
Division = Literal["group", "stratum", "period", "class", "score", "undated"]
# The fields of a `Finding` that mark it as of other outputs, each with the doubt that those raise.
OTHER_OUTPUTS = {"before_overrides": "overridden", "as_recorded": "recorded_worse"}


class Population(Record):
    """The held-out rows of a finding's period. `total` is `counted` plus all of `left_out`."""

    total: int
    counted: int
    left_out: dict[Reason, int]


class Doubt(Record):
    """One reason why a finding cannot be a pass. `statistics/doubts.py` raises each `kind`.

    `names` are the features, factors, groups, strata or periods in question, and `division` says
    which of the last three. Strata are of the one column or grouping `among`, if that is given.
    `value` is the criterion there or, for a factor, without it. `overrules` is an attestation that
    the data contradicts.

    Of those left out, `rows` says how many have the `reason`, and `bounds` how far they could move
    the value, with its sampling error. They are `unlike` the rest, or else just many. Where
    the refused lack outcomes, a random `sample` of so many should settle it.
    """

    kind: str
    names: list[str] = []
    division: Division | None = None
    among: str | None = None
    value: float | None = None
    reason: Reason | None = None
    rows: int | None = None
    of_items: bool = False  # whether the rows are a recommender's items, and not its users
    unlike: bool = False
    bounds: Interval | None = None
    overrules: str | None = None
    sample: int | None = None
    needs: str | None = None  # the criterion that could fail, where this one cannot
