"""The cases that remedies and explanations work on: all of them, or a sample of a large graph."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.codes import NONE
from auditor.errors import AuditError
from auditor.graph.excerpt import Excerpt, Outline, drawn
from auditor.graph.graph import TEST, TRAIN, UNUSED, VALIDATION, Graph, KnownLabels, Links
from auditor.models.model import Outputs
from auditor.population.groups import Grouping
from auditor.spec.schema import Spec
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.work import Work

AGREEMENT = 1e-3  # in probability; single precision sums a hub's links no better
MOST_VALIDATING = 50_000
SHARES = (0.25, 0.6, 0.15)  # of a sample: validation cases, test cases, and others


@dataclass(frozen=True, eq=False)
class WorkingSet:
    """`system`, `known` and `held_out` share one numbering of nodes. Here it is the audit's own."""

    system: System
    known: KnownLabels
    held_out: HeldOut

    def node(self, node: int) -> int:
        """The number here of one of the whole graph's nodes."""
        return node

    def cohort(self, cases: Cohort) -> Cohort:
        """Those of the whole graph's cases that are cases here."""
        return cases

    def judging(self) -> "WorkingSet":
        """Where remedies are compared, which needs the cases' outputs and no surroundings."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class SampledSystem(System):
    """A system on an excerpt. Only the sampled cases' outputs follow a change."""

    entire: System
    excerpt: Excerpt

    @property
    def whole(self) -> System:  # type: ignore[override]
        return self.entire

    def in_whole(self, edges: np.ndarray) -> np.ndarray:
        return self.excerpt.edges[edges]

    @property
    def outputs_in_whole(self) -> Outputs:
        cases = self.excerpt.cases
        size = self.entire.graph.links.size
        decisions = np.full(size, NONE, np.int16)
        scores = np.full((size, len(self.classes)), np.nan)
        decisions[cases] = self.outputs.decisions[: len(cases)]
        scores[cases] = self.outputs.scores[: len(cases)]
        return Outputs(decisions, scores)

    def nodes_in_whole(self, nodes: np.ndarray) -> np.ndarray:
        return self.excerpt.cases[nodes]

    def answering(self, outputs: Outputs) -> System:
        return replace(self, outputs=_in_excerpt(outputs, self.excerpt))

    def keeping_of_whole(self, keep: np.ndarray) -> System:
        """The model runs on the whole graph, as links far from the cases are removed too."""
        blocks = self.entire.model.blocks
        assert blocks is not None and not self.graph.links.count
        if keep.all():
            return self
        return self.scoring(blocks.logits(keep, self.excerpt.cases))


@dataclass(frozen=True, eq=False)
class SampledWorkingSet(WorkingSet):
    """A random sample of the `whole` working set's cases, in an excerpt of the graph."""

    whole: WorkingSet
    excerpt: Excerpt

    @classmethod
    def of(
        cls, whole: WorkingSet, spec: Spec, work: Work, also: int | None = None
    ) -> "SampledWorkingSet":
        """`also` is one more node to take as a case. No label has a say in the draw."""
        cases = _drawn(whole, spec)
        if whole.system.model.on_sample:
            first = [] if also is None else [also]
            return cls._of_neighbourhoods(whole, np.append(first, cases[cases != also]).astype(int))
        working_set = cls._on(whole, _excerpt(whole, cases, spec, work, also))
        return replace(working_set, system=_with_network(working_set.system, working_set.excerpt))

    @classmethod
    def _of_neighbourhoods(cls, whole: WorkingSet, cases: np.ndarray) -> "SampledWorkingSet":
        """The excerpt is the neighbourhoods of as many of the first cases as fit."""
        entire = whole.system
        assert entire.model.on_sample and entire.graph.real and entire.training_graph.real
        copies, bound = entire.model.on_sample(cases)
        count = copies.links.cases or 0
        graph, training = (
            replace(copies.of(each), sampled=count)
            for each in (entire.graph.real, entire.training_graph.real)
        )
        nodes = np.where(np.arange(len(copies.nodes)) < count, copies.nodes, NONE)
        working_set = cls._on(whole, Excerpt(graph, nodes, np.full(graph.links.count, NONE)))
        submitted = replace(
            working_set.system.model,
            predictor=bound.predictor,
            differentiable=bound.differentiable,
            reads_features=bound.reads_features,
            limitation=bound.limitation,
        )
        system = replace(working_set.system, model=submitted, training_graph=training)
        return replace(working_set, system=system)

    @classmethod
    def _on(cls, whole: WorkingSet, excerpt: Excerpt) -> "SampledWorkingSet":
        groupings = {each: _grouping(each, excerpt) for each in whole.system.groupings}
        requirements = [
            replace(
                each,
                grouping=groupings[each.grouping],
                groupings=(),
                strata=each.strata
                and replace(each.strata, codes=excerpt.of_nodes(each.strata.codes)),
            )
            for each in whole.held_out.requirements
        ]
        system = _system(whole.system, excerpt, list(groupings.values()))
        cases = _cohort(whole.held_out.cases, excerpt)
        labels = excerpt.of_nodes(whole.held_out.labels)
        held_out = HeldOut(
            cases=cases,
            remedy_cases=cases,
            requirements=requirements,
            outputs=system.outputs,
            labels=labels,
            seed=whole.held_out.seed,
        )
        return cls(system, _known(whole.known, excerpt), held_out, whole, excerpt)

    def node(self, node: int) -> int:
        return int(np.argmax(self.excerpt.cases == node))

    def cohort(self, cases: Cohort) -> Cohort:
        return _cohort(cases, self.excerpt)

    def judging(self) -> WorkingSet:
        """Many more validation cases than an excerpt has room for, with no links or features."""
        validation = np.flatnonzero(self.whole.known.split == VALIDATION)
        count = max(MOST_VALIDATING, len(self.excerpt.cases))
        nodes = np.sort(drawn([(validation, 1)], count, self.held_out.seed))
        graph = self.whole.system.graph
        links = Links(len(nodes), np.empty((2, 0), dtype=np.int64))
        features = np.empty((len(nodes), 0))
        bare = Graph(graph.ids[nodes], links, features, graph.feature_names, sampled=len(nodes))
        return self._on(self.whole, Excerpt(bare, nodes, np.arange(0)))


