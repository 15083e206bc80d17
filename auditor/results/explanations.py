"""Representatives, paths and individual cases."""

from typing import Literal

from auditor.results.record import Record, Skipped, Subject


class Member(Record):
    """A node as a diagram shows it, with the submitted model's decision.

    In a typed graph it has a `type`, and its decision is empty unless that type is scored.
    """

    node: str
    group: str | None
    decision: str
    type: str | None = None

    id_fields = ("node",)


class Representative(Record):
    node: str
    label: str
    group: str
    before: float
    after: float
    decision_before: str
    decision_after: str

    id_fields = ("node",)


class CellShift(Record):
    """One group within one class. `flow[i][j]` counts moves from bucket i to bucket j."""

    label: str
    group: str
    size: int
    chosen: int
    mean_before: float
    mean_after: float
    flow: list[list[int]]
    chosen_flow: list[list[int]]
    emd: float
    solver_status: str


class Shift(Record):
    """What hiding links does, for `subject`: the advice if that is all it does, else the mask."""

    subject: Subject = "mitigated"
    share: float
    cap: int | None
    cells: list[CellShift]
    gap_errors: dict[str, float | None]
    gap_error: float | None
    emd: float
    representatives: list[Representative]


class Path(Record):
    """`nodes` runs from where the signal starts to the explained node.

    In a typed graph, `links` names each step's relation, and is empty for a stay on one node.
    """

    nodes: list[str]
    steps: list[Literal["removed", "reweighted", "unchanged"]]
    kind: Literal["removed", "reweighted", "bias"]
    contribution: list[float]
    links: list[str] = []

    id_fields = ("nodes",)


class Bundle(Record):
    """The paths that meet one condition. No path is in two of a node's bundles.

    `parts` make up `description`: our words and an id, by turns.
    """

    description: str
    paths: int
    contribution: list[float]
    parts: list[str] = []


class PathExplanation(Record):
    node: str
    label: str | None = None
    exact: bool
    before: list[float]
    after: list[float]
    decision_after: str
    altered: int
    considered: int
    residual: float
    divergence: float
    fidelity: float | None
    fidelity_restored: float | None
    reason: str | None = None
    solver_status: str
    paths: list[Path]
    members: list[Member]
    bundles: list[Bundle] = []  # only formats 2 and 3 have these two
    fidelity_bundled: float | None = None

    id_fields = ("node",)


class Subgraph(Record):
    """In a typed graph, `links` names each edge's type, read from its first end to its second."""

    edges: list[tuple[str, str]]
    probability: float
    decision: str
    links: list[str] = []

    id_fields = ("edges",)


class Counterfactual(Record):
    """Probabilities are those of the decision that the node was given."""

    node: str
    label: str | None = None
    decision: str
    probability: float
    reason: str | None = None
    explanation: Subgraph | None = None
    counterfactual: Subgraph | None = None
    simulatability: float | None = None
    relevance: float | None = None
    trees: int = 0
    neighbour_cap: int | None = None
    pools_left_out: bool = False
    members: list[Member] = []

    id_fields = ("node",)


class Neighbourhood(Record):
    """One side of a comparison. `score` is for the decision that the explained case was given.

    `neighbour_decisions` counts all its scored neighbours, and not only those shown.
    """

    node: str
    degree: int
    capped: bool
    edges: list[tuple[str, str]]
    kept: list[bool]
    members: list[Member]
    links: list[str] = []
    score: float | None = None
    neighbour_decisions: dict[str, int] = {}

    id_fields = ("node", "edges")


class FeaturePair(Record):
    """One feature of a case and its comparator, with their distance in standard deviations."""

    feature: str
    own: str
    other: str
    distance: float


class MaskQuality(Record):
    faithfulness_loss: float
    conformity: float
    violation: float


class Comparator(Record):
    node: str
    reason: str | None = None
    comparator: str | None = None
    similarity: float | None = None
    shown_similarity: float | None = None
    sides: list[Neighbourhood] = []
    snx: MaskQuality | None = None
    snx_kl: MaskQuality | None = None  # stored audits may hold it
    features: list[FeaturePair] = []
    features_compared: int = 0
    features_differing: int = 0

    id_fields = ("node", "comparator")


class NodeExplanation(Record):
    """What `audit explain` says about one node.

    `score` is the probability of its decision or, if scores are not probabilities, the owner's.
    `recorded_score` is the owner's score, on any scale but 0 to 1.
    """

    node: str
    group: str | None
    decision: str | None
    score: float | None
    label: str | None
    paths: PathExplanation | Skipped
    counterfactual: Counterfactual | Skipped
    comparator: Comparator | Skipped
    recorded_score: float | None = None


TURNED_OFF = Skipped(reason="the spec turns these explanations off")
