"""Rates, findings and how far they can be relied on."""

from typing import Literal

from auditor.results.record import Interval, Record, Subject, Verdict

RateKind = Literal["tpr", "fpr", "selection", "accuracy"]


class Rate(Record):
    count: int
    total: int
    value: float | None
    interval: Interval | None
    reason: str | None = None


class Comparison(Record):
    """One rate in two groups. `low` is the group with the lower rate."""

    kind: RateKind
    label: str | None
    low: str
    high: str
    low_rate: Rate
    high_rate: Rate


class Change(Record):
    """A difference from the submitted model, on the same nodes."""

    value: float
    interval: Interval


class Finding(Record):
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


class GroupingRates(Record):
    grouping: str | list[str]
    subject: Subject
    groups: list[GroupRates]


class Gaps(Record):
    """Accuracy, and gaps summed over the classes that two groups share."""

    accuracy: float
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
    accuracy: float
    submitted: Finding
    mitigated: Finding | None
    mitigated_accuracy: float | None
    removed: int | None


class Sensitivity(Record):
    degree: list[Variation]
    cutoff: list[Variation]
    unknown: list[UnknownBounds]
    unpooled: list[Finding]  # with every value on its own, where the spec pooled some
    repeats: list[Repeat] = []
    edge_agreement: float | None = None
    edge_agreement_by_chance: float | None = None
