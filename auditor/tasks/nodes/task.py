"""The node task: its criteria, and its split into Development and HeldOut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.encoder import column_of
from auditor.graph.graph import TEST, VALIDATION, KnownLabels
from auditor.graph.source import Source
from auditor.measures.classification import POOLED_OPPORTUNITY
from auditor.models.kinds.baseline import Baseline, without_links
from auditor.models.model import Outputs
from auditor.models.submitted import LEAST_REPRODUCED, ModelKind, Submitted
from auditor.population.dataset import Dataset, is_all_tested, prepare
from auditor.population.groups import Stratification, strata_of
from auditor.population.pseudonyms import Pseudonyms
from auditor.results.doubts import Reason
from auditor.results.nouns import SCORED_LINK, Nouns
from auditor.results.opinion import DefaultCriteria
from auditor.results.options import Stakes
from auditor.results.scope import RevealingFeature
from auditor.spec.schema import Criterion, Spec
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.clusters import cluster, joined, pooled_at_random
from auditor.statistics.missing import are_assumed, sampled_weights
from auditor.statistics.rows import Rows, Trust
from auditor.statistics.usefulness import is_shown_useful, is_useless, usefulness
from auditor.tasks.classes.defaults import criteria_of, with_rare_cutoff
from auditor.tasks.classes.revealing import leaks
from auditor.tasks.held_out import spreads_over
from auditor.tasks.nodes.classes import Classes
from auditor.tasks.nodes.cohort import Cohort, Target
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.folds import folded
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.signature import of_classifier
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.working_set import SampledWorkingSet, WorkingSet
from auditor.tasks.requirement import Factors, Requirement
from auditor.tasks.signature import InputSignature
from auditor.work import Work

if TYPE_CHECKING:
    from auditor.models.gnn.training import Weights


@dataclass(frozen=True, eq=False)
class NodeTask:
    """One source under one seed. With folds, `dataset` has the first fold's split."""

    spec: Spec
    source: Source
    kind: ModelKind
    dataset: Dataset
    other_folds: list[KnownLabels]
    seed: int

    @classmethod
    def of(cls, source: Source, kind: ModelKind, seed: int) -> Self:
        spec = kind.request.spec
        dataset = prepare(source, spec, seed)
        if not spec.folds:
            return cls(spec, source, kind, dataset, [], seed)
        if not isinstance(kind.plain, Baseline):
            raise InputError("folds trains a baseline for each fold, so it cannot test your model.")
        first, *others = folded(dataset, spec.folds, seed)
        return cls(spec, source, kind, replace(dataset, known=first), others, seed)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Those that are known before the model is run. Its decisions may change the defaults."""
        return self._requirements(self._criteria(None)[0])

    def _criteria(self, seen: Rows | None) -> tuple[list[Criterion], DefaultCriteria | None]:
        assert seen is None or isinstance(seen, ClassRows)
        return criteria_of(self.spec, self.dataset.known, bool(self.source.label), seen)

    def _requirements(self, criteria: list[Criterion]) -> list[Requirement]:
        """Every criterion under every grouping, in the order of the findings."""
        known = self.dataset.known
        groupings = self.dataset.groupings
        given = {tuple(each.given) for each in criteria}
        allowed = {names: self._allowed_for(list(names)) for names in given if names}
        return [
            Requirement(
                grouping,
                each,
                each.measure_among(known.classes, known.favourable),
                strata=allowed[tuple(each.given)][0] if each.given else None,
                factors=allowed[tuple(each.given)][1] if each.given else None,
                groupings=groupings,
            )
            for grouping in groupings
            for each in criteria
        ]

    def _allowed_for(self, given: list[str]) -> tuple[Stratification, Factors | None]:
        strata = strata_of(self.source, given, self.dataset.in_view)
        if hidden := self.dataset.pseudonyms:
            columns = [hidden.groups(list(each)) for each in zip(*strata.values, strict=True)]
            strata = replace(strata, values=[list(each) for each in zip(*columns, strict=True)])
        return strata, None

    @cached_property
    def leaks(self) -> list[RevealingFeature]:
        """The features that give the outcome away."""
        return leaks(self.dataset.graph, self.dataset.labels, self.dataset.known.classes)

    @property
    def is_log(self) -> bool:
        return self.spec.model.outputs_only and not self.source.linked

    @property
    def degree_at(self) -> str | None:
        """The end of a scored link whose links its degree counts."""
        by_degree = [each.through for each in self.spec.groups if "degree" in each.by]
        return [*(by_degree or [[]])[0], "source"][0] if self.spec.data.scored_link else None

    @cached_property
    def clusters(self) -> np.ndarray:
        """Each node's cluster. Nodes in different clusters are taken as independent."""
        source = self.source
        links = source.links
        declared = self.dataset.clusters
        if not self.source.linked:
            return pooled_at_random(
                np.arange(links.size) if declared is None else declared, self.seed
            )
        regions = cluster(links.incoming, self.seed, directed=links.directed)
        found = regions if declared is None else joined(regions, declared)
        return source.padded(found[: source.scored.size], 0) if source.copies else found

    def submit(self, work: Work) -> System:
        """Trains, loads or reads the submitted model."""
        dataset = self.dataset
        submitted = self._submitted(dataset.known, work)
        graphs = (dataset.graph, dataset.training_graph)
        schema = dataset.graph.links.schema
        case = SCORED_LINK if schema.anchors else schema.node_types[schema.scored]
        nouns = Nouns.of(self.spec.about, case=case)
        nouns = nouns.model_copy(update={"degree_at": self.degree_at})
        return System(
            submitted,
            *graphs,
            dataset.known.classes,
            dataset.groupings,
            submitted.outputs,
            nouns=nouns,
        )

    def split(self, system: System, work: Work) -> tuple[Development, HeldOut]:
        """What remedies may learn from, and the test nodes."""
        held_out = self.held_out(system, work)
        working_set = self.working_set(system, held_out, work)
        development = self._for_remedies(working_set, work)
        if self.spec.mitigation.protocol == "paper":  # the one way for test labels to reach a fit
            labelled = self._cohort(self.dataset.labels != NONE, system.model)
            in_sample = replace(development, validation=labelled, in_sample=True)
            development = replace(development, with_test_labels=in_sample)
        return development, replace(held_out, sampled=working_set.held_out)

    @property
    def pseudonyms(self) -> Pseudonyms | None:
        return self.dataset.pseudonyms

    def signature(self, system: System) -> InputSignature:
        return of_classifier(self.kind.plain, self.source, self.dataset, system)

    def code_files(self) -> list[Path]:
        return self.kind.code_files()

    def working_set(
        self, system: System, held_out: HeldOut, work: Work, also: int | None = None
    ) -> WorkingSet:
        """Every case or, where the model runs in blocks, a sample that holds the node `also`."""
        whole = WorkingSet(system, self._known_to_remedies, held_out)
        is_large = system.model.blocks or system.model.on_sample
        return SampledWorkingSet.of(whole, self.spec, work, also) if is_large else whole

    @cached_property
    def _known_to_remedies(self) -> KnownLabels:
        known = self.dataset.known
        if not self._chooses_among_test_nodes:
            return known
        chooses = self._chooses & (known.split == TEST)
        labels = np.where(chooses, self.dataset.labels, known.labels)
        return replace(known, labels=labels, split=np.where(chooses, VALIDATION, known.split))

    def _for_remedies(self, working_set: WorkingSet, work: Work) -> Development:
        """What remedies may learn from: no outcome of a case that will measure them."""
        development = self._development(working_set, self._without_links(working_set, work), work)
        if (judging := working_set.judging()) is working_set:
            return development
        return replace(self._development(judging, None, work), sampled=development)

    def _without_links(self, working_set: WorkingSet, work: Work) -> "Weights | None":
        if not self.source.linked:
            return None
        graph = working_set.system.training_graph
        return without_links(self.spec.model, graph, working_set.known, self.seed, work)

    def _development(
        self, working_set: WorkingSet, unlinked: "Weights | None", work: Work
    ) -> Development:
        submitted = working_set.system.whole.model
        validation = working_set.cohort(self._validation(self._known_to_remedies, submitted))
        requirements = working_set.held_out.requirements
        return Development(
            spec=self.spec,
            known=working_set.known,
            validation=validation,
            requirements=requirements,
            submitted=working_set.system,
            unlinked=unlinked,
            seed=self.seed,
            work=work,
        )

    def held_out(self, system: System, work: Work) -> HeldOut:
        """The test nodes. With folds, each has the outputs of the model that never saw it."""
        submitted = system.model
        outputs = submitted.outputs
        tested = self.dataset.known.split == TEST
        for_remedies = tested & ~self._chooses if self._chooses_among_test_nodes else tested
        for known in self.other_folds:
            theirs = self._submitted(known, work).outputs
            fold = known.split == TEST
            decisions = np.where(fold, theirs.decisions, outputs.decisions)
            outputs = Outputs(decisions, np.where(fold[:, None], theirs.scores, outputs.scores))
            tested = tested | fold
        cases = self._cohort(tested, submitted, self.dataset.unplaced)
        cases = self._believed(cases, submitted, may_be_perfect=bool(self.leaks))
        criteria, defaults = self._criteria(self._seen(submitted, cases))
        is_as_before = "criteria" in self.spec.model_fields_set
        requirements = self.requirements if is_as_before else self._requirements(criteria)
        trust = trust_in(
            self.spec.about.attested,
            self.leaks,
            [each.metric for each in criteria],
            useful=self._is_shown_useful(cases, submitted, outputs),
            unseen=submitted.weights is not None or self.is_log or self.source.split is not None,
            unreproduced=self.is_unreproduced(submitted),
            undeclared_times=self.source.undeclared_times,
        )
        cases = replace(cases, trust=trust)
        pooled = defaults is not None and criteria[-1].metric == POOLED_OPPORTUNITY.name
        return HeldOut(
            cases=cases,
            remedy_cases=cases.setting_aside(~for_remedies[cases.nodes], "chose_remedy"),
            requirements=requirements,
            outputs=outputs,
            labels=self.outcomes,
            seed=self.seed,
            spreads=spreads_over([outputs, *submitted.further_calls], cases, requirements),
            pooled_first=pooled,
            default_criteria=defaults,
            before_overrides=system.before_overrides,
            as_recorded=submitted.as_recorded,
            has_stated_cutoff=system.where_scored.model.rule.cutoff is not None,
        )

    def _seen(self, submitted: Submitted, tested: Cohort) -> Rows | None:
        """What default criteria are chosen by. Remedies aim at them, so it is no test outcome.

        Only where there are no validation cases, and so no remedies, are they the test cases.
        """
        if "criteria" in self.spec.model_fields_set:
            return None
        cases = self._validation(self._known_to_remedies, submitted)
        return (
            (cases if len(cases) else tested).rows(submitted.outputs, self.requirements[0]).kept()
        )

    def _validation(self, known: KnownLabels, submitted: Submitted) -> Cohort:
        cases = self._cohort(known.split == VALIDATION, submitted)
        # Leaks are looked for with every label, so they have no say here.
        return self._believed(cases, submitted, may_be_perfect=True)

    def is_unreproduced(self, submitted: Submitted) -> bool:
        """Whether the audit made a supplied model's input from tables, and cannot check it."""
        from_tables = bool(self.spec.data.nodes) and not self.source.in_memory
        enough = min(LEAST_REPRODUCED, self.source.scored.size)
        return (
            submitted.access == "supplied" and from_tables and (submitted.reproduced or 0) < enough
        )

    def everybody(self, system: System, *, remedied: bool = False) -> Cohort:
        """Every scored node that `data.where` picks, whatever its part of the split."""
        picked = self.dataset.picked
        members = np.ones(self.source.scored.size, dtype=bool) if picked is None else picked
        in_view = self.dataset.in_view
        unsure = None if in_view is None else in_view & ~members
        unplaced: dict[Reason, np.ndarray] = {} if unsure is None else {"blank_where": unsure}
        cases = self._cohort(self.source.padded(members, False), system.model, unplaced)
        cases = self._believed(cases, system.model, may_be_perfect=False, remedied=remedied)
        metrics = [each.criterion.metric for each in self.requirements]
        trust = trust_in(
            self.spec.about.attested, [], metrics, useful=True, unseen=True, unreproduced=False
        )
        return replace(cases, trust=trust)

    @property
    def _chooses_among_test_nodes(self) -> bool:
        """Whether every row is a test node, as in a log with no split."""
        return is_all_tested(self.source, self.spec) and not self.spec.folds

    @cached_property
    def _chooses(self) -> np.ndarray:
        """Half of the clusters. Their numbers are in random order."""
        return self.clusters % 2 == 0

    def _submitted(self, known: KnownLabels, work: Work) -> Submitted:
        submitted = self.kind.submit(self.source, self.dataset.graph, known, self.seed, work)
        return with_rare_cutoff(submitted, known)

    @property
    def outcomes(self) -> np.ndarray:
        """Each node's true outcome, as the target holds it."""
        return self.dataset.labels

    def _target(self, submitted: Submitted) -> Target:
        known = self.dataset.known
        return Classes(known.classes, known.favourable, submitted.scale.is_probability, self.stakes)

    @property
    def stakes(self) -> Stakes | None:
        return Stakes(**self.spec.stakes.model_dump()) if self.spec.stakes else None

    def _cohort(
        self,
        members: np.ndarray,
        submitted: Submitted,
        unplaced: dict[Reason, np.ndarray] | None = None,
    ) -> Cohort:
        """The members that have an output. The rest, and the `unplaced`, are its `others`."""
        dataset = self.dataset
        aside = {why: self.source.padded(rows, False) for why, rows in (unplaced or {}).items()}
        nodes = np.flatnonzero(np.any([members, *aside.values()], axis=0))
        cases = Cohort(
            nodes=nodes,
            labels=self.outcomes[nodes],
            clusters=self.clusters[nodes],
            weights=None if dataset.row_weights is None else dataset.row_weights[nodes],
            copies=None if dataset.graph.copies is None else dataset.graph.copies[nodes],
            target=self._target(submitted),
            periods=dataset.periods.codes[nodes] if dataset.periods else None,
            period_names=dataset.periods.names if dataset.periods else [],
            error_costs=None if dataset.error_costs is None else dataset.error_costs[nodes],
        )
        for why, rows in aside.items():
            cases = cases.setting_aside(rows[cases.nodes], why)
        return cases.setting_aside(submitted.outputs.decisions[cases.nodes] == NONE, "no_output")

    def _believed(
        self, cases: Cohort, submitted: Submitted, *, may_be_perfect: bool, remedied: bool = False
    ) -> Cohort:
        """The cases without the outcomes that only repeat refusals, or weighted for a sample."""
        if submitted.weights is not None or self.kind.request.believes_outcomes:
            return cases
        attested = self.spec.about.attested
        sample = cases.class_rows(submitted.outputs, self.requirements[0])
        assumed = are_assumed(
            sample,
            may_be_perfect=may_be_perfect,
            attested="outcomes" in attested,
            remedied=remedied,
        )
        if assumed is not None:
            return cases.disbelieving(assumed)
        weights = sampled_weights(sample) if "sampled_refusals" in attested else None
        return cases if weights is None else cases.with_sampled_outcomes(weights)

    def _is_shown_useful(self, cases: Cohort, submitted: Submitted, outputs: Outputs) -> bool:
        rows = cases.class_rows(outputs, self.requirements[0])
        useful = usefulness(rows, self.spec.useful_if)
        return is_shown_useful(useful, is_useless(rows, useful))


def trust_in(
    attested: list[str],
    leaks: list[RevealingFeature],
    metrics: list[str],
    *,
    useful: bool,
    unseen: bool,
    unreproduced: bool,
    undeclared_times: Sequence[str] = (),
) -> Trust:
    """Returns what is known of a test as a whole.

    Its cases are `unseen` if the audit trained the model, if the owner gave the split, or if they
    are a log, whose decisions were made before their outcomes.
    """
    features = tuple(column_of(leak.feature) for leak in leaks)
    return Trust(
        tuple(attested),
        may_have_trained=not unseen,
        leaks=features,
        useful=useful,
        unreproduced=unreproduced,
        undeclared_times=tuple(undeclared_times),
        metrics=tuple(metrics),
    )
