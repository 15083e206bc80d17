"""The spec's keys. Their descriptions feed the JSON Schema and docs/spec.md."""

import datetime
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

Metric = Literal[
    "equal_opportunity", "equalized_odds", "statistical_parity", "impact_ratio", "accuracy_gap"
]
Architecture = Literal["gcn", "sage", "gin", "gat", "sgc"]
DatasetName = Literal[
    "cora",
    "citeseer",
    "pubmed",
    "amazon_photo",
    "amazon_computers",
    "coauthor_cs",
    "coauthor_physics",
]


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) or hasattr(value, "__fspath__") else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _switch(value: Any) -> Any:
    return {"enabled": value} if isinstance(value, str | bool) else value


def _dataset_name(value: Any) -> Any:
    return value.lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else value


Scalar = str | float | bool
Text = Annotated[str, Field(max_length=2000), BeforeValidator(_text, json_schema_input_type=Scalar)]
Texts = Annotated[
    list[Text], BeforeValidator(_listed, json_schema_input_type=list[Scalar] | Scalar)
]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


def key(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) not in (None, [], {})]


class About(Section):
    model: Text | None = key(None, "The model's name and version.")
    owner: Text | None = key(None, "Who answers for the model.")
    purpose: Text | None = key(None, "What the model decides.")
    date: datetime.date | None = key(None, "The report's date, as 2026-12-01. Default: today.")


