"""What retraining minimises on the training nodes: errors, gaps, and an adversary's success."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot, softplus

from auditor.graph.graph import TRAIN, Graph, KnownLabels
from auditor.measures.measure import RateOf
from auditor.models.gnn.adam import Adam
from auditor.models.gnn.training import Weights
from auditor.models.model import DecisionRule
from auditor.remedies.nodes.surrogates import group_gaps, smooth_gap
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.requirement import Requirement

TEMPERATURE = 0.5
SLACK = 0.75  # of its tolerance, that a criterion which is not a target may use freely
ADVERSARY_RATE = 0.1
RANKED_PAIRS = 2_000


@dataclass(frozen=True, eq=False)
class Problem:
    """The search starts from `start`, or else from a copy of the team's module, made by `own`.

    `targets` are positions in `requirements`, and `allowed` is the widest gap that each may have.
    """

    graph: Graph
    known: KnownLabels
    validation: Cohort
    requirements: list[Requirement]
    targets: list[int]
    allowed: list[float]
    rule: DecisionRule
    start: Weights | None
    own: Callable[[], Any] | None = field(compare=False)
    seed: int
    device: str

    def rates(self, requirement: Requirement) -> list[RateOf]:
        return requirement.measure.fitted_rates(len(self.known.classes), self.known.favourable)

    def objectives(self) -> tuple[list[str], list[str]]:
        """Those that the criteria call for, and a note on each that the data cannot define."""
        kept = []
        notes = []
        for requirement in self.requirements:
            groups = requirement.grouping.names
            for kind, rates in itertools.groupby(self.rates(requirement), lambda rate: rate.kind):
                name = kind.objective or kind.name
                lacking = sorted(
                    set.intersection(*(self._lacking(requirement, rate) for rate in rates))
                )
                usable = len(groups) - len(lacking) > 1
                if usable:
                    kept.append(name)
                if lacking:
                    fate = "leaves that group out" if usable else "was dropped"
                    notes.append(
                        f"Group “{groups[lacking[0]]}” lacks the training cases that the {name}"
                        f" objective needs, so the objective {fate}."
                    )
            if self.ranks(requirement):
                kept.append("ranking")
        return list(dict.fromkeys(kept)), list(dict.fromkeys(notes))

    def ranks(self, requirement: Requirement) -> bool:
        return requirement.measure.equal_ranking and len(self.known.classes) == 2

    def _lacking(self, requirement: Requirement, rate: RateOf) -> set[int]:
        """The groups with no training node that the rate could count."""
        train = self.known.nodes(TRAIN)
        truly = (self.known.labels[train] == rate.label) | (not rate.kind.per_class)
        counted = rate.kind.counted(truly.astype(int), np.ones(len(train))) > 0
        return set(range(len(requirement.grouping.names))) - set(
            requirement.grouping.codes[train][counted]
        )


class Losses:
    """Each method takes the logits of every node."""

    def __init__(self, problem: Problem) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=problem.device)

        train = problem.known.nodes(TRAIN)
        classes = len(problem.known.classes)
        self._problem = problem
        self._random = np.random.default_rng(problem.seed)
        self._train = tensor(train)
        self._labels = tensor(problem.known.labels[train])
        self._truth = one_hot(self._labels, classes).float()
        self._offsets = tensor(problem.rule.offsets(classes))
        self._groups = [tensor(each.grouping.codes[train]) for each in problem.requirements]
        self._gaps = [
            group_gaps(problem.rates(each), self._truth, groups)
            for each, groups in zip(problem.requirements, self._groups, strict=True)
        ]

    def entropy(self, logits: Tensor) -> Tensor:
        return cross_entropy(logits.T.index_select(1, self._train)[None], self._labels[None])

    def _by_class(self, logits: Tensor) -> Tensor:
        """Returns (classes, training nodes), as a softmax along a short last axis is slow."""
        return logits.T.index_select(1, self._train) + self._offsets[:, None]

    def gaps(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The targets' gaps, and how far the other criteria's are past their slack."""
        problem = self._problem
        decisions = (self._by_class(logits) / TEMPERATURE).softmax(dim=0).T
        targeted = others = logits.new_zeros(())
        for at, requirement in enumerate(problem.requirements):
            gaps = self._gaps[at](decisions)
            if problem.ranks(requirement):
                gaps = torch.cat([gaps, self._ranking_gap(logits, requirement)[None]])
            if at in problem.targets:
                targeted = targeted + gaps.sum() / len(gaps) ** 0.5
                continue
            if requirement.measure.is_ratio:  # to first order, about the mean rate
                labels = [rate.label for rate in problem.rates(requirement)]
                gaps = gaps / decisions.mean(dim=0)[labels].detach().clamp(min=0.01)
            others = others + (gaps - SLACK * problem.allowed[at]).relu().sum()
        return targeted / len(problem.targets), others

    def _ranking_gap(self, logits: Tensor, requirement: Requirement) -> Tensor:
        """Between groups, in how often a group's cases of one class outrank those of the other."""
        known = self._problem.known
        train = known.nodes(TRAIN)
        margins = logits[:, 1] - logits[:, 0]
        losses = []
        for group in range(len(requirement.grouping.names)):
            members = train[requirement.grouping.codes[train] == group]
            sides = [members[known.labels[members] == label] for label in (0, 1)]
            if all(len(side) for side in sides):
                drawn = (
                    self._train.new_tensor(self._random.choice(side, RANKED_PAIRS))
                    for side in sides
                )
                below, above = (margins.index_select(0, nodes) for nodes in drawn)
                losses.append(softplus(below - above).mean())
        if len(losses) < 2:
            return margins.new_zeros(())
        return smooth_gap(torch.stack(losses), margins.new_ones(len(losses), dtype=torch.bool))

    def adversary(self) -> Callable[[Tensor], Tensor]:
        """A fresh guesser of groups from scores. Each call trains it once, and returns its loss."""
        problem = self._problem
        truth = self._truth.T.contiguous()
        views = []
        for at in problem.targets:
            requirement = problem.requirements[at]
            for kind, run in itertools.groupby(problem.rates(requirement), lambda rate: rate.kind):
                labels = [rate.label for rate in run]
                shape = (3, len(requirement.grouping.names), len(labels), 1)
                guesser = torch.zeros(shape, device=problem.device, requires_grad=True)
                views.append((kind, labels, self._groups[at], guesser))
        optimiser = Adam([view[-1] for view in views], ADVERSARY_RATE)

        def loss(scores: Tensor) -> Tensor:
            losses = []
            for kind, labels, groups, guesser in views:
                given = scores[labels] if kind.per_class else (scores * truth).sum(0, keepdim=True)
                truly = truth[labels] if kind.per_class else torch.ones_like(given)
                counted = kind.counted(truly, given.detach()) * (groups >= 0)
                centred = given - 0.5
                constant, slope, bend = guesser
                guesses = constant.addcmul(slope.addcmul(bend, centred), centred) / 2
                wanted = groups.clamp(min=0).expand(1, *given.shape)
                errors = -guesses.log_softmax(dim=0).gather(0, wanted)
                losses.append((errors * counted).sum() / counted.sum().clamp(min=1))
            return torch.stack(losses).mean()

        def trained_loss(logits: Tensor) -> Tensor:
            scores = self._by_class(logits).softmax(dim=0)
            optimiser.minimise(loss(scores.detach()))
            return loss(scores)

        return trained_loss
