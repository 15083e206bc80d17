"""Retraining on several objectives, to find the models that trade accuracy for a smaller gap."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, softplus

from auditor.graph.graph import TRAIN, VALIDATION, Graph, KnownLabels
from auditor.graph.groups import Grouping
from auditor.models.adam import Adam
from auditor.models.architectures import Parameters
from auditor.models.model import DecisionRule
from auditor.models.training import LEARNING_RATE, WEIGHT_DECAY, Trainer, Weights
from auditor.remedies.descent import common_descent
from auditor.remedies.surrogates import group_gaps, smooth_gap
from auditor.statistics.gaps import criterion_value
from auditor.statistics.sample import RateOf, Sample

OBJECTIVES = {
    "statistical_parity": ["disparate impact"],
    "impact_ratio": ["disparate impact"],
    "equal_opportunity": ["false-negative rate"],
    "equalized_odds": ["false-negative rate", "false-positive rate", "ranking"],
    "accuracy_gap": ["false-negative rate", "false-positive rate"],
}
PUSHES = (0.5, 1.0, 2.0, 4.0, 8.0)
PUSH_SHARE = 0.5
TEMPERATURE = 0.5
RECORD_EVERY = 4
RANKED_PAIRS = 2_000


@dataclass(frozen=True, eq=False)
class Problem:
    graph: Graph
    known: KnownLabels
    grouping: Grouping
    metrics: list[str]
    rule: DecisionRule
    start: Weights
    seed: int
    device: str

    @property
    def positive(self) -> int:
        return 1 if self.known.favourable is None else self.known.favourable

    def objectives(self) -> tuple[list[str], list[str]]:
        """Those that the criteria call for, and a note on each that the data cannot define."""
        train = self.known.nodes(TRAIN)
        groups, positive = self.grouping.codes[train], self.known.labels[train] == self.positive
        needs = {
            "false-negative rate": [positive],
            "false-positive rate": [~positive],
            "ranking": [positive, ~positive],
            "disparate impact": [np.ones_like(positive)],
        }
        kept, notes = [], []
        for name in dict.fromkeys(name for metric in self.metrics for name in OBJECTIVES[metric]):
            lacking = [
                group
                for code, group in enumerate(self.grouping.names)
                if not all((part & (groups == code)).any() for part in needs[name])
            ]
            if len(self.grouping.names) - len(lacking) > 1:
                kept.append(name)
            if lacking:
                fate = "leaves that group out" if name in kept else "was dropped"
                notes.append(
                    f"Group “{lacking[0]}” lacks the training cases that the {name} objective "
                    f"needs, so the objective {fate}."
                )
        return kept, notes


@dataclass(frozen=True, eq=False)
class Member:
    """A model as the validation nodes saw it. For a ratio, `gap` is its shortfall from 1."""

    weights: Weights
    accuracy: float
    gap: float


@dataclass(frozen=True, eq=False)
class Front:
    members: list[Member]
    tried: int


def as_gap(value: float, metric: str) -> float:
    return 1 - value if metric == "impact_ratio" else value


def undominated(points: list[tuple[float, float]]) -> list[int]:
    """The (accuracy, gap) points that no other equals or beats on both, most accurate first."""
    kept: list[int] = []
    for at in sorted(range(len(points)), key=lambda at: (-points[at][0], points[at][1])):
        if not kept or points[at][1] < points[kept[-1]][1]:
            kept.append(at)
    return kept


def fairest(members: list[Member], least_accuracy: float) -> Member | None:
    affordable = [member for member in members if member.accuracy >= least_accuracy - 1e-12]
    return min(affordable, key=lambda member: member.gap, default=None)


class Search:
    """The objectives on the training nodes, and the front so far on the validation nodes."""

    def __init__(self, problem: Problem) -> None:
        known, device = problem.known, problem.device
        self.trainer = Trainer(problem.graph, known, problem.start.design, problem.seed, device)
        self._problem, self._names = problem, problem.objectives()[0]
        self._random, self.front = np.random.default_rng(problem.seed), Front([], 0)
        train = known.nodes(TRAIN)
        self._train = torch.as_tensor(train, device=device)
        self._offsets = torch.as_tensor(problem.rule.offsets(2), device=device)
        rates = {
            "disparate impact": "selection",
            "false-negative rate": "tpr",
            "false-positive rate": "fpr",
        }
        self._rate_names = list(rates)
        self._gaps = group_gaps(
            [RateOf(kind, problem.positive) for kind in ("selection", "tpr", "fpr")],
            one_hot(torch.as_tensor(known.labels[train], device=device), 2).float(),
            torch.as_tensor(problem.grouping.codes[train], device=device),
        )

    def parameters(self) -> Parameters:
        """A fresh copy of the warm start."""
        tensors = self._problem.start.tensors(self._problem.device)
        return {
            name: tensor.requires_grad_(not name.endswith("eps"))
            for name, tensor in tensors.items()
        }

    def losses(self, logits: Tensor) -> list[Tensor]:
        """Cross-entropy, then each gap."""
        decisions = ((logits.index_select(0, self._train) + self._offsets) / TEMPERATURE).softmax(
            dim=1
        )
        gaps = dict(zip(self._rate_names, self._gaps(decisions), strict=True))
        if "ranking" in self._names:
            gaps["ranking"] = self._ranking_gap(logits)
        return [self.trainer.loss(logits, TRAIN), *(gaps[name] for name in self._names)]

    def _ranking_gap(self, logits: Tensor) -> Tensor:
        """Between groups, in how often a group's negatives outrank its positives."""
        known, positive = self._problem.known, self._problem.positive
        margins, train, losses = (
            logits[:, positive] - logits[:, 1 - positive],
            known.nodes(TRAIN),
            [],
        )
        for group in range(len(self._problem.grouping.names)):
            members = train[self._problem.grouping.codes[train] == group]
            sides = [members[(known.labels[members] == positive) == side] for side in (True, False)]
            if all(len(side) for side in sides):
                drawn = (
                    self._train.new_tensor(self._random.choice(side, RANKED_PAIRS))
                    for side in sides
                )
                above, below = (margins.index_select(0, nodes) for nodes in drawn)
                losses.append(softplus(below - above).mean())
        return smooth_gap(torch.stack(losses), margins.new_ones(len(losses), dtype=torch.bool))

    def record(self, parameters: Parameters, step: int) -> None:
        if step % RECORD_EVERY:
            return
        with torch.no_grad():
            logits = self.trainer.logits(parameters, dropout=False).cpu().numpy()
        members = self.front.members
        if seen := on_validation(self._problem, self._problem.rule.outputs(logits).decisions):
            members = [*members, Member(self.trainer.snapshot(parameters, step), *seen)]
        kept = undominated([(member.accuracy, member.gap) for member in members])
        self.front = replace(
            self.front, members=[members[at] for at in kept], tried=self.front.tried + 1
        )


