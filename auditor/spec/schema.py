"""The whole spec, with its keys for what is measured, remedied and explained."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from auditor.errors import suggestion
from auditor.measures import MEASURES
from auditor.measures.measure import Measure
from auditor.spec.data import DataSpec, GroupSpec
from auditor.spec.keys import Seed, Share, SpecSection, Text, Texts, key
from auditor.spec.model import ModelSpec
from auditor.spec.presentation import AboutSpec, ReportSpec


def _known_metric(name: str) -> str:
    if name not in MEASURES:
        raise ValueError(f"there is no metric {name!r}. {suggestion(name, MEASURES)[:-1]}")
    return name


Metric = Annotated[
    str,
    AfterValidator(_known_metric),
    Field(json_schema_extra={"enum": [*MEASURES]}),
]

SideEffectName = Literal[
    "false_positive_rate", "impact_ratio", "calibration", "accuracy", "isolated"
]


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _stake(value: Any) -> float | str:
    """A number, however YAML read it, or else a column's name."""
    text = str(value).strip()
    if not re.fullmatch(r"[-+]?[\d.,_ ]+(e[-+]?\d+)?|nan|inf|True|False|None", text):
        return text
    if not re.fullmatch(r"\d+(\.\d+)?(e[-+]?\d+)?", text):
        raise ValueError(f"it is {value!r}, but should be a plain number such as 4000, or a column")
    return float(text)


Stake = Annotated[float | str, BeforeValidator(_stake)]


def _switch(value: Any) -> Any:
    return {"enabled": value} if isinstance(value, str | bool) else value


def _sample_size(value: Any) -> int | None:
    if value is None:
        return None
    if str(value).casefold() in ("false", "no", "off"):
        return False
    digits = re.sub(r"[_,](?=\d{3})", "", str(value))
    if not digits.isdecimal() or not 200 <= int(digits) <= 1_000_000:
        raise ValueError(f"it is {value!r}, but should be false or from 200 to 1000000 cases")
    return int(digits)


class Criterion(SpecSection):
    metric: Metric = Field(description="What is compared between groups.")
    tolerance: float | None = key(
        None,
        "The largest gap allowed (default 0.10), or the least ratio (0.80). For amounts, see"
        " their page.",
        gt=0,
    )

    given: Texts = key([], "Columns that are allowed for, to compare like with like.")
    positive: Text | None = key(None, "The class that the rates are of. Default: the favourable.")
    k: int | None = key(None, "For a recommender, the length of a list. Default: 10.", ge=1, le=500)

    _of_decisions: bool = PrivateAttr(False)

    @field_validator("tolerance", mode="before")
    @classmethod
    def _not_in_points(cls, value: Any, info: ValidationInfo) -> Any:
        measure = MEASURES.get(info.data.get("metric", ""))
        if measure and measure.unit != "share":
            return value
        if re.fullmatch(r"[1-9]\d*(\.\d+)? ?%?", str(value)):
            share = float(str(value).rstrip("%")) / 100
            raise ValueError(
                f"the tolerance is {value!r}, but must be a share below 1: write {share:g}"
            )
        return value

    @model_validator(mode="after")
    def _tolerance_fits(self) -> Self:
        if self.tolerance is None and self.measure.unit == "amount":
            raise ValueError(
                f"{self.metric} has no default tolerance: give one, in the amount’s unit"
            )
        if self.measure.unit == "share" and self.limit >= 1:
            raise ValueError("the tolerance must be a share below 1")
        return self

    @property
    def measure(self) -> Measure:
        measure = MEASURES[self.metric]
        return replace(measure, kinds=measure.without_outcomes) if self._of_decisions else measure

    @property
    def of_decisions(self) -> bool:
        """Whether it counts decisions in place of errors."""
        return self._of_decisions

    def without_outcomes(self) -> "Criterion":
        """Returns the criterion as it is measured where errors cannot be seen."""
        blind = self.model_copy()
        blind._of_decisions = bool(MEASURES[self.metric].without_outcomes)
        return blind

    def measure_among(self, classes: list[str], favourable: int | None) -> Measure:
        """The measure, of the class that `positive` names if it names one."""
        if self.positive is None:
            return self.measure
        return self.measure.of_class(classes.index(self.positive), len(classes), favourable)

    @property
    def limit(self) -> float:
        return self.tolerance or self.measure.default_tolerance


