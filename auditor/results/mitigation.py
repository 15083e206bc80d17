"""The mask's trade-off, and the search for alternative models."""

from typing import Literal

from auditor.results.findings import Change, Gaps
from auditor.results.record import Record
from auditor.results.remedies import Objection


class TradeOff(Record):
    name: str
    role: Literal["unchanged", "candidate", "control"]
    chosen: bool
    removed: int
    within_budget: bool
    merit: float
    validation: Gaps
    test: Gaps


class GroupEffect(Record):
    """With sampling weights, `size`, `helped` and `harmed` are the people that rows stand for."""

    group: str
    size: int
    helped: int
    harmed: int
    accuracy_before: float | None
    accuracy_after: float | None
    links: int
    links_lost: int
    isolated: int


class Mitigation(Record):
    protocol: Literal["held_out", "paper"]
    max_accuracy_loss: float
    sees_test_nodes: bool
    removed: int
    decisions_changed: int
    accuracy_change: Change
    trade_offs: list[TradeOff]
    effects: list[GroupEffect]
    notes: list[str]
    removed_by_type: dict[str, tuple[int, int]] = {}  # in a typed graph: removed, of how many
    harms: list[str] = []  # on a sample, whose rates do not compare with the submitted model's


class Certificate(Record):
    """The best linearised model that meets a set of criteria on the training nodes."""

    criteria: list[str]
    residuals: dict[str, float]
    forced_useless: bool
    accuracy: float
    measured: dict[str, float | None]


class FrontPoint(Record):
    validation_accuracy: float
    validation_gap: float
    accuracy: float
    gap: float | None
    names: list[str] = []


class Alternatives(Record):
    design: str
    objectives: list[str]
    notes: list[str]
    budget: int
    tried: int
    max_accuracy_loss: float
    certificates: list[Certificate]
    front: list[FrontPoint]
    submitted: FrontPoint
    mitigated: FrontPoint | None
    recommended: FrontPoint | None
    accuracy_change: Change | None
    option: FrontPoint | None = None  # with no pick: the fairest model, which has the `objection`
    ruled_out_by: Objection | None = None
    objection: str | None = None  # the same in words
