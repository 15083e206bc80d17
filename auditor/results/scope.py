"""What was audited: the data, its groups and the model."""

from typing import Literal

from auditor.results.findings import Change, Finding, Rate
from auditor.results.nouns import Named
from auditor.results.record import Interval, Record


class GroupProfile(Record):
    group: str
    size: int
    test: int
    mean_degree: float | None
    base_rates: list[float] | None
    same_group_links: float | None
    same_class_links: float | None


class RevealingFeature(Record):
    """A feature that alone tells one class or group from the rest."""

    feature: str
    reveals: str
    auc: float


class GroupingProfile(Named):
    grouping: str | list[str]
    protected: str | None
    threshold: float | None
    unknown: int
    unknown_test: int
    groups: list[GroupProfile]
    used_as_feature: list[str]
    proxies: list[RevealingFeature]
    reference: str | None = None
    values: list[str] = []  # every value, where `protected` pooled some
    estimated: Literal["probabilities", "estimate"] | None = None  # then `groups` are the surveyed


class MissingOutcomes(Record):
    """Test cases whose true outcome is unknown. `by_decision` is their share of each decision."""

    missing: Rate
    by_decision: dict[str, Rate]
    follow_decision: bool


class Sampled(Record):
    """The random cases of a large graph that the mask, causes and explanations rest on.

    `test` of them are test cases, and `links` are their own. `judges` chose the remedy.
    """

    cases: int
    test: int
    links: int
    judges: int


class Restriction(Record):
    """The rows that `data.where` picks: `rows` of the `total` that the model scores."""

    values: dict[str, list[str]]
    rows: int
    total: int


class Strata(Record):
    """The combinations of the `given` columns' values, in the order of their codes."""

    given: list[str]
    values: list[list[str]]


class Origin(Named):
    """Where the data came from."""

    source: str
    synthetic: bool


class Scope(Origin):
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
    missing_outcomes: MissingOutcomes | None = None
    left_out: int = 0  # test cases with no output or, in format 1, cases with no outcome
    has_labels: bool = True
    independent: bool = False  # with neither links nor clusters, rows were taken as independent
    row_weight: str | None = None
    periods: list[str] = []
    folds: int | None = None
    node_types: dict[str, int] = {}  # how many of each, in a typed graph
    link_types: dict[str, int] = {}
    scored: str | None = None
    remedy_cases: int | None = None  # the test cases that remedies are measured on, if not all
    sample: Sampled | None = None
    tallied: int | None = None  # the lines that a long log's rows were counted into
    where: Restriction | None = None
    strata: list[Strata] = []
    protected_features: list[str] = []  # features whose names suggest a protected attribute
    unreproduced: bool = False  # the audit built the model's input, and could not check it
    is_log: bool = False  # recorded outputs with no links: decisions that were really made
    as_it_stood: bool = False  # each case was given only what was no later than it
    split_by_time: bool = False
    sees_earlier_labels: bool = False
    undeclared_times: list[str] = []  # a column of links and one of cases that hold dates
    degree_at: str | None = None  # where links are scored, the end whose links are their degree


class Usefulness(Record):
    """Whether the model tells outcomes apart. `required` is the owner's level, if one was set."""

    measure: Literal["auc", "balanced_accuracy"]
    value: float
    interval: Interval
    chance: float
    required: float | None
    useful: bool


class Overrides(Record):
    """Test decisions that go against the stated cut-off, and the leading finding without them."""

    count: int
    without: Finding


class ModelSummary(Record):
    """The submitted model. Without true outcomes, its rates are of no cases, and undefined."""

    access: str  # trained, supplied, recorded, or another kind's own word
    design: str
    has_scores: bool
    score_class: str | None
    cutoff: float | None
    accuracy: Rate
    commonest_class: str
    commonest: Rate
    lead: Change | None
    no_better_than_commonest: bool
    no_edges: Rate | None
    notes: list[str]
    overrides: Overrides | None = None
    usefulness: Usefulness | None = None
    useless: bool = False  # shown not to be useful, so that no finding counts as a pass
    one_answer: bool = False  # every test case got the same decision
    untrained: bool = False  # the module was audited as its factory built it, with no weights
    reproduced: int | None = None  # how many of the owner's recorded outputs it gave again
    cutoff_chosen: bool = False  # by the audit, on validation cases, for a rare outcome
    scores_are_probabilities: bool = True  # or else they only rank, and calibration means nothing
    band_scores: list[float] = []  # the user's score where each of the curves' bands starts
    scale_cutoff: float | None = None  # the cut-off in the user's units, if not probabilities