class MitigationSpec(SpecSection):
    enabled: bool = key(True, "`mitigation: false` is short for `enabled: false`.")
    max_accuracy_loss: Share = key(0.01, "The accuracy that may be lost on validation nodes.")
    protocol: Literal["held_out", "paper"] = key(
        "held_out", "`paper` fits and scores the mask on all labels, and is not evidence."
    )
    candidates: int = key(3, "How many loss settings are fitted.", ge=1, le=6)
    steps: int = key(40, "Gradient steps for each mask.", ge=1, le=5000)
    class_weights: dict[Text, Annotated[float, Field(ge=0)]] = key(
        {}, "The weight of each class's gap in the loss. Default: 1 each."
    )


class ExplanationSpec(SpecSection):
    enabled: bool = key(True, "`explanations: false` is short for `enabled: false`.")
    representatives: float = key(0.1, "The share of test nodes chosen to represent.", gt=0, le=1)
    paths: int = key(5, "Paths chosen for each representative.", ge=0, le=50)
    traced: int = key(
        100, "The most representatives traced, those that moved most first.", ge=1, le=10_000
    )
    counterfactuals: int = key(3, "Cases explained by a counterfactual subgraph.", ge=0, le=50)
    comparators: int = key(3, "Cases set beside a similar node.", ge=0, le=50)
    flips: int = key(
        10, "Refused cases for which a way to another decision is sought.", ge=0, le=200
    )
    actionable: Texts = key([], "The features that a person could change.")


class RemedySpec(SpecSection):
    enabled: bool = key(
        True, "`remedies: false` is short for `enabled: false`, and recommends nothing."
    )
    tried: Texts | None = key(
        None, "The remedies to choose among. Default: the usual ones.", alias="try"
    )
    max_usefulness_loss: Share | None = key(
        None,
        "The AUC, and the balanced accuracy, that a remedy may lose. Default: the latter alone, as"
        " much as accuracy. For a recommender, the share of NDCG, and 0.02 unless given.",
    )
    may_use_group: bool = key(
        False, "Whether a remedy may read a person's attribute when deciding."
    )

    accept: Annotated[list[SideEffectName], BeforeValidator(as_list)] = key(
        [],
        "Side effects that do not rule a remedy out: `impact_ratio` or `accuracy`."
        " `false_positive_rate`, `calibration` and `isolated` never do.",
    )

    model_config = ConfigDict(serialize_by_alias=True)


class StakesSpec(SpecSection):
    """What each kind of error costs: a number, or the column that has one for each row."""

    wrongly_favoured: Stake = Field(description="The cost of favouring somebody wrongly.")
    wrongly_refused: Stake = Field(description="The cost of refusing somebody wrongly.")
    currency: Text | None = key(None, "What those costs are in, such as `EUR`.")
    per_year: float | None = key(None, "How many decisions are made in a year.", gt=0)


class UsefulnessSpec(SpecSection):
    auc: Share | None = key(None, "The least AUC that is useful. Default: better than chance.")
    balanced_accuracy: Share | None = key(None, "The least balanced accuracy that is useful.")


class AlternativesSpec(SpecSection):
    enabled: bool = key(True, "`alternatives: true` is short for `enabled: true`.")
    budget: int = key(600, "Gradient steps for the whole search.", ge=40, le=100000)
    max_accuracy_loss: Share | None = key(None, "Default: `mitigation.max_accuracy_loss`.")


