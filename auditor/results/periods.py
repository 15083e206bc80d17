"""How the leading finding, the scores and the mix of groups move over time."""

from auditor.results.findings import Comparison, Estimate
from auditor.results.record import Record


class PeriodProfile(Record):
    """One period. A drift is a population stability index, against all the other periods.

    `gap` is the better-served group's rate less the worse-served one's, as the whole data has
    them, so it is negative where the two change places.
    """

    period: str
    cases: int
    gap: Estimate | None
    mean_score: float | None
    score_drift: float | None
    group_shares: dict[str, float]
    group_drift: float | None
    drifted: bool


class Trend(Record):
    """`p_value` is for the gap being the same in every period.

    If it is not, `onset` is the period where it changes, and `lasting` says whether it stays so.
    """

    periods: list[PeriodProfile]
    p_value: float | None
    changed: bool
    onset: str | None = None
    lasting: bool = False
    widens: bool = False
    pair: Comparison | None = None  # what was followed: each `gap` is `high`'s rate less `low`'s
