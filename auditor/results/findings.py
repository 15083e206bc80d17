"""Rates, findings and how far they can be relied on."""

from typing import Literal

from auditor.results.doubts import OTHER_OUTPUTS, Doubt, Population
from auditor.results.record import Interval, Record, Subject, Verdict

RateKind = str  # a key of `Results.rate_kinds`, such as "tpr"


class MeasureWords(Record):
    """What the report needs to know about a criterion."""

    title: str
    meaning: str
    is_ratio: bool
    unit: Literal["share", "amount", "deviation"] = "share"  # of a gap


class Rate(Record):
    """`count` and `total` are rows. With sampling weights, `value` is the ratio of `weighted`."""

    count: int
    total: int
    value: float | None
    interval: Interval | None
    reason: str | None = None
    weighted: tuple[float, float] | None = None  # the people that `count` and `total` stand for


class Comparison(Record):
    """One rate in two groups. `low` is the group with the lower rate.

    Where the groups are compared within strata, `adjusted` holds their two rates over one common
    mix of the strata, and those decide which is `low`.
    """

    kind: RateKind
    label: str | None
    low: str
    high: str
    low_rate: Rate
    high_rate: Rate
    adjusted: tuple[float, float] | None = None


class Change(Record):
    """A difference from the submitted model, on the same nodes."""

    value: float
    interval: Interval


class Estimate(Record):
    """A value with its 95% interval."""

    value: float
    interval: Interval


class Estimation(Record):
    """How a finding was made where groups are estimated. `surveyed` rows have a known group.

    With none, it spans the `weighted` and the `regression` estimate, and `bounds` assume only that
    the probabilities are calibrated. `auc` is how well they tell the surveyed rows' groups.
    """

    surveyed: int
    auc: float | None = None
    weighted: float | None = None
    regression: float | None = None
    bounds: Interval | None = None
    survey_needed: int | None = None


class Uncleared(Record):
    """A group that is too small to judge. If it `looks_outside`, its estimate is past the limit."""

    group: str
    reason: Literal["too_few", "looks_outside"]


class Finding(Record):
    """One criterion under one grouping, for one model, over the whole or one part of it."""

    grouping: str | list[str]
    metric: str
    subject: Subject
    value: float | None
    interval: Interval | None
    tolerance: float
    verdict: Verdict
    reason: str | None = None
    default_tolerance: bool = False
    worst: Comparison | None = None
    beyond_chance: bool | None = None  # whether `worst` by itself rules out equal rates
    decisive: Comparison | None = None  # what sets the interval's near end, if that rules them out
    comparisons: int = 0
    unassessed: list[str] = []
    cases_needed: int | None = None
    below_four_fifths: bool | None = None
    chance: float | None = None
    change: Change | None = None
    period: str | None = None
    given: list[str] = []  # the columns within whose values the groups were compared
    unadjusted: Estimate | None = None  # the same criterion without `given`
    lead: Comparison | None = None  # the best-supported comparison, which is told first
    worse_off: str | None = None  # the group that `lead` shows at a disadvantage
    cases_needed_range: tuple[int, int] | None = None  # None also where no number would be of use
    bounds: Interval | None = None  # the value, whatever the missing outcomes are
    call_spread: float | None = None  # the value's standard deviation over a random model's calls
    cancelling: bool = False  # the classes together show a breach, though no one class does
    positive: str | None = None  # the class that the rates are of, if the spec names it
    of_decisions: bool = False  # it counts decisions, where it would count errors if it could
    stratum: str | None = None  # the one value of `given` that it is about
    among: str | None = None  # the one column or grouping that `stratum` is of, if not all `given`
    before_overrides: bool = False  # it is of what the scores alone would decide
    as_recorded: bool = False  # it is of the owner's recorded call of a random model
    unpooled: bool = False  # it compares the values that `protected` pooled, each on its own
    population: Population | None = None  # formats 1 and 2 kept none
    doubts: list[Doubt] = []
    estimation: Estimation | None = None
    not_cleared: list[Uncleared] = []  # the groups that its value and verdict say nothing of

    @property
    def subject_matter(self) -> tuple[str | None, ...]:
        """The grouping and the criterion, which a finding shares with its parts."""
        return (str(self.grouping), self.metric, self.positive, *self.given)

    @property
    def is_of_other_outputs(self) -> bool:
        """Whether it is of something else that the model gave the same cases."""
        return self.before_overrides or self.as_recorded

    @property
    def is_part(self) -> bool:
        """Whether it looks inside another finding, as at one period."""
        is_divided = self.period is not None or self.stratum is not None
        return is_divided or self.unpooled or self.is_of_other_outputs

    def as_row(self) -> dict[str, object]:
        """Returns its main fields, each as one cell of a table."""
        low, high = self.interval or (None, None)
        by = [self.grouping] if isinstance(self.grouping, str) else self.grouping
        part = ("positive", "period", "stratum", "among", "unpooled", *OTHER_OUTPUTS)
        return {
            "subject": self.subject,
            "grouping": " & ".join(by),
            "metric": self.metric,
            "verdict": self.verdict,
            "value": self.value,
            "low": low,
            "high": high,
            "tolerance": self.tolerance,
            "worse_off": self.worse_off,
            "doubts": ", ".join(dict.fromkeys(each.kind for each in self.doubts)),
            "not_cleared": ", ".join(each.group for each in self.not_cleared),
            "given": ", ".join(self.given),
            **{name: getattr(self, name) for name in part},
        }


class ClassRates(Record):
    label: str
    selection: Rate
    tpr: Rate
    fpr: Rate
    precision: Rate
    impact_ratio: float | None


class CalibrationBin(Record):
    score: float
    observed: float
    count: int


class GroupRates(Record):
    group: str
    size: int
    small: bool
    accuracy: Rate
    classes: list[ClassRates]
    calibration: list[CalibrationBin]
    calibration_error: float | None
    ndcg: float | None
    auc: float | None = None
    average_precision: float | None = None


class GroupingRates(Record):
    grouping: str | list[str]
    subject: Subject
    groups: list[GroupRates]
    ranked_class: str | None = None  # of two classes, the one that average precision is of


class Gaps(Record):
    """Accuracy, and gaps summed over the classes that two groups share."""

    accuracy: float | None
    l1: float | None
    l2: float | None
    tpr_gap: float | None
    primary: float | None
    decision_gap: float | None
    score_gap: float | None


class Variation(Record):
    """The primary finding under another setting."""

    setting: float
    used: bool
    finding: Finding


class UnknownBounds(Record):
    grouping: str | list[str]
    unknown: int
    best: float
    worst: float


class Repeat(Record):
    seed: int
    accuracy: float | None
    submitted: Finding
    mitigated: Finding | None
    mitigated_accuracy: float | None
    removed: int | None


class Scenario(Record):
    """The leading finding and the model's usefulness, with the test cases reweighted."""

    change: Literal["group_share", "base_rate"]
    of: str  # the group or the outcome whose share is changed
    share_now: float
    share: float
    finding: Finding
    accuracy: float | None
    usefulness: float | None


class Curve(Record):
    """One group's test cases in 100 bands of score for `ModelSummary.score_class`, from 0 up."""

    group: str
    truly: list[int]  # whose true outcome is that class
    other: list[int]
    unknown: list[int]


class Sensitivity(Record):
    degree: list[Variation]
    cutoff: list[Variation]
    unknown: list[UnknownBounds]
    unpooled: list[Finding]  # with every value on its own, where the spec pooled some
    repeats: list[Repeat] = []
    edge_agreement: float | None = None
    edge_agreement_by_chance: float | None = None
    scenarios: list[Scenario] = []