class Spec(SpecSection):
    """An audit spec."""

    version: int = key(1, "The spec format.", ge=1, le=1)
    title: Text = key("Fairness audit", "The report's title.")
    about: AboutSpec = AboutSpec()
    data: DataSpec
    groups: list[GroupSpec] = Field([GroupSpec(by=["degree"])], min_length=1, max_length=20)
    model: ModelSpec = ModelSpec()
    challengers: dict[Text, ModelSpec] = key(
        {}, "Other models to offer as options, each a `model` section under a name of your own."
    )
    criteria: list[Criterion] = Field([Criterion(metric="equal_opportunity")], min_length=1)
    mitigation: Annotated[
        MitigationSpec, BeforeValidator(_switch, json_schema_input_type=MitigationSpec | bool)
    ] = MitigationSpec()
    explanations: Annotated[
        ExplanationSpec, BeforeValidator(_switch, json_schema_input_type=ExplanationSpec | bool)
    ] = ExplanationSpec()
    alternatives: Annotated[
        AlternativesSpec, BeforeValidator(_switch, json_schema_input_type=AlternativesSpec | bool)
    ] = AlternativesSpec(enabled=False)
    remedies: Annotated[
        RemedySpec, BeforeValidator(_switch, json_schema_input_type=RemedySpec | bool)
    ] = RemedySpec()
    stakes: StakesSpec | None = None
    causes: bool = key(
        True,
        "Whether to split the gap into its causes. Unless stated, not if it is within its limit.",
    )
    useful_if: UsefulnessSpec = UsefulnessSpec()
    folds: int | None = key(
        None, "Trains this many baselines, to test every labelled node once.", ge=2, le=20
    )
    sample: Annotated[Literal[False] | int | None, BeforeValidator(_sample_size)] = key(
        None,
        "How many random cases masks, causes and explanations work on, or `false` for all."
        " Default: all, or up to 10,000 on a large graph. `false` also reads a long log whole.",
    )
    report: ReportSpec = ReportSpec()
    seed: Seed = key(0, "Fixes the split, the training and every random draw.")
    seeds: Annotated[list[Seed], Field(max_length=50)] | Annotated[int, Field(ge=1, le=50)] = key(
        [], "Repeats the audit to show its spread: a list of seeds, or a count from `seed` up."
    )

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if len({(group.of, *group.by) for group in self.groups}) < len(self.groups):
            raise ValueError(
                "groups: two groupings are by the same columns. To follow one column along two"
                " routes, copy it under another name"
            )
        if len({(c.metric, c.positive, *c.given) for c in self.criteria}) < len(self.criteria):
            raise ValueError("criteria: the same metric is listed twice")
        factors = {f"given:{name}".casefold() for each in self.criteria for name in each.given}
        for claim in self.about.attested:
            if claim.startswith("given:") and claim.casefold() not in factors:
                raise ValueError(f"about.attested has {claim!r}, and no criterion is given that")
        if len({each.k for each in self.criteria} - {None}) > 1:
            raise ValueError("criteria: give one k for all, as the lists have one length")
        if self.stakes and self.data.favourable is None and not self.data.recommend:
            raise ValueError("stakes needs data.favourable, to tell the two kinds of error apart")
        if odd := [name for name in self.challengers if not re.fullmatch(r"\w[\w-]{0,39}", name)]:
            raise ValueError(f"challengers: {odd[0]!r} is not a name of up to 40 letters or digits")
        if self.folds and self.data.split:
            raise ValueError("folds draws its own splits, so leave data.split out")
        return self

    @property
    def names_code(self) -> bool:
        """Whether the model or a challenger is the team's own code."""
        models = [self.model, *self.challengers.values()]
        return any(each.filled("factory", "command") for each in models)

    @property
    def sample_size(self) -> int:
        """How many cases are drawn, if the audit works on a sample."""
        return self.sample or 10_000

    @property
    def repeat_seeds(self) -> list[int]:
        if isinstance(self.seeds, int):
            return list(range(self.seed, self.seed + self.seeds))
        return list(dict.fromkeys(self.seeds))
