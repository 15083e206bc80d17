"""The classification task: its criteria, and its split into Development and HeldOut."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.errors import InputError
from auditor.graph.dataset import Dataset, prepare
from auditor.graph.graph import NONE, TEST, VALIDATION, KnownLabels
from auditor.graph.groups import strata_of
from auditor.graph.source import Source
from auditor.measures.classification import POOLED_OPPORTUNITY
from auditor.models.baseline import Baseline, without_links
from auditor.models.model import Outputs
from auditor.models.submitted import ModelKind, Submitted
from auditor.spec.schema import Criterion, Spec
from auditor.statistics.clusters import cluster, joined, pooled_at_random
from auditor.tasks.classification.cohort import Cohort, Requirement
from auditor.tasks.classification.development import Development
from auditor.tasks.classification.focus import Focus, SampledFocus
from auditor.tasks.classification.folds import folded
from auditor.tasks.classification.held_out import HeldOut
from auditor.tasks.classification.rare_class import with_rare_cutoff
from auditor.tasks.classification.system import System
from auditor.work import Work

NO_SPLIT = (
    "The owner supplied no split, so the model may have been trained on the test nodes. "
    "Its accuracy may be overstated and its gaps understated."
)


@dataclass(frozen=True, eq=False)
class Classification:
    """One source under one seed. With folds, `dataset` has the first fold's split."""

    spec: Spec
    source: Source
    kind: ModelKind
    dataset: Dataset
    other_folds: list[KnownLabels]
    seed: int

    @classmethod
    def of(cls, source: Source, kind: ModelKind, seed: int) -> "Classification":
        spec = kind.request.spec
        dataset = prepare(source, spec, seed)
        if not spec.folds:
            return cls(spec, source, kind, dataset, [], seed)
        if not isinstance(kind, Baseline):
            raise InputError("folds trains a baseline for each fold, so it cannot test your model.")
        first, *others = folded(dataset, spec.folds, seed)
        return cls(spec, source, kind, replace(dataset, known=first), others, seed)

    @property
    def pools_classes(self) -> bool:
        """Whether pooled opportunity is added. The worst of several classes is rarely decided."""
        known = self.dataset.known
        several = len(known.classes) > 2 and known.favourable is None
        return several and bool(self.source.label) and "criteria" not in self.spec.model_fields_set

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Every criterion under every grouping, in the order of the findings."""
        criteria = list(self.spec.criteria)
        if self.pools_classes:
            criteria.append(Criterion(metric=POOLED_OPPORTUNITY.name))
        if not self.source.label and "criteria" not in self.spec.model_fields_set:
            criteria = [Criterion(metric="statistical_parity"), Criterion(metric="impact_ratio")]
        strata = [strata_of(self.source, c.given).codes if c.given else None for c in criteria]
        return [
            Requirement(grouping, criterion, codes)
            for grouping in self.dataset.groupings
            for criterion, codes in zip(criteria, strata, strict=True)
        ]

    @cached_property
    def clusters(self) -> np.ndarray:
        """Each node's cluster. Nodes in different clusters are taken as independent."""
        links = self.dataset.graph.links
        declared = self.dataset.clusters
        if not self.source.linked:
            return pooled_at_random(
                np.arange(links.size) if declared is None else declared, self.seed
            )
        regions = cluster(links.incoming, self.seed, directed=links.directed)
        return regions if declared is None else joined(regions, declared)

    def system(self, work: Work) -> System:
        """Trains, loads or reads the submitted model."""
        dataset = self.dataset
        submitted = self._submitted(dataset.known, work)
        if self.source.split is None and self.source.linked and submitted.weights is None:
            submitted = replace(submitted, notes=[NO_SPLIT, *submitted.notes])
        graphs = (dataset.graph, dataset.training_graph)
        return System(
            submitted, *graphs, dataset.known.classes, dataset.groupings, submitted.outputs
        )

    def focus(
        self, system: System, held_out: HeldOut, work: Work, also: int | None = None
    ) -> Focus:
        """Every case or, where the model runs in blocks, a sample that holds the node `also`."""
        dataset = self.dataset
        known = dataset.known
        if self._chooses_among_test_nodes:
            chooses = self._chooses & (known.split == TEST)
            labels = np.where(chooses, dataset.labels, known.labels)
            known = replace(known, labels=labels, split=np.where(chooses, VALIDATION, known.split))
        whole = Focus(system, known, held_out)
        return SampledFocus.of(whole, self.spec, work, also) if system.submitted.blocks else whole

    def development(self, focus: Focus, work: Work) -> Development:
        """What remedies may learn from: no outcome of a case that will measure them."""
        bare = None
        if self.source.linked:
            graph = focus.system.training_graph
            bare = without_links(self.spec.model, graph, focus.known, self.seed, work)
        development = self._development(focus, bare, work)
        if (judging := focus.judging()) is focus:
            return development
        return replace(self._development(judging, None, work), sampled=development)

    def _development(self, focus: Focus, bare: np.ndarray | None, work: Work) -> Development:
        known = focus.known if self._chooses_among_test_nodes else self.dataset.known
        everyone = self._cohort(known.split == VALIDATION, focus.system.whole.submitted)
        judges = focus.cohort(everyone)
        requirements = focus.held_out.requirements
        return Development(
            self.spec, focus.known, judges, requirements, focus.system, bare, self.seed, work
        )

    def for_mask(self, development: Development) -> Development:
        """The one place where test labels can reach a fit: under `protocol: paper`."""
        if self.spec.mitigation.protocol != "paper":
            return development.linked
        judges = self._cohort(self.dataset.labels != NONE, development.submitted.submitted)
        return replace(development, judges=judges, in_sample=True)

    def held_out(self, system: System, work: Work) -> HeldOut:
        """The test nodes. With folds, each has the outputs of the model that never saw it."""
        submitted = system.submitted
        outputs = submitted.outputs
        tested = self.dataset.known.split == TEST
        for_remedies = tested & ~self._chooses if self._chooses_among_test_nodes else tested
        for known in self.other_folds:
            theirs = self._submitted(known, work).outputs
            fold = known.split == TEST
            decisions = np.where(fold, theirs.decisions, outputs.decisions)
            outputs = Outputs(decisions, np.where(fold[:, None], theirs.scores, outputs.scores))
            tested = tested | fold
        return HeldOut(
            cases=self._cohort(tested, submitted),
            remedy_cases=self._cohort(for_remedies, submitted),
            requirements=self.requirements,
            outputs=outputs,
            labels=self.dataset.labels,
            seed=self.seed,
            periods=self.dataset.periods,
            repeats=submitted.repeats,
        )

    @property
    def _chooses_among_test_nodes(self) -> bool:
        """Whether this is a log with no split, in which every row is a test node."""
        return not self.source.linked and self.source.split is None and not self.spec.folds

    @cached_property
    def _chooses(self) -> np.ndarray:
        """Half of the clusters. Their numbers are in random order."""
        return self.clusters % 2 == 0

    def _submitted(self, known: KnownLabels, work: Work) -> Submitted:
        submitted = self.kind.submit(self.source, self.dataset.graph, known, self.seed, work)
        return with_rare_cutoff(submitted, known)

    def _cohort(self, members: np.ndarray, submitted: Submitted) -> Cohort:
        """Those of the members that have an output."""
        dataset = self.dataset
        nodes = np.flatnonzero(members & (submitted.outputs.decisions != NONE))
        return Cohort(
            nodes=nodes,
            labels=dataset.labels[nodes],
            clusters=self.clusters[nodes],
            weights=None if dataset.row_weights is None else dataset.row_weights[nodes],
            classes=dataset.known.classes,
            favourable=dataset.known.favourable,
            calibrated=submitted.scale.is_probability,
        )
