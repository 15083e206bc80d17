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
    mean_score: float | None = None
    score_drift: float | None = None
    group_shares: dict[str, float] = {}
    group_drift: float | None = None
    drifted: bool = False


class Trend(Record):
    """`p_value` is for the gap being the same in every period.

    If it is not, the run of periods from `onset` to `until` differs from the rest, and is `lasting`
    if it reaches the end. `onsets` and `ends` are the first and last periods where that run could
    plausibly start and end. `during` is the gap in the run, and `otherwise` that in the rest.
    """

    periods: list[PeriodProfile]
    p_value: float | None
    changed: bool
    onset: str | None = None
    until: str | None = None
    onsets: tuple[str, str] | None = None
    ends: tuple[str, str] | None = None
    during: Estimate | None = None
    otherwise: Estimate | None = None
    lasting: bool = False
    widens: bool = False
    pair: Comparison | None = None  # what was followed: each `gap` is `high`'s rate less `low`'s
