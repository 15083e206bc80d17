"""The spec's keys for the data and its groups."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Discriminator, Field, PrivateAttr, Tag, model_validator

from auditor.errors import InputError
from auditor.spec.keys import SpecSection, Text, Texts, key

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


class NodeTypeSpec(SpecSection):
    """One type of node in a typed graph."""

    file: Text = Field(description="Its table.")
    id: Text | None = key(None, "Its column of ids. Default: row numbers from 0.")
    features: Texts | None = key(None, "Its feature columns; `[]` is one constant feature.")
    exclude: Texts = key([], "Columns that are not features.")
    categorical: Texts = key([], "Feature columns to read as categories, even if numeric.")
    time: Text | None = key(None, "Its column of the times from which each node exists.")


class LinkTypeSpec(SpecSection):
    """One type of link in a typed graph."""

    file: Text = Field(description="Its table, with a header.")
    source: Text = Field(description="`TYPE.COLUMN`: the nodes at one end, and their column here.")
    target: Text = Field(description="`TYPE.COLUMN` for the other end.")
    features: Texts = key([], "Numeric columns that the model gets with each link.")
    reverse: Text | None = key(None, "The module's name for the way back. Default: `rev_NAME`.")
    time: Text | None = key(None, "Its column of the times from which each link exists.")
    id: Text | None = key(None, "Its column of ids, if it is scored. Default: row numbers from 0.")


def _form(value: Any) -> str:
    return "[types]" if isinstance(value, dict) else "[file]"


ENDS = ("source", "target")
MAX_NODE_TYPES = 50
MAX_LINK_TYPES = 200
File = Annotated[Text, Tag("[file]")]
Nodes = Annotated[File | Annotated[dict[Text, NodeTypeSpec], Tag("[types]")], Discriminator(_form)]
Edges = Annotated[File | Annotated[dict[Text, LinkTypeSpec], Tag("[types]")], Discriminator(_form)]
FOR_NODE_TABLE = ("id", "features", "exclude", "categorical")
FOR_EDGE_TABLE = ("source", "target", "weight", "header", "edge_features")


class DataSpec(SpecSection):
    """Where the graph is, and what its columns mean."""

    nodes: Nodes | None = key(
        None,
        "The node table: delimited text, gzip, Parquet or a workbook. For a typed graph, each"
        " type's `file`, `id`, and `features` or `exclude`, `categorical` and `time`.",
    )
    edges: Edges | None = key(
        None,
        "The edge table, with or without a header; recorded outputs need none. For a typed graph,"
        " each type's `file`, `source` and `target` as `TYPE.COLUMN`, `features`, `reverse`,"
        " `time` and `id`.",
    )
    scored: Text | None = key(None, "In a typed graph, the type of node or link that is scored.")
    recommend: Text | None = key(None, "For a recommender, the type of link from user to item.")
    time: Text | None = key(
        None, "The links' column of times. A recommender's latest links are held out."
    )
    decided_at: Text | None = key(
        None, "The cases' column of times. Each sees what is no later. Default: its type's `time`."
    )
    keep_links: Texts = key([], "In a typed graph, the link types that no remedy may remove.")
    file: Text | None = key(
        None, "A gnn-benchmark `.npz`, or a PyG `Data` or `HeteroData` saved by `torch.save`."
    )
    dataset: Annotated[DatasetName, BeforeValidator(_dataset_name)] | None = key(
        None, "A public graph, downloaded on first use."
    )
    root: Text | None = key(None, "Where `dataset` is kept. Default: the cache folder.")
    rename: dict[Text, Text] = key({}, "Readable names for any nodes' columns, as `{WHITE: race}`.")
    recode: dict[Text, dict[Text, Text]] = key(
        {}, "Readable values, as `{race: {1: white}}`. Other keys use the new names and values."
    )
    id: Text | None = key(None, "The column of node ids. Default: row numbers from 0.")
    label: Text | None = key(None, "The column of true outcomes. In a `Data`, `y` by default.")
    favourable: Text | None = key(None, "The outcome that people want.")
    unlabelled: Texts = key([], "Label values that mean no label. Blank always does.")
    exclude: Texts = key([], "Columns that are not features.")
    features: Texts | None = key(
        None, "The feature columns, in order, instead of `exclude`. `emb_*` is a wildcard."
    )
    categorical: Texts = key([], "Feature columns to read as categories, even if numeric.")
    split: Text | None = key(
        None, "A column of train, validation, test. Default: 60:20:20, by any time."
    )
    where: dict[Text, Texts] = key(
        {},
        "Audits only the rows with these values, as `{month: [2025-07, 2025-08]}`. For a"
        " recommender, the rows of its links that count.",
    )
    cluster: Text | None = key(None, "A column whose equal values mark one person or household.")
    period: Text | None = key(None, "A column of periods, or of dates to be grouped by month.")
    row_weight: Text | None = key(None, "A column of sampling weights: how many a row stands for.")
    source: Text | None = key(
        None, "The edge table's from column. Default: one named as that, or else the first."
    )
    target: Text | None = key(
        None, "The edge table's to column. Default: one named as that, or else the second."
    )
    weight: Text | None = key(None, "The edge weight column: its name, or 3 without a header.")
    edge_features: Texts = key([], "Numeric edge columns that the model gets as `edge_attr`.")
    header: bool | None = key(None, "Whether the edge table has a header. Default: worked out.")
    directed: bool | None = key(None, "Whether messages flow only from source to target.")
    repeated_links: Literal["keep", "merge"] | None = key(
        None, "Whether your model gets a link once for each of its rows. Asked for if it matters."
    )
    decimal: Literal[".", ","] | None = key(None, "The decimal mark, where a table is ambiguous.")
    encoding: Text = key("utf-8-sig", "The text encoding of the tables.")
    synthetic: bool = key(False, "Says on page 1 that the data is synthetic.")

    _labels_are_amounts: bool = PrivateAttr(False)

    @property
    def labels_are_amounts(self) -> bool:
        return self._labels_are_amounts

    def with_ways_back(self) -> Self:
        """Returns a directed typed graph with a type of link for each `reverse` that is named."""
        if not self.directed or not isinstance(self.edges, dict):
            return self
        edges = {}
        kept = list(self.keep_links)
        for name, link in self.edges.items():
            edges[name] = link.model_copy(update={"reverse": None})
            if link.reverse and link.reverse not in self.edges:
                turned = {"source": link.target, "target": link.source}
                if link is self.scored_link:
                    raise InputError(
                        f"data.edges.{name} is scored: for its way back, drop directed."
                    )
                edges[link.reverse] = edges[name].model_copy(update=turned)
                kept += [link.reverse] if name in kept else []
        return self.with_sections(edges=edges, keep_links=kept)

    def of_amounts(self) -> Self:
        """A copy whose label is read as numbers, and which therefore favours no class."""
        copy = self.model_copy(update={"favourable": None})
        copy._labels_are_amounts = True
        return copy

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(sources := self.filled("nodes", "file", "dataset")) > 1:
            raise ValueError(f"give one of nodes, file and dataset, not {' and '.join(sources)}")
        for_tables = (
            "edges",
            "repeated_links",
            "rename",
            "recode",
            *FOR_NODE_TABLE,
            *FOR_EDGE_TABLE,
        )
        if not self.nodes and (stray := self.filled(*for_tables)):
            raise ValueError(f"{stray[0]} applies only to tables, and nodes is not given")
        if not self.edges and (stray := self.filled(*FOR_EDGE_TABLE)):
            raise ValueError(f"{stray[0]} applies to an edge table, and edges is not given")
        if self.features is not None and self.exclude:
            raise ValueError("give features or exclude, not both")
        if self.features and self.label in self.features:
            raise ValueError(f"the label {self.label!r} cannot be a feature")
        if len(self.filled("source", "target")) == 1:
            raise ValueError("give source and target together")
        return self

    @model_validator(mode="after")
    def _types_fit(self) -> Self:
        listed = self.edges if isinstance(self.edges, dict) else ()
        if self.recommend and self.nodes and self.recommend not in listed:
            raise ValueError("recommend must name one of the link types listed under edges")
        if not isinstance(self.nodes, dict):
            if isinstance(self.edges, dict) or (self.nodes and self.filled("scored", "keep_links")):
                raise ValueError("a typed graph lists its types under nodes, each with a file")
            return self
        if not isinstance(self.edges, dict) or not self.edges:
            raise ValueError("a typed graph lists its link types under edges, each with a file")
        if len(self.nodes) > MAX_NODE_TYPES or len(self.edges) > MAX_LINK_TYPES:
            raise ValueError(
                f"the limits are {MAX_NODE_TYPES} types of node and {MAX_LINK_TYPES} of link"
            )
        if stray := self.filled(*FOR_NODE_TABLE, *FOR_EDGE_TABLE):
            raise ValueError(f"in a typed graph, {stray[0]} is not a key of data: see each type")
        scored = self.nodes.get(self.scored or "")
        if not scored and not self.scored_link and not self.recommend:
            types = ", ".join([*self.nodes, *self.edges])
            raise ValueError(f"scored must name one of the types of node or link ({types})")
        if self.scored_link and self.edges.keys() & ENDS:
            raise ValueError("source and target name a scored link's ends, so rename that type")
        if scored and self.label in (scored.features or []):
            raise ValueError(f"the label {self.label!r} cannot be a feature")
        for name, link in self.edges.items():
            if scored and link.file == scored.file and self.label in link.features:
                raise ValueError(f"the label {self.label!r} cannot be a feature of {name}")
            for end in (link.source, link.target):
                node_type, _, column = end.partition(".")
                if node_type not in self.nodes or not column:
                    raise ValueError(
                        f"edges.{name}: write {end!r} as TYPE.COLUMN, where TYPE is one of"
                        f" {', '.join(self.nodes)}"
                    )
        return self

    @model_validator(mode="after")
    def _times_fit(self) -> Self:
        has_times = any(each.time for each in self.node_types.values())
        has_times |= any(each.time for each in self.link_types.values())
        if self.recommend:
            if has_times or (self.time and self.split):
                raise ValueError("data.time splits a recommender's links, in place of split")
        elif self.time and isinstance(self.nodes, dict):
            raise ValueError("in a typed graph, time is a key of each type")
        elif self.nodes and (self.time or has_times) and not self.decision_time:
            raise ValueError("the links have times, so decided_at must name the cases' column")
        elif self.nodes and self.decided_at and not (self.time or has_times):
            raise ValueError("decided_at needs the links' column of times, as `time`")
        if self.time and self.nodes and not self.edges:
            raise ValueError("time applies to an edge table, and edges is not given")
        if self.sees_earlier_labels and not self.decision_time:
            raise ValueError(f"the label {self.label!r} can be a feature only of links with times")
        return self

    @property
    def scored_link(self) -> LinkTypeSpec | None:
        """The type of link that the model scores, if it scores no nodes."""
        is_typed = isinstance(self.nodes, dict) and isinstance(self.edges, dict)
        if not is_typed or self.scored in (self.nodes or ()):
            return None
        return cast(dict[str, LinkTypeSpec], self.edges).get(self.scored or "")

    @property
    def decision_time(self) -> str | None:
        """The cases' column of times, in tables."""
        own = self.node_types.get(self.scored or "")
        return self.decided_at or (own.time if own else None)

    @property
    def sees_earlier_labels(self) -> bool:
        """Whether the outcomes of earlier links are a feature of those."""
        return bool(self.scored_link and self.label in self.scored_link.features)

    @property
    def node_types(self) -> dict[str, NodeTypeSpec]:
        """The node tables by type. A plain graph's one table is under no name.

        Scored links are cases, so they are also a type of node, which comes last.
        """
        if isinstance(self.nodes, str):
            keys = {name: getattr(self, name) for name in FOR_NODE_TABLE}
            return {"": NodeTypeSpec(file=self.nodes, **keys)}
        types = dict(self.nodes or {})
        if link := self.scored_link:
            keys = link.model_dump(include={"file", "id", "features", "time"}, exclude_none=True)
            types[str(self.scored)] = NodeTypeSpec(**keys)
        return types

    @property
    def link_types(self) -> dict[str, LinkTypeSpec]:
        """A typed graph's link tables, then the anchors that tie a scored link to its ends."""
        types = dict(self.edges) if isinstance(self.edges, dict) else {}
        for end in ENDS if (link := self.scored_link) else ():
            assert link is not None
            types[end] = LinkTypeSpec(
                file=link.file, source=getattr(link, end), target=f"{self.scored}."
            )
        return types


