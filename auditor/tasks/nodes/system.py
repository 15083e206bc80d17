"""A model, its graph and its decision rule: the thing that a remedy changes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from auditor.codes import NONE
from auditor.graph.graph import Graph
from auditor.models.model import DecisionRule, Outputs
from auditor.models.submitted import Submitted
from auditor.population.groups import Grouping
from auditor.results.nouns import Nouns
from auditor.statistics import copies as tallied

MOST_STEPS = 25


@dataclass(frozen=True, eq=False)
class System:
    """`outputs` is what it answers now. `keep` flags the links that it uses, if not all.

    `training_graph` is the graph as the models that the audit trains read it.
    """

    model: Submitted
    graph: Graph
    training_graph: Graph
    classes: list[str]
    groupings: list[Grouping]
    outputs: Outputs
    keep: np.ndarray | None = None
    nouns: Nouns = field(default_factory=Nouns, compare=False)

    @cached_property
    def changed_by(self) -> dict[int, tuple[object, "System"]]:
        """Changes that were made to it and may be built on, each with its result."""
        return {}

    @property
    def links_removed(self) -> int:
        return 0 if self.keep is None else self.graph.links.distinct(~self.keep)

    @cached_property
    def degree(self) -> np.ndarray:
        """How many links each node is left with."""
        return self.graph.links.case_degree(self.keep)

    @property
    def test_case(self) -> str:
        """What to call one, so that nothing said of a sample is taken to hold for all."""
        return f"{'' if self.graph.sampled is None else 'sampled '}test {self.nouns.case}"

    @property
    def whole(self) -> Self:
        """The submitted system on the whole graph, of which this one's may be an excerpt."""
        return self

    @property
    def outputs_in_whole(self) -> Outputs:
        """The outputs in the whole graph's numbering. A node outside a sample has none."""
        return self.outputs

    def in_whole(self, edges: np.ndarray) -> np.ndarray:
        """These links' positions in the whole graph."""
        return edges

    def nodes_in_whole(self, nodes: np.ndarray) -> np.ndarray:
        """These cases' numbers in the whole graph."""
        return nodes

    def answering(self, outputs: Outputs) -> "System":
        """The system with other outputs, which have a row for each node of the whole graph."""
        return replace(self, outputs=outputs)

    def keeping_of_whole(self, keep: np.ndarray) -> "System":
        """As `keeping`, with a flag for each link of the whole graph."""
        return self.keeping(keep)

    def scored_class(self, favourable: int | None) -> int:
        """Of two classes, the one whose probability a cut-off applies to."""
        choices = (self.model.rule.score_class, favourable, 1)
        return next(choice for choice in choices if choice is not None)

    def cutoff(self, scored: int) -> float:
        """Of two classes: the stated cut-off, or else the one that recorded decisions imply."""
        outputs = self.model.outputs
        decided = outputs.decisions != NONE
        scores = outputs.scores[decided, scored]
        given = outputs.decisions[decided] == scored
        if self.model.rule.cutoff or ((scores >= 0.5) == given)[scores != 0.5].all():
            return self.model.rule.cutoff or 0.5
        copies = None if self.graph.copies is None else self.graph.copies[decided]
        rank = min(tallied.count(~given, copies), tallied.count(decided, self.graph.copies) - 1)
        return float(np.clip(tallied.ranked(scores, rank, copies), 1e-6, 1 - 1e-6))

    @cached_property
    def without_overrides(self) -> Outputs | None:
        """What the scores alone would decide, where some recorded decisions differ from that."""
        outputs = self.model.outputs
        if self.model.access != "recorded" or outputs.probabilities is None:
            return None
        rule = self.model.rule
        if len(self.classes) == 2:
            scored = self.scored_class(None)
            rule = DecisionRule(scored, self.cutoff(scored))
        decisions = np.where(outputs.decisions == NONE, NONE, rule.decide(outputs.probabilities))
        if (decisions == outputs.decisions).all():
            return None
        return Outputs(decisions, outputs.probabilities)

    @cached_property
    def where_scored(self) -> "System":
        """The system with its scores, and with no decision for any row that lacks one."""
        scored = self.model.scored
        return replace(self, model=scored, outputs=scored.outputs) if scored else self

    @property
    def before_overrides(self) -> Outputs | None:
        """As `without_overrides`. A row with no score keeps its decision."""
        scored = self.where_scored
        if (alone := scored.without_overrides) is None:
            return None
        by_rule = scored.model.rule.decide(scored.outputs.scores)
        if ((by_rule == scored.outputs.decisions) | (alone.decisions == NONE)).all():
            return None  # they differ only in which way a tie goes
        decisions = np.where(alone.decisions == NONE, self.outputs.decisions, alone.decisions)
        return Outputs(decisions, self.outputs.probabilities)

    @property
    def by_stated_cutoff(self) -> Outputs | None:
        """As `without_overrides`, but only if the cut-off is the owner's own and not inferred."""
        return None if self.model.rule.cutoff is None else self.without_overrides

    @cached_property
    def _steps(self) -> np.ndarray | None:
        """The values that the owner's scores take, if they move in steps, as deciles do."""
        submitted = self.model
        scores = submitted.outputs.probabilities
        if scores is None or submitted.rule.score_class is None or submitted.access != "recorded":
            return None
        own = scores[submitted.outputs.decisions != NONE, submitted.rule.score_class]
        values = np.unique(submitted.scale.to_score(own).round(6))
        few = len(values) <= MOST_STEPS or self.graph.copies is not None
        return values if few or (values == values.round()).all() else None

    def as_recorded(self, cutoffs: Any) -> Any:
        """Cut-offs in the owner's units, raised to a score that occurs if scores move in steps."""
        if (steps := self._steps) is None:
            return cutoffs
        return steps[np.minimum(np.searchsorted(steps, np.round(cutoffs, 6)), len(steps) - 1)]

    @cached_property
    def logits_alone(self) -> np.ndarray:
        """The submitted model's logits with every removable link deleted."""
        return self.logits(~self.graph.links.removable)

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        """The submitted model's (nodes, classes), with the links outside `keep` really deleted."""
        submitted = self.model
        if submitted.blocks:
            return submitted.blocks.logits(keep)
        if submitted.weights and submitted.differentiable:  # its first layer is already computed
            return submitted.differentiable.logits(keep)
        if keep is None:
            return submitted.rule.logits(submitted.outputs).astype(np.float32)
        assert submitted.predictor is not None
        return submitted.predictor.predict(self.graph.keeping(keep))

    def shares(self, logits: np.ndarray | None = None) -> np.ndarray:
        """The submitted model's scores, or those of other logits, as parts of a whole."""
        return self.model.outputs.scores if logits is None else softmax(logits, axis=1)

    def keeping(self, keep: np.ndarray) -> "System":
        """The submitted model on these links alone."""
        if keep.all():
            return replace(self, outputs=self.model.outputs, keep=keep)
        return replace(self.scoring(self.logits(keep)), keep=keep)

    def scoring(self, logits: np.ndarray) -> "System":
        """The same decision rule on other scores."""
        return replace(self, outputs=self.model.rule.outputs(logits))

    def deciding(self, decisions: np.ndarray) -> "System":
        """The same scores with other decisions."""
        return replace(self, outputs=Outputs(decisions, self.outputs.probabilities))
