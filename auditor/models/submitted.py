"""The model under audit, and the interface that each way of supplying one implements."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.graph import Flow, Graph, KnownLabels
from auditor.graph.neighbourhoods import Copies, Reach
from auditor.graph.source import Source
from auditor.models.model import RULES, DecisionRule, Differentiable, Model, Outputs
from auditor.models.probe import GraphShape, Probe
from auditor.models.scale import Scale
from auditor.spec.loader import Request
from auditor.tables.column import Column, find
from auditor.work import Work

if TYPE_CHECKING:
    from auditor.models.gnn.blocks import Blocks
    from auditor.models.gnn.network import Network
    from auditor.models.gnn.training import Weights
    from auditor.models.module.supplied import Supplied
    from auditor.models.module.trainable import Trainable

NEEDS_MODEL = "this needs the model itself, and only its recorded outputs were supplied"
# Recorded outputs. If one in fifty differed, so many would all agree under 2% of the time.
LEAST_REPRODUCED = 200
RANDOM = "the model is random, so it has no one gradient for its links"


@dataclass(frozen=True, eq=False)
class Submitted:
    """Every reported number comes from `predictor`.

    `differentiable` is its equal on the audited graph, for fitting masks and tracing paths. Where
    that or the model itself is None, `limitation` says why.

    `scale` maps the user's scores to those in `outputs`. `call_budget` caps the calls to it.
    `repeats` holds the outputs of further calls, if the model is random. `trainable` makes a copy
    of a team's module that can be trained further. `blocks` runs the model on a large graph.

    `draws` are the logits under other draws of neighbours. Where neighbourhoods are too many for
    one graph, `on_sample` gives those of as many of some cases as fit, and the model on them.
    """

    access: str
    design: str
    rule: DecisionRule
    outputs: Outputs
    predictor: Model | None = None
    differentiable: Differentiable | None = None
    weights: "Weights | None" = None
    notes: list[str] = field(default_factory=list)
    limitation: str = NEEDS_MODEL
    scale: Scale = field(default_factory=Scale)
    call_budget: int | None = None
    repeats: list[Outputs] = field(default_factory=list)
    trainable: "Callable[[], Trainable] | None" = None
    blocks: "Blocks | None" = None
    reproduced: int | None = None  # how many of the owner's recorded outputs it was checked on
    recorded: Outputs | None = None  # those outputs
    scored: "Submitted | None" = None  # where some decisions have no score: the rows that have
    reads_features: bool = False  # whether `differentiable` is known layers, from the features up
    draws: list[np.ndarray] = field(default_factory=list)
    on_sample: "Callable[[np.ndarray], tuple[Copies, Submitted]] | None" = None

    @property
    def further_calls(self) -> list[Outputs]:
        """A random model's other outputs. The owner's recorded ones are such a call too."""
        calls = [*self.repeats, *map(self.rule.outputs, self.draws)]
        return [*calls, self.as_served] if self.as_recorded else calls

    @property
    def as_recorded(self) -> Outputs | None:
        """The owner's call of a random model, which may be for some nodes alone."""
        if self.recorded is None or not (self.repeats or self.draws):
            return None
        if self.recorded.probabilities is None:
            return Outputs(self.recorded.decisions, self.outputs.probabilities)
        return self.recorded

    @property
    def as_served(self) -> Outputs:
        """The owner's call of a random model where that was recorded, and elsewhere the audit's."""
        ours = self.outputs
        if (theirs := self.as_recorded) is None:
            return ours
        is_recorded = theirs.decisions != NONE
        scores = ours.probabilities
        if scores is not None:
            scores = np.where(is_recorded[:, None], theirs.scores, scores)
        return Outputs(np.where(is_recorded, theirs.decisions, ours.decisions), scores)

    @property
    def on_features(self) -> "Network | None":
        """`differentiable`, if its first layer multiplies the features themselves."""
        return cast("Network | None", self.differentiable) if self.reads_features else None


def spread_note(outputs: Outputs, repeats: list[Outputs], scored: int) -> str:
    """A note on how much a random model's decisions vary between calls."""
    changed = np.mean([(each.decisions != outputs.decisions)[:scored] for each in repeats])
    return (
        f"The model is random. In {len(repeats)} further calls, {changed:.1%} of its decisions"
        " differed from the first call’s, and the intervals include that spread."
    )


@dataclass(frozen=True)
class AuditedModel:
    """What a finished audit found out about its model, which a small new batch could not show.

    It lasts from one batch to the next. `checked` has each shape of graph on which the model was
    shown to be the audited one, and `adopted` the private copy of a module that runs on it.
    """

    scale: Scale
    flow: Flow | None
    reach: Reach | None = None
    checked: set[GraphShape] = field(default_factory=set)
    adopted: "dict[GraphShape, Supplied]" = field(default_factory=dict)


@dataclass(eq=False)
class ModelKind:
    """One way in which a model reaches the audit. Each is listed in `kinds.KINDS`."""

    request: Request
    audited: AuditedModel | None = field(default=None, kw_only=True)

    # Whether the model gets the user's own columns and edges, and not the audit's encoding.
    reads_data_as_written = False
    # Whether `submit` can run in another process.
    portable = False
    # Whether `oriented` and `submit` run the team's code.
    runs_code = False

    @classmethod
    def of(cls, request: Request) -> Self | None:
        """This kind, if it is what the spec or the object passed from Python asks for."""
        raise NotImplementedError

    @property
    def plain(self) -> "ModelKind":
        """The kind that the spec asks for, without any wrapper."""
        return self

    def oriented(self, source: Source) -> Source:
        """The source, with its links running the way that the model uses them."""
        return source

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        """Trains, loads or reads the model, and scores the graph with it."""
        raise NotImplementedError

    def for_trials(self, source: Source) -> tuple[Graph, Callable[[Graph], np.ndarray]]:
        """The source's graph, and a function that gives the logits on any graph made from it."""
        raise NotImplementedError

    def probe(
        self, source: Source, graph: Graph, classes: list[str], earlier: Probe | None = None
    ) -> Probe | None:
        """Its answers on synthetic inputs, those of an `earlier` probe if given, if it has any."""
        return None

    @property
    def scale(self) -> Scale | None:
        """That of its scores, if it is already known."""
        return self.audited.scale if self.audited else None

    def parameter_rows(self) -> set[int]:
        """The lengths of its tables of weights, of which one may have a row for each node."""
        return set()

    def preprocessed_columns(self, source: Source) -> list[tuple[str, Column]]:
        """Each column that the team's own code makes features from, after its type of node."""
        return []

    def code_files(self) -> list[Path]:
        """The team's files that were run, beyond those that the spec names."""
        return []

    def close(self) -> None:
        """Stops whatever `submit` started."""

    def rule(self, classes: list[str]) -> DecisionRule:
        """How the spec says that scores become decisions."""
        spec = self.request.spec.model
        if spec.score_class is None:
            return RULES.get(spec.output, DecisionRule)()
        if len(classes) != 2:
            raise InputError(
                f"model.score_class needs two classes, and the labels have {len(classes)}."
            )
        return DecisionRule(find(spec.score_class, classes, "model.score_class"), spec.cutoff)


@dataclass(eq=False)
class Wrapper(ModelKind):
    """A kind that runs the one that the spec asks for, `inner`, in a way of its own."""

    inner: ModelKind

    def __post_init__(self) -> None:
        self.reads_data_as_written = self.inner.reads_data_as_written
        self.runs_code = self.inner.runs_code

    @property
    def plain(self) -> ModelKind:
        return self.inner

    def code_files(self) -> list[Path]:
        return self.inner.code_files()
