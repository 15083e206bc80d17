"""The search for the retrained models that trade accuracy for a smaller gap."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from auditor.models.gnn.adam import Adam
from auditor.models.gnn.training import LEARNING_RATE, WEIGHT_DECAY, Trainer
from auditor.remedies.nodes.objectives import Losses, Problem
from auditor.results.record import Array
from auditor.statistics.gaps import criterion_value

# Each start has a weight on an adversary's loss, and one on the gaps themselves.
STARTS = ((2.5, 0.0), (1.5, 1.0), (5.0, 0.0), (0.0, 4.0), (20.0, 0.0))
DESCENT_SHARE = 0.1
OTHER_CRITERIA = 0.25
OWN_MODULE_RATE = 0.003  # its weights may be on any scale, so they are moved gently
RECORD_EVERY = 4

State = dict[str, Array]


@dataclass(frozen=True, eq=False)
class FrontMember:
    """A model as the validation nodes saw it. `gap` sums the targets', where 0 is equal."""

    state: State
    accuracy: float
    gap: float


@dataclass(frozen=True, eq=False)
class Members:
    """The undominated models, the most accurate first, of `tried`."""

    members: list[FrontMember]
    tried: int


def undominated(points: list[tuple[float, float]]) -> list[int]:
    """The (accuracy, gap) points that no other equals or beats on both, most accurate first."""
    kept: list[int] = []
    for at in sorted(range(len(points)), key=lambda at: (-points[at][0], points[at][1])):
        if not kept or points[at][1] < points[kept[-1]][1]:
            kept.append(at)
    return kept


class BuiltIn:
    """A built-in design, with the interface of a team's trainable module."""

    def __init__(self, problem: Problem) -> None:
        assert problem.start is not None
        start = problem.start
        self._trainer = Trainer(
            problem.graph, problem.known, start.design, problem.seed, problem.device
        )
        self._named = start.tensors(problem.device)
        self.parameters = [
            t.requires_grad_() for name, t in self._named.items() if not name.endswith("eps")
        ]

    def logits(self, *, training: bool) -> Tensor:
        return self._trainer.logits(self._named, dropout=training)

    def state(self) -> State:
        return self._trainer.snapshot(self._named, 0).state

    def load(self, state: State) -> None:
        with torch.no_grad():
            for name, tensor in self._named.items():
                tensor.copy_(torch.as_tensor(state[name]))


class FrontSearch:
    """A model being trained, and the front so far on the validation nodes."""

    def __init__(self, problem: Problem) -> None:
        self.learner = problem.own() if problem.own else BuiltIn(problem)
        self.losses = Losses(problem)
        self.front = Members([], 0)
        self._problem = problem
        self._start = self.learner.state()
        self.record(0)

    def optimiser(self, decay: float = WEIGHT_DECAY) -> Adam:
        rate = OWN_MODULE_RATE if self._problem.own else LEARNING_RATE
        return Adam(self.learner.parameters, rate, decay=decay, warm_up=5)

    def restart(self) -> None:
        self.learner.load(self._start)

    def record(self, step: int) -> None:
        """At some steps, offers the model as it now is to the front."""
        if step % RECORD_EVERY:
            return
        with torch.no_grad():
            logits = self.learner.logits(training=False).cpu().numpy()
        members = self.front.members
        if np.isfinite(logits).all() and (seen := on_validation(self._problem, logits)):
            members = [*members, FrontMember(self.learner.state(), *seen)]
        kept = undominated([(member.accuracy, member.gap) for member in members])
        self.front = Members([members[at] for at in kept], self.front.tried + 1)


def on_validation(problem: Problem, logits: np.ndarray) -> tuple[float, float] | None:
    """Accuracy and gap. None for a model that gives one answer, or breaks another criterion."""
    outputs = problem.rule.outputs(logits)
    gap = 0.0
    for at, requirement in enumerate(problem.requirements):
        sample = problem.validation.class_rows(outputs, requirement)
        value = criterion_value(sample, requirement.measure)
        if at in problem.targets:
            if value is None:
                return None
            gap += requirement.measure.as_gap(value)
        elif value is not None and requirement.measure.as_gap(value) > problem.allowed[at] + 1e-12:
            return None
    if sample.accuracy is None or len(np.unique(sample.decisions)) < 2:
        return None
    return sample.accuracy, gap


def grow_front(problem: Problem, budget: int) -> Members:
    """Each start is pushed to a smaller gap, then polished by steps that raise no objective."""
    search = FrontSearch(problem)
    losses = search.losses
    steps = budget // len(STARTS)
    with torch.random.fork_rng():
        torch.manual_seed(problem.seed)  # for the dropout of a team's module
        for against_adversary, against_gaps in STARTS:
            search.restart()
            adversary = losses.adversary()
            pusher = search.optimiser()
            polisher = search.optimiser(decay=0)
            for step in range(1, steps + 1):
                pushing = step <= (1 - DESCENT_SHARE) * steps
                logits = search.learner.logits(training=pushing)
                entropy = losses.entropy(logits)
                gaps, others = losses.gaps(logits)
                if pushing:
                    push = against_gaps * gaps + OTHER_CRITERIA * others
                    if against_adversary:
                        push = push - against_adversary * adversary(logits)
                    pusher.minimise(entropy + push)
                else:
                    polisher.step(common_descent([entropy, gaps + others], polisher.parameters))
                search.record(step)
    return search.front


def shortest_combination(gram: np.ndarray) -> np.ndarray:
    """The convex weights that give the shortest sum of gradients, from their Gram matrix."""
    values, vectors = np.linalg.eigh(gram / max(gram.diagonal().max(), 1e-300))
    # With a row of ones added, the least-squares solution is a multiple of the one that sums to 1.
    system = np.vstack([(vectors * np.sqrt(np.maximum(values, 0))).T, np.ones(len(gram))])
    weights = nnls(system, np.eye(len(system))[-1])[0]
    return weights / weights.sum()


def common_descent(losses: list[Tensor], parameters: list[Tensor]) -> list[Tensor]:
    """A gradient for each parameter. A small step against it raises none of the losses.

    Gradients are scaled to unit length first, or the flattest loss would halt all the others.
    """
    by_loss = [
        torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
        for loss in losses
    ]
    jacobian = torch.stack([torch.cat([part.ravel() for part in parts]) for parts in by_loss])
    lengths = jacobian.norm(dim=1)
    if (lengths > 0).any():
        jacobian = (jacobian / lengths[:, None])[lengths > 0]
    weights = shortest_combination((jacobian.double() @ jacobian.double().T).cpu().numpy())
    direction = jacobian.new_tensor(weights) @ jacobian
    parts = direction.split([parameter.numel() for parameter in parameters])
    return [part.view(parameter.shape) for part, parameter in zip(parts, parameters, strict=True)]