def on_validation(problem: Problem, decisions: np.ndarray) -> tuple[float, float] | None:
    """Accuracy and gap. None for a model that does no better than the commonest answer."""
    known, nodes = problem.known, problem.known.nodes(VALIDATION)
    labels, groups = known.labels[nodes], problem.grouping.codes[nodes]
    sample = Sample(
        labels,
        decisions[nodes],
        None,
        groups,
        0 * nodes,
        problem.grouping.names,
        known.classes,
        known.favourable,
    )
    right, value = (labels == sample.decisions).sum(), criterion_value(sample, problem.metrics[0])
    if value is None or right <= np.bincount(labels).max():
        return None
    return float(right / len(nodes)), as_gap(value, problem.metrics[0])


def trainable(parameters: Parameters) -> list[Tensor]:
    return [tensor for tensor in parameters.values() if tensor.requires_grad]


def grow_front(problem: Problem, budget: int) -> Front:
    """Common descent never gives up accuracy, so each start is first pushed to a smaller gap."""
    search, steps = Search(problem), budget // len(PUSHES)
    parameters = search.parameters()
    search.record(parameters, 0)
    for push in PUSHES:
        pusher = Adam(trainable(parameters), LEARNING_RATE, decay=WEIGHT_DECAY, warm_up=5)
        descender = Adam(trainable(parameters), LEARNING_RATE, warm_up=5)
        for step in range(1, steps + 1):
            pushing = step <= PUSH_SHARE * steps
            entropy, *gaps = search.losses(search.trainer.logits(parameters, dropout=pushing))
            if pushing:
                pusher.minimise(entropy + push * torch.stack(gaps).mean())
            else:
                descender.step(common_descent([entropy, *gaps], descender.parameters))
            search.record(parameters, step)
    return search.front
