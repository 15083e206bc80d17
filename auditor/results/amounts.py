"""The results of an audit of amounts. Every figure is in the amount's own unit."""

from typing import Literal

from auditor.results.audit import Audit, NodeAudit
from auditor.results.causes import Causes
from auditor.results.explanations import Path, Shift
from auditor.results.findings import Estimate
from auditor.results.record import Record, Skipped


class AmountModel(Record):
    """`explained` is the share by which its squared error is below that of the mean.

    `correlation` is that of the order of its amounts with the true ones, whatever their level and
    scale. Format 3 had none.
    """

    access: str
    design: str
    notes: list[str]
    reproduced: int | None
    favourable: Literal["lower", "higher"] | None
    mean: float
    error: float | None  # the mean size of its errors
    error_of_mean: float | None
    explained: Estimate | None
    one_answer: bool
    correlation: Estimate | None = None

    @property
    def useless(self) -> bool:
        no_better = self.explained is not None and self.explained.interval[1] <= 0
        return self.one_answer or (no_better and not self.shown_useful)

    @property
    def shown_useful(self) -> bool:
        skill = self.correlation or self.explained
        return not self.one_answer and (skill is None or skill.interval[0] > 0)


class Band(Record):
    """Some of a group whose amounts are alike: their mean amount, and their mean error."""

    amount: float
    error: float
    count: int


class GroupAmounts(Record):
    """`quantiles` are of the model's amounts, at 5, 25, 50, 75 and 95%."""

    group: str
    size: int
    mean: float
    quantiles: list[float]
    true_mean: float | None
    bias: float | None
    error: float | None
    bands: list[Band]


class GroupingAmounts(Record):
    grouping: str | list[str]
    groups: list[GroupAmounts]


class Through(Record):
    """The paths that arrive from one neighbour, or that stay with the case itself."""

    neighbour: str | None
    removed: bool
    contribution: float

    id_fields = ("neighbour",)


class AmountPaths(Record):
    """Why the mask moved one amount. `paths` and `rest` add up to the change.

    `through` has the largest sums of paths, by the neighbour that they arrive from.
    `residual` is what all the paths together miss of it. Unless `exact`, that need not be small.
    """

    node: str
    group: str | None
    before: float
    after: float
    exact: bool
    altered: int
    residual: float
    paths: list[Path]
    rest: float
    through: list[Through]
    about: bool = False  # in documents `before` is rounded, and `after` keeps only the change

    id_fields = ("node",)


class ErrorShift(Record):
    """The mask's shift of errors. A score from 0 to 1 stands for an error within ±`reach`."""

    reach: float
    shift: Shift


class AmountExplanation(Record):
    """What `audit explain` says about one node."""

    node: str
    group: str | None
    amount: float | None
    label: float | None
    paths: AmountPaths | Skipped


class AmountResults(NodeAudit):
    task: str = "amounts"
    model: AmountModel
    numeric_factors: list[str]  # those `given` columns that enter as curves
    amounts: list[GroupingAmounts]
    causes: Causes | Skipped
    shift: ErrorShift | Skipped
    paths: list[AmountPaths]

    repeated_fields = (*Audit.repeated_fields, "amounts", "causes")

    @property
    def access(self) -> str:
        return self.model.access

    @property
    def decides_on_people(self) -> bool:
        return super().decides_on_people or self.model.favourable is not None

    @property
    def is_useless(self) -> bool:
        return self.model.useless