def _drawn(whole: WorkingSet, spec: Spec) -> np.ndarray:
    split = whole.known.split[: whole.system.graph.scored]
    members = (split == VALIDATION, split == TEST, ~np.isin(split, (VALIDATION, TEST)))
    parts = [(np.flatnonzero(each), share) for each, share in zip(members, SHARES, strict=True)]
    return drawn(parts, spec.sample_size, whole.held_out.seed)


def _excerpt(
    whole: WorkingSet, cases: np.ndarray, spec: Spec, work: Work, also: int | None
) -> Excerpt:
    graph = whole.system.graph
    blocks = whole.system.model.blocks
    assert blocks is not None
    outline = Outline(graph.links, cases, blocks.symmetric)
    if not spec.sample:
        outline = outline.within_limits(blocks.width(graph))
    cases = np.union1d(outline.cases, np.array([] if also is None else [also], dtype=int))
    return replace(outline, cases=cases).excerpt(graph, work)


def _in_excerpt(outputs: Outputs, excerpt: Excerpt) -> Outputs:
    scores = excerpt.of_nodes(outputs.scores, 1 / outputs.scores.shape[1])
    return Outputs(excerpt.of_nodes(outputs.decisions), scores)


def _system(whole: System, excerpt: Excerpt, groupings: list[Grouping]) -> SampledSystem:
    outputs = _in_excerpt(whole.outputs, excerpt)
    submitted = replace(whole.model, outputs=outputs, blocks=None, on_sample=None)
    graph = excerpt.graph
    return SampledSystem(
        submitted,
        graph,
        graph,
        whole.classes,
        groupings,
        outputs,
        nouns=whole.nouns,
        entire=whole,
        excerpt=excerpt,
    )


def _with_network(system: System, excerpt: Excerpt) -> System:
    """The model bound to the excerpt, once it is seen to score the cases as on the whole graph."""
    blocks = system.whole.model.blocks
    assert blocks is not None
    graph = system.graph
    stack = blocks.for_excerpt(excerpt)
    network = stack.network(graph)
    again = system.model.rule.outputs(network.logits()).scores
    if (apart := np.abs(again - system.outputs.scores)[: graph.scored].max()) > AGREEMENT:
        raise AuditError(
            f"The sample does not reproduce the model’s scores: one differs by {apart:.2g}. Set"
            " sample: false."
        )
    training = graph if system.model.weights else _standardised(graph)
    submitted = replace(system.model, predictor=stack, differentiable=network)
    return replace(system, model=submitted, training_graph=training)


def _standardised(graph: Graph) -> Graph:
    """Features as a team wrote them, on one scale for a model that the audit trains."""
    features = graph.features
    if not isinstance(features, np.ndarray):  # scaling would fill a sparse matrix
        return graph
    cases = features[: graph.scored]
    spread = cases.std(axis=0)
    return replace(graph, features=(features - cases.mean(axis=0)) / np.where(spread, spread, 1))


def _grouping(grouping: Grouping, excerpt: Excerpt) -> Grouping:
    degree = None if grouping.degree is None else excerpt.of_nodes(grouping.degree)
    chances = None if grouping.chances is None else excerpt.of_nodes(grouping.chances, np.nan)
    codes = excerpt.of_nodes(grouping.codes)
    return replace(grouping, codes=codes, degree=degree, unpooled=None, chances=chances)


def _cohort(cohort: Cohort, excerpt: Excerpt) -> Cohort:
    here = cohort.subset(np.isin(cohort.nodes, excerpt.cases))
    return replace(here, nodes=np.searchsorted(excerpt.cases, here.nodes), others=None)


def _known(known: KnownLabels, excerpt: Excerpt) -> KnownLabels:
    """Outside the sample, only training labels are of use."""
    split = excerpt.of_nodes(known.split, UNUSED)
    around = split[excerpt.graph.scored :]
    around[around != TRAIN] = UNUSED
    labels = np.where(split == UNUSED, NONE, excerpt.of_nodes(known.labels))
    return replace(known, labels=labels, split=split)
