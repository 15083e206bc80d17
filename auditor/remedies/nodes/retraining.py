"""Training the model further, or training another, for a smaller gap."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.graph import TRAIN, VALIDATION
from auditor.models.kinds.baseline import trained
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.judge import Trial
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.results.record import Skipped
from auditor.spec.model import ModelSpec
from auditor.spec.schema import Spec
from auditor.statistics.gaps import criterion_value
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

if TYPE_CHECKING:
    from auditor.remedies.nodes.objectives import Problem

LEAST_GAIN = 0.1  # of the submitted model's gap, for a retrained one to be worth showing


class Retrained(Candidate[System]):
    """New weights, for a built-in `design` or else for the team's own module."""

    design: ModelSpec | None
    in_words: str
    saved_as: str = "retraining"

    @property
    def reads_features(self) -> bool:
        return self.design is not None

    def apply(self, system: System) -> System:
        if self.design:
            from auditor.models.gnn.architectures import Design  # these import torch
            from auditor.models.gnn.training import Weights

            weights = Weights(Design.of(self.design), self.tensors, 0)
            return system.scoring(weights.predict(system.training_graph))
        if system.model.trainable is None:
            raise InputError("The retrained weights are for the team's module: give model.factory.")
        return system.scoring(system.model.trainable().model(self.tensors).predict(system.graph))

    def saved_under(self, name: str) -> Self:
        return self.model_copy(update={"saved_as": name})

    def describe(self, changed: System) -> str:
        return (
            f"Replace the model with {self.in_words}, retrained to narrow the gap. Its weights"
            f" are in remedy/{self.saved_as}.safetensors."
        )


@dataclass(frozen=True, eq=False)
class Front(Proposal[System]):
    """The undominated models, the most accurate first, of `tried` that the search looked at."""

    design: str = ""
    tried: int = 0
    objectives: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Retraining(NodeRemedy):
    name = "retraining"
    title = "Train the model again"
    candidate = Retrained
    subject = "alternative"
    activity = "Searching for alternatives"

    def by_default(self, spec: Spec) -> bool:
        return spec.alternatives.enabled

    def unasked(self, spec: Spec, eligible: bool) -> Skipped | None:
        if eligible or spec.alternatives.enabled:
            return None
        return Skipped(reason="the spec does not ask for it (to do so, add alternatives: true)")

    def has_findings(self, best: Trial[System], development: Development) -> bool:
        in_budget = best.objection is None or best.objection.kind == "side_effect"
        return in_budget and gains_enough(best, development)

    def budget(self, spec: Spec) -> float:
        own = spec.alternatives.max_accuracy_loss
        return spec.mitigation.max_accuracy_loss if own is None else own

    def shown(
        self, trials: list[Trial[System]], chosen: int | None, development: Development
    ) -> int | None:
        """Where no allowed model gains much, the fairest one is an option, whatever it breaks."""
        if chosen is not None and gains_enough(trials[chosen], development):
            return chosen
        fairest = max(range(len(trials)), key=lambda at: trials[at].gain[0])
        return fairest if gains_enough(trials[fairest], development) else chosen

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        if reason := _why_not(system, development):
            return Skipped(reason=reason)
        from auditor.remedies.nodes.front import grow_front  # this imports torch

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
        in_words = f"a {problem.start.design}" if problem.start else system.model.design
        candidates: list[Candidate[System]] = [
            Retrained(
                name=f"Model {at + 1}",
                size=at,
                tensors=member.state,
                design=design,
                in_words=in_words,
            )
            for at, member in enumerate(front.members)
        ]
        name = str(problem.start.design) if problem.start else in_words
        return Front(candidates, [], name, front.tried, objectives, notes)


def gains_enough(trial: Trial[System], development: Development) -> bool:
    """Whether a model takes a tenth off the targeted gaps, on the validation nodes."""
    gap = sum(map(development.gap, development.targets))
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
    if (
        criterion_value(development.validation.class_rows(system.outputs, primary), primary.measure)
        is None
    ):
        return "the primary criterion is undefined on the validation nodes"
    return None


def problem_of(system: System, development: Development) -> "Problem":
    """The team's own module is retrained, unless the spec names an architecture."""
    from auditor.remedies.nodes.objectives import Problem

    submitted = system.model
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
    allowed = [max(each.allowed_gap, development.gap(each)) for each in requirements]
    return Problem(
        graph=graph,
        known=development.known,
        validation=development.validation,
        requirements=requirements,
        targets=[requirements.index(each) for each in development.targets],
        allowed=allowed,
        rule=submitted.rule,
        start=start,
        own=own,
        seed=development.seed,
        device=development.work.device,
    )
