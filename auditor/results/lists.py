"""The results of auditing a recommender. Quality is measured on users with a test link."""

from auditor.results.audit import Audit
from auditor.results.findings import Estimate
from auditor.results.nouns import Named, Nouns
from auditor.results.record import Record, Skipped, Subject
from auditor.results.scope import Origin


class ListScope(Origin):
    """The data. `user_type` and `item_type` are equal where people are suggested to people."""

    link: str
    user_type: str
    item_type: str
    users: int
    items: int
    split: dict[str, int]  # links in train, validation and test
    split_by: str  # "column", "time" or "random"
    k: int
    measured: int
    without_test_link: int  # they count towards exposure, and not towards quality
    remedy_users: int | None = None  # those that the remedy is measured on, if not all
    notes: list[str]


class ListModel(Record):
    """The submitted model, beside suggesting the most popular items that a user lacks."""

    access: str  # trained, supplied or recorded
    design: str
    ndcg: Estimate
    recall: Estimate
    popular_ndcg: Estimate
    lead: Estimate  # in NDCG over popularity, on the same users
    useless: bool  # it is not shown to beat popularity, so no finding counts as a pass
    without_list: int  # they score zero
    short_lists: int
    notes: list[str]
    unreproduced: bool = False  # the audit built its input from tables, and could not check it


class UserGroup(Record):
    """`histogram` counts users with an NDCG of 0, then in each tenth above it."""

    group: str
    users: int
    mean_degree: float | None
    ndcg: Estimate | None
    recall: Estimate | None
    histogram: list[int]


class UserGrouping(Named):
    """`equal_activity` has each measure's ratio with the groups' training degrees made alike.

    The crossing shares, for one type of node, are of pairs whose two groups are known and differ.
    """

    grouping: str | list[str]
    subject: Subject
    threshold: float | None  # low degree is at most this
    unknown: int
    groups: list[UserGroup]
    reference: str | None = None
    unpooled: bool = False  # each value on its own, where `protected` pooled some
    equal_activity: dict[str, Estimate] = {}  # by metric; empty for groups by degree
    crossing_suggestions: float | None = None
    crossing_links: float | None = None


class ItemGroup(Record):
    """A group's shares of the catalogue, of the test links, and of the slots in the lists."""

    group: str
    items: int
    catalogue: float
    test_links: float
    slots: Estimate | None


class ItemGrouping(Named):
    grouping: str | list[str]
    subject: Subject
    threshold: float | None
    unknown: int
    groups: list[ItemGroup]
    unpooled: bool = False
    reference: str | None = None


class Spread(Record):
    """The share of items in any list, and the Gini index of their slots."""

    subject: Subject
    coverage: float
    gini: float | None


class ListPath(Record):
    """The user has `item`, which `neighbour` has too, along with the suggested item."""

    item: str
    neighbour: str
    contribution: float

    id_fields = ("item", "neighbour")


class Suggestion(Record):
    """A score split exactly: `paths` and the three other parts add up to `score`."""

    item: str
    score: float
    paths: list[ListPath]
    own: float  # from the user's own embedding
    items: float  # from the embeddings of the user's items
    other_paths: float

    id_fields = ("item",)


class RepresentativeUser(Record):
    """One user's list, such as that at a `quantile` of a group's NDCG. `hits` flags test links."""

    user: str
    group: str | None
    quantile: float | None
    degree: int
    test_links: int
    ndcg: float | None
    items: list[str]
    hits: list[bool]
    recommended_items: list[str] | None = None  # if a remedy is recommended
    recommended_ndcg: float | None = None
    suggestion: Suggestion | None = None  # the first item's paths

    id_fields = ("user", "items", "recommended_items")


class ListResults(Audit):
    """An audit of a recommender. Groupings are given for any recommended lists too."""

    task: str = "recommendation"
    scope: ListScope
    model: ListModel
    user_groupings: list[UserGrouping]
    item_groupings: list[ItemGrouping]
    spread: list[Spread]
    mitigation: Skipped
    representatives: list[RepresentativeUser]
    remarks: dict[str, str]  # why there are no "representatives", or no "paths"

    unit = "user"
    tested_on = "test links"
    required_files = ("evidence/users.csv", "evidence/lists.csv", "evidence/test_links.csv")
    repeated_fields = (*Audit.repeated_fields, "user_groupings", "item_groupings")

    @property
    def remedied(self) -> str:
        return self.nouns.item

    @property
    def group_sizes(self) -> dict[str, dict[str, int]]:
        sizes: dict[str, dict[str, int]] = {}
        for each in self.user_groupings:
            if each.subject == "submitted":
                sizes.setdefault(str(each.grouping), {}).update(
                    {g.group: g.users for g in each.groups}
                )
        return sizes

    @property
    def access(self) -> str:
        return self.model.access

    @property
    def nouns(self) -> Nouns:
        return Nouns.of(self.about, user=self.scope.user_type, item=self.scope.item_type)

    @property
    def things(self) -> tuple[str, str]:
        return self.nouns.user, self.nouns.users

    @property
    def _named(self) -> list[Named]:
        return [self.scope, *self.user_groupings, *self.item_groupings]

    @property
    def is_useless(self) -> bool:
        return self.model.useless
