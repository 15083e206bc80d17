"""What was audited: the data, its groups and the model."""

from typing import Literal

from auditor.results.findings import Change, Rate
from auditor.results.record import Record


class GroupProfile(Record):
    group: str
    size: int
    test: int
    mean_degree: float
    base_rates: list[float] | None
    same_group_links: float | None
    same_class_links: float | None


class RevealingFeature(Record):
    """A feature that alone tells one class or group from the rest."""

    feature: str
    reveals: str
    auc: float


class GroupingProfile(Record):
    grouping: str | list[str]
    protected: str | None
    threshold: float | None
    unknown: int
    unknown_test: int
    groups: list[GroupProfile]
    used_as_feature: list[str]
    stand_ins: list[RevealingFeature]


class Scope(Record):
    source: str
    synthetic: bool
    nodes: int
    edges: int
    features: int
    directed: bool
    weighted: bool
    label: str
    classes: list[str]
    favourable: str | None
    split: dict[str, int]
    split_supplied: bool
    clusters: int
    notes: list[str]
    groupings: list[GroupingProfile]
    leaks: list[RevealingFeature]


class ModelSummary(Record):
    access: Literal["trained", "supplied", "recorded"]
    design: str
    has_scores: bool
    score_class: str | None
    cutoff: float | None
    accuracy: Rate
    commonest_class: str
    commonest: Rate
    lead: Change
    no_better_than_commonest: bool
    no_edges: Rate | None
    notes: list[str]