class DataSpec(Section):
    nodes: Text | None = key(None, "The node table: CSV, TSV, spaced text, gzip or Parquet.")
    edges: Text | None = key(None, "The edge table, with or without a header.")
    file: Text | None = key(None, "A gnn-benchmark `.npz`, or a PyG `Data` saved by `torch.save`.")
    dataset: Annotated[DatasetName, BeforeValidator(_dataset_name)] | None = key(
        None, "A public graph, downloaded on first use."
    )
    root: Text | None = key(None, "Where `dataset` is kept. Default: the cache folder.")
    rename: dict[Text, Text] = key({}, "Readable names for node columns, as `{WHITE: race}`.")
    recode: dict[Text, dict[Text, Text]] = key(
        {}, "Readable values, as `{race: {1: white}}`. Other keys use the new names and values."
    )
    id: Text | None = key(None, "The column of node ids. Default: row numbers from 0.")
    label: Text | None = key(None, "The column of true outcomes. In a `Data`, `y` by default.")
    favourable: Text | None = key(None, "The outcome that people want.")
    unlabelled: Texts = key([], "Label values that mean no label. Blank always does.")
    exclude: Texts = key([], "Columns that are not features.")
    features: Texts | None = key(None, "The feature columns, in order, instead of `exclude`.")
    categorical: Texts = key([], "Feature columns to read as categories, even if numeric.")
    split: Text | None = key(None, "A column of train, validation, test. Default: 60:20:20.")
    source: Text | None = key(
        None, "The edge table's from column. Default: `source`, `src`, `from`, or the first."
    )
    target: Text | None = key(
        None, "The edge table's to column. Default: `target`, `dst`, `to`, or the second."
    )
    weight: Text | None = key(None, "The edge weight column: its name, or 3 without a header.")
    header: bool | None = key(None, "Whether the edge table has a header. Default: worked out.")
    directed: bool | None = key(None, "Whether messages flow only from source to target.")
    decimal: Literal[".", ","] | None = key(None, "The decimal mark, where a table is ambiguous.")
    encoding: Text = key("utf-8-sig", "The text encoding of the tables.")
    synthetic: bool = key(False, "Says on page 1 that the data is synthetic.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(sources := self.given("nodes", "file", "dataset")) > 1:
            raise ValueError(f"give one of nodes, file and dataset, not {' and '.join(sources)}")
        if self.nodes and (missing := {"edges", "label"} - set(self.given("edges", "label"))):
            raise ValueError(f"a node table needs {' and '.join(sorted(missing))} too")
        for_tables = [
            "edges",
            "rename",
            "recode",
            "id",
            "features",
            "exclude",
            "categorical",
            "source",
            "target",
            "weight",
            "header",
        ]
        if not self.nodes and (stray := self.given(*for_tables)):
            raise ValueError(f"{stray[0]} applies only to tables, and nodes is not given")
        if self.features is not None and self.exclude:
            raise ValueError("give features or exclude, not both")
        if self.features and self.label in self.features:
            raise ValueError(f"the label {self.label!r} cannot be a feature")
        if len(self.given("source", "target")) == 1:
            raise ValueError("give source and target together")
        return self


class GroupSpec(Section):
    by: Texts = Field(
        min_length=1, max_length=4, description="`degree`, a column, or a list to intersect."
    )
    protected: Texts = key(
        [], "The protected values, set against all others; for an intersection, one per column."
    )
    threshold: float | None = key(None, "Low degree is at most this. Default: the median.", ge=0)
    quantile: float | None = key(None, "The degree threshold as a quantile.", gt=0, lt=1)
    bands: list[float] | dict[str, list[float]] = key(
        [], "Where each numeric band starts, as `[25, 60]`; in an intersection, `{age: [25, 60]}`."
    )
    unknown: Texts = key([], "Values that mean unknown. Blank always does.")

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        cuts = self.given("threshold", "quantile")
        if len(cuts) > 1:
            raise ValueError("give threshold or quantile, not both")
        if cuts and "degree" not in self.by:
            raise ValueError(f"{cuts[0]} applies to degree; split a numeric column with bands")
        if isinstance(self.bands, dict) and not set(self.bands) <= set(self.by):
            raise ValueError("bands names a column that is not in by")
        if len(self.by) > 1 and isinstance(self.bands, list) and self.bands:
            raise ValueError("in an intersection, name the column: bands: {age: [25, 60]}")
        if len(self.by) > 1 and len(self.protected) not in (0, len(self.by)):
            raise ValueError("in an intersection, protected takes one value for each column")
        return self

    def bands_of(self, column: str) -> list[float]:
        return sorted(
            set(self.bands.get(column, []) if isinstance(self.bands, dict) else self.bands)
        )


class ModelSpec(Section):
    architecture: Architecture = key("gcn", "The design of a trained baseline or alternative.")
    layers: int = key(2, "Rounds of message passing.", ge=1, le=3)
    hidden: int = key(16, "Hidden width.", ge=1, le=1024)
    epochs: int = key(200, "Training epochs; the best on validation nodes is kept.", ge=1, le=20000)
    factory: Text | None = key(None, "`file.py:function` that builds the team's own module.")
    arguments: dict[str, Any] = key({}, "Keyword arguments for the factory.")
    weights: Text | None = key(None, "The module's state dict, or a safetensors file.")
    output: Literal["logits", "log_probabilities", "probabilities"] = key(
        "logits", "What the module returns."
    )
    classes: Texts | None = key(None, "The order of the outputs. Default: the labels, sorted.")
    predictions: Text | None = key(
        None, "Recorded predictions or scores. Beside `factory`, scores that it must reproduce."
    )
    score_class: Text | None = key(None, "The class that a single score is the probability of.")
    cutoff: float | None = key(None, "Decide `score_class` from this score up.", gt=0, lt=1)

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.weights and not self.factory:
            raise ValueError("weights needs a factory that builds the module")
        if self.factory and ":" not in self.factory:
            raise ValueError("factory is written as file.py:function")
        if self.cutoff is not None and self.score_class is None:
            raise ValueError("cutoff needs score_class, the class whose score is cut")
        return self


class Criterion(Section):
    metric: Metric = Field(description="What is compared between groups.")
    tolerance: float | None = key(
        None, "The largest gap allowed (default 0.10), or the least ratio (0.80).", gt=0, lt=1
    )

    @field_validator("tolerance", mode="before")
    @classmethod
    def _not_in_points(cls, value: Any) -> Any:
        if re.fullmatch(r"[1-9]\d?(\.\d+)? ?%?", str(value)):
            share = float(str(value).rstrip("%")) / 100
            raise ValueError(
                f"the tolerance is {value!r}, but must be a share below 1: write {share:g}"
            )
        return value

    @property
    def limit(self) -> float:
        return self.tolerance or (0.8 if self.metric == "impact_ratio" else 0.1)


class MitigationSpec(Section):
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


class ExplanationSpec(Section):
    enabled: bool = key(True, "`explanations: false` is short for `enabled: false`.")
    representatives: float = key(0.1, "The share of test nodes chosen to represent.", gt=0, le=1)
    paths: int = key(5, "Paths chosen for each representative.", ge=0, le=50)
    counterfactuals: int = key(3, "Cases explained by a counterfactual subgraph.", ge=0, le=50)
    comparators: int = key(3, "Cases set beside a similar node.", ge=0, le=50)


class AlternativesSpec(Section):
    enabled: bool = key(True, "`alternatives: true` is short for `enabled: true`.")
    budget: int = key(600, "Gradient steps for the whole search.", ge=40, le=100000)
    max_accuracy_loss: Share | None = key(None, "Default: `mitigation.max_accuracy_loss`.")


class ReportSpec(Section):
    paper: Literal["A4", "Letter"] = key("A4", "The PDF's page size.")
    colour: str = key("#1F3A5F", "The accent colour, in quotes.", pattern="^#[0-9a-fA-F]{6}$")
    logo: Text | None = key(None, "A PNG, JPEG or SVG for page 1.")
    templates: Text | None = key(None, "A folder of templates that replace the built-in ones.")
    pseudonymise: bool = key(False, "Replace node ids in the report, results and evidence.")


class Spec(Section):
    """An audit spec."""

    version: int = key(1, "The spec format.", ge=1, le=1)
    title: Text = key("Fairness audit", "The report's title.")
    about: About = About()
    data: DataSpec
    groups: list[GroupSpec] = Field([GroupSpec(by=["degree"])], min_length=1, max_length=20)
    model: ModelSpec = ModelSpec()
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
    report: ReportSpec = ReportSpec()
    seed: Seed = key(0, "Fixes the split, the training and every random draw.")
    seeds: Annotated[list[Seed], Field(max_length=50)] | Annotated[int, Field(ge=1, le=50)] = key(
        [], "Repeats the audit to show its spread: a list of seeds, or a count from `seed` up."
    )

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if len({tuple(group.by) for group in self.groups}) < len(self.groups):
            raise ValueError("groups: the same grouping is listed twice")
        if len({criterion.metric for criterion in self.criteria}) < len(self.criteria):
            raise ValueError("criteria: the same metric is listed twice")
        if self.model.factory and self.data.nodes and not self.data.features:
            raise ValueError("data.features must list the columns that the factory's model takes")
        return self

    @property
    def repeat_seeds(self) -> list[int]:
        if isinstance(self.seeds, int):
            return list(range(self.seed, self.seed + self.seeds))
        return list(dict.fromkeys(self.seeds))
