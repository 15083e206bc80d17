"""The spec's keys for the data and its groups."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from auditor.spec.keys import Section, Text, Texts, key

DatasetName = Literal[
    "cora",
    "citeseer",
    "pubmed",
    "amazon_photo",
    "amazon_computers",
    "coauthor_cs",
    "coauthor_physics",
]


def _dataset_name(value: Any) -> Any:
    return value.lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else value


class DataSpec(Section):
    nodes: Text | None = key(None, "The node table: delimited text, gzip, Parquet or a workbook.")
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