class GroupSpec(SpecSection):
    """One way of dividing people into groups."""

    by: Texts = Field(
        min_length=1, max_length=4, description="`degree`, a column, or a list to intersect."
    )
    protected: Texts = key(
        [], "The protected values, set against all others; for an intersection, one per column."
    )
    reference: Texts = key(
        [], "The group that each other is set against; for an intersection, a value per column."
    )
    threshold: float | None = key(None, "Low degree is at most this. Default: the median.", ge=0)
    quantile: float | None = key(None, "The degree threshold as a quantile.", gt=0, lt=1)
    bands: list[float] | dict[str, list[float]] = key(
        [], "Where each numeric band starts, as `[25, 60]`; in an intersection, `{age: [25, 60]}`."
    )
    unknown: Texts = key([], "Values that mean unknown. Blank always does.")
    through: Texts = key(
        [],
        "The link types that lead to the column's owner, or a scored link's `source` or `target`.",
    )
    of: Text | None = key(None, "For a recommender, the items' type, to group them and not users.")
    links: Texts = key([], "The link types that count towards degree. Default: all.")
    probabilities: dict[Text, Text] = key(
        {}, "For each group, the column with each row's chance of being in it."
    )
    estimate: bool = key(False, "Estimate those chances from the features and the neighbours.")

    _audited: tuple[str, ...] = PrivateAttr(())

    @property
    def audited(self) -> tuple[str, ...]:
        """The groups that an audit had, which stay groups even where later data lacks them."""
        return self._audited

    def keeping(self, audited: list[str]) -> "GroupSpec":
        kept = self.model_copy()
        kept._audited = tuple(audited)
        return kept

    @property
    def is_estimated(self) -> bool:
        return self.estimate or bool(self.probabilities)

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        cuts = self.filled("threshold", "quantile")
        if len(cuts) > 1:
            raise ValueError("give threshold or quantile, not both")
        if cuts and "degree" not in self.by:
            raise ValueError(f"{cuts[0]} applies to degree; split a numeric column with bands")
        if self.links and "degree" not in self.by:
            raise ValueError("links applies to degree; reach a column's owner with through")
        if self.by == ["degree"] and self.through not in ([], *([end] for end in ENDS)):
            raise ValueError("through applies to a column; choose degree's link types with links")
        if isinstance(self.bands, dict) and not set(self.bands) <= set(self.by):
            raise ValueError("bands names a column that is not in by")
        if len(self.by) > 1 and isinstance(self.bands, list) and self.bands:
            raise ValueError("in an intersection, name the column: bands: {age: [25, 60]}")
        if len(self.by) > 1 and len(self.protected) not in (0, len(self.by)):
            raise ValueError("in an intersection, protected takes one value for each column")
        if self.reference and self.protected:
            raise ValueError("give protected or reference, not both")
        if self.estimate and self.probabilities:
            raise ValueError("give probabilities or estimate, not both")
        if len(self.probabilities) == 1:
            raise ValueError("probabilities needs a column for each of two or more groups")
        odd = self.filled("bands", "through", "of") or len(self.by) > 1 or "degree" in self.by
        if self.is_estimated and odd:
            raise ValueError("estimated groups are of one plain column of the scored nodes")
        if len(self.reference) not in (0, len(self.by)):
            raise ValueError("reference names one group, by one value for each column in by")
        return self

    def bands_of(self, column: str) -> list[float]:
        return sorted(
            set(self.bands.get(column, []) if isinstance(self.bands, dict) else self.bands)
        )
