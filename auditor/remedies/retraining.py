"""Training the model further, or training another, for a smaller gap."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from auditor.errors import InputError
from auditor.graph.graph import NONE, TRAIN, VALIDATION
from auditor.models.baseline import trained
from auditor.remedies.remedy import Candidate, Proposal, Remedy
from auditor.remedies.trial import Trial
from auditor.results.record import Skipped
from auditor.spec.model import ModelSpec
from auditor.spec.schema import Spec
from auditor.statistics.gaps import criterion_value
from auditor.tasks.classification.development import Development
from auditor.tasks.classification.system import System

if TYPE_CHECKING:
    from auditor.remedies.objectives import Problem

LEAST_GAIN = 0.1  # of the submitted model's gap, for a retrained one to be worth showing


class Retrained(Candidate):
    """New weights, for a built-in `design` or else for the team's own module."""

    design: ModelSpec | None
    in_words: str

    @property
    def reads_training_graph(self) -> bool:
        return self.design is not None

    def apply(self, system: System) -> System:
        if self.design:
            from auditor.models.architectures import Design  # these import torch
            from auditor.models.training import Weights

            weights = Weights(Design.of(self.design), self.tensors, 0)
            return system.scoring(weights.predict(system.training_graph))
        if system.submitted.trainable is None:
            raise InputError("The retrained weights are for the team's module: give model.factory.")
        return system.scoring(
            system.submitted.trainable().model(self.tensors).predict(system.graph)
        )

    def describe(self, changed: System) -> str:
        return (
            f"Replace the model with {self.in_words}, retrained to narrow the gap. Its weights"
            " are in remedy/retraining.safetensors."
        )


@dataclass(frozen=True, eq=False)
class Front(Proposal):
    """The undominated models, the most accurate first, of `tried` that the search looked at."""

    tried: int = 0
    objectives: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Retraining(Remedy):
    name = "retraining"
    title = "Retraining"
    candidate = Retrained
    activity = "Searching for alternatives"

    def by_default(self, spec: Spec) -> bool:
        return spec.alternatives.enabled

    def accuracy_budget(self, spec: Spec) -> float:
        own = spec.alternatives.max_accuracy_loss
        return spec.mitigation.max_accuracy_loss if own is None else own

    def shown(
        self, trials: list[Trial], chosen: int | None, development: Development
    ) -> int | None:
        """Where no allowed model gains much, the fairest one is an option, whatever it breaks."""
        if chosen is not None and gains_enough(trials[chosen], development):
            return chosen
        fairest = max(range(len(trials)), key=lambda at: trials[at].gain[0])
        return fairest if gains_enough(trials[fairest], development) else chosen

    def propose(self, system: System, development: Development) -> Proposal | Skipped:
        if reason := _why_not(system, development):
            return Skipped(reason=reason)
        from auditor.remedies.front import grow_front  # this imports torch

        problem = problem_of(system, development)
        objectives, notes = problem.objectives()
        if not objectives:
            return Skipped(reason=notes[0].rstrip("."))
        budgets = [development.spec.alternatives.budget]
        own = problem.start is None
        (front,) = development.work.map(
            grow_front, (problem,), budgets, portable=False, cached=not own
        )
        model = development.spec.model
        design = (
            None
            if own
            else ModelSpec(**model.model_dump(include={"architecture", "layers", "hidden"}))
        )
        in_words = f"a {problem.start.design}" if problem.start else system.submitted.design
        candidates: list[Candidate] = [
            Retrained(
                name=f"Model {at + 1}",
                size=at,
                tensors=member.state,
                design=design,
                in_words=in_words,
            )
            for at, member in enumerate(front.members)
        ]
        return Front(candidates, tried=front.tried, objectives=objectives, notes=notes)


def gains_enough(trial: Trial, development: Development) -> bool:
    """Whether a model takes a tenth off the targeted gaps, on the validation nodes."""
    gap = 0.0
    for target in development.targets:
        sample = development.judges.sample(development.submitted.outputs, target)
        value = criterion_value(sample, target.measure)
        gap += 0 if value is None else target.measure.as_gap(value)
    return bool(trial.gain[0] > LEAST_GAIN * gap)


def _why_not(system: System, development: Development) -> str | None:
    known = development.known
    if not system.training_graph.feature_names:
        return "there are no usable feature columns"
    if not len(known.nodes(TRAIN)) or not len(known.nodes(VALIDATION)):
        return "the split has too few training and validation nodes"
    if (system.outputs.decisions[known.nodes(VALIDATION)] == NONE).any():
        return "the recorded outputs do not cover the validation nodes"
    primary = development.requirements[0]
    if criterion_value(development.judges.sample(system.outputs, primary), primary.measure) is None:
        return "the primary criterion is undefined on the validation nodes"
    return None


def problem_of(system: System, development: Development) -> "Problem":
    """The team's own module is retrained, unless the spec names an architecture."""
    from auditor.remedies.objectives import Problem

    submitted = system.submitted
    spec = development.spec.model
    own = submitted.trainable if "architecture" not in spec.model_fields_set else None
    graph = system.training_graph
    start = (
        None
        if own
        else submitted.weights
        or trained(spec, graph, development.known, development.seed, development.work)
    )
    requirements = development.requirements
    allowed = []
    for each in requirements:
        value = criterion_value(development.judges.sample(system.outputs, each), each.measure)
        allowed.append(max(each.allowed_gap, 0 if value is None else each.measure.as_gap(value)))
    return Problem(
        graph=graph,
        known=development.known,
        judges=development.judges,
        requirements=requirements,
        targets=[requirements.index(each) for each in development.targets],
        allowed=allowed,
        rule=submitted.rule,
        start=start,
        own=own,
        seed=development.seed,
        device=development.work.device,
    )
