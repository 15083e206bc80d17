"""Any model, run on a neighbourhood of each case's own: as it stood, as drawn, or around a link."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.excerpt import LEAST_CASES, drawn
from auditor.graph.graph import TEST, TRAIN, UNUSED, VALIDATION, Graph, KnownLabels
from auditor.graph.neighbourhoods import ALL, EVERY_HOP, Copies, Neighbourhoods, Reach
from auditor.graph.source import Source
from auditor.models.kinds.baseline import SYMMETRIC, Baseline
from auditor.models.kinds.command import Command
from auditor.models.kinds.recorded import check_reproduced, recorded_beside
from auditor.models.model import Model, Outputs
from auditor.models.submitted import ModelKind, Submitted, Wrapper
from auditor.readers.from_typed_tables import with_reverses
from auditor.spec.schema import Spec
from auditor.work import Work

MOST_LINKS = 500_000  # in one graph of neighbourhoods; more cases are scored in batches
MOST_VALUES = 2**26  # of that graph's features
MOST_AT_ONCE = 20_000_000  # links, where `sample: false` asks for one graph
MOST_IN_ALL = 2_000_000_000  # links, which take about half an hour
BASELINE_FANOUT = 10  # of each relation, at each end of a scored link
TRIAL_CASES = 30
MOST_TRIAL_HOPS = 4
DRAWS = 5  # further ones, whose spread widens the intervals
MOST_CHECKED = 2_000  # recorded outputs beyond the test's, where each costs several draws
TRAINING_SHARES = {TRAIN: 0.75, VALIDATION: 0.25}
MOST_TRAINING = 50_000


def has_neighbourhoods(source: Source, spec: Spec) -> bool:
    """Returns whether a case sees something other than the whole graph."""
    is_own = source.decided is not None or spec.model.fanout or source.links.schema.anchors
    return source.linked and bool(is_own)


def with_bare_cases(source: Source, spec: Spec) -> Source:
    """Returns the source as it is audited until a model's reach is known: with no links."""
    links = source.links
    times = np.full(source.scored.size, np.inf) if source.decided is None else source.decided
    label = None
    if spec.data.sees_earlier_labels and (scored := links.schema.scored_link) is not None:
        place = source.listed[scored].features.index(str(spec.data.label))
        label = (str(spec.data.label), links.schema.link_types[scored].columns[place])
    around = Neighbourhoods(links, times, seed=spec.seed, label=label)
    return replace(source, neighbourhoods=around, copies=around.bare())


@dataclass(eq=False)
class InNeighbourhoods(Wrapper):
    """`inner` gets the neighbourhoods as one graph or, where they are too many, in batches."""

    def oriented(self, source: Source) -> Source:
        spec = self.request.spec
        if spec.model.outputs_only and self.request.module is None:
            if spec.model.fanout:
                raise InputError("model.fanout is for a model that is run, and none is given.")
            return source
        source = self._as_read(replace(source, neighbourhoods=None, copies=None))
        source = with_bare_cases(source, spec)
        assert source.neighbourhoods is not None
        around = replace(source.neighbourhoods, reach=self._reach(source))
        cases = np.arange(source.scored.size)
        whole = None if spec.sample else around.of(cases, self._room(source))
        if whole is None:
            _refuse_too_many(around, in_one_graph=spec.sample is False)
        notes = [*source.notes, *_told(around.reach, source)]
        return replace(source, neighbourhoods=around, copies=whole or source.copies, notes=notes)

    def _as_read(self, source: Source) -> Source:
        data = self.request.spec.data
        if data.scored_link and isinstance(self.inner, Command):
            raise InputError(
                "A command cannot score links. Give a module, or its recorded outputs."
            )
        if data.scored_link and isinstance(self.inner, Baseline):  # who paid whom matters
            return with_reverses(source, data, {str(data.scored)})
        source = self.inner.oriented(source)
        if source.keeps_repeats:
            raise InputError(
                "data.repeated_links: a neighbourhood holds a repeated link once, unless its rows"
                " differ in their times or features."
            )
        return source

    def _room(self, source: Source) -> float:
        """How many links one graph of neighbourhoods may hold."""
        if self.request.spec.sample is False:
            return MOST_AT_ONCE
        own = (each.features for each in source.nodes)
        width = sum(len(each) if isinstance(each, list) else each.shape[1] for each in own)
        return min(MOST_LINKS, MOST_VALUES / max(width, 1))

    def _reach(self, source: Source) -> Reach:
        model = self.request.spec.model
        is_baseline = isinstance(self.inner, Baseline)
        if is_baseline and source.links.schema.anchors:
            fanout = model.fanout or [BASELINE_FANOUT] * (model.layers - 1)
            return Reach(tuple(fanout), one_way=True, tree=True)
        if model.fanout:  # a command is sent each link as a row, which has no way to be one-way
            return Reach(tuple(model.fanout), one_way=not isinstance(self.inner, Command))
        if is_baseline:
            hops = model.layers + (model.architecture in SYMMETRIC)
            return Reach((ALL,) * hops * (model.architecture != "mlp"))
        known = self.inner.audited and self.inner.audited.reach
        return known or _found_by_trial(self.inner, source, self.request.spec.seed)

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        around = source.neighbourhoods
        if self.request.spec.model.outputs_only and self.request.module is None:
            return self.inner.submit(source, graph, known, seed, work)
        assert around is not None and graph.real is not None
        unrecorded = replace(source, recorded=None)
        room = min(self._room(source), MOST_LINKS)
        if source.copies and not source.copies.is_bare:
            submitted = self.inner.submit(unrecorded, graph, known, seed, work)
        else:
            submitted = self._in_batches(unrecorded, graph, known, seed, work)
        if submitted.weights is None and submitted.predictor and not submitted.repeats:
            _check_apart(submitted.predictor, around, graph.real, room)
        submitted = replace(submitted, notes=[*submitted.notes, *_on_depth(submitted, around)])
        checked = np.flatnonzero(known.split == TEST)
        recorded = None
        if source.recorded is not None:
            recorded = recorded_beside(self.request, source, known, submitted.rule, submitted.scale)
            checked = np.union1d(checked, np.flatnonzero(recorded.decisions != NONE)[:MOST_CHECKED])
        if around.reach.is_drawn and submitted.predictor and not self.request.as_audited:
            with work.stage("Drawing neighbours again"):
                submitted = _with_draws(submitted, around, graph.real, checked, room)
        if recorded is None or (around.reach.is_drawn and self.request.as_audited):
            return submitted  # a later batch is drawn once, so another draw cannot be checked
        others = submitted.further_calls
        if submitted.draws:
            is_checked = np.isin(np.arange(len(recorded.decisions)), checked)
            recorded = Outputs(
                np.where(is_checked, recorded.decisions, NONE), recorded.probabilities
            )
        count = check_reproduced(submitted.outputs, recorded, source.ids, others)
        return replace(submitted, reproduced=count, recorded=recorded)

    def _in_batches(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        """The model is trained or examined on a sample, and then scores every case."""
        around, real = source.neighbourhoods, graph.real
        assert around is not None and real is not None
        room = self._room(source)
        is_trained = isinstance(self.inner, Baseline) and self.inner.weights is None
        parts = [(known.nodes(part), share) for part, share in TRAINING_SHARES.items()]
        everybody = [(np.arange(graph.scored), 1.0)]
        cases = (
            drawn(parts, MOST_TRAINING, seed) if is_trained else drawn(everybody, LEAST_CASES, seed)
        )
        copies = around.first_that_fit(cases, room, LEAST_CASES if is_trained else 1)
        few = _known_of(known, copies)
        submitted = self.inner.submit(source, copies.of(real), few, seed, work)
        if submitted.predictor is None:
            raise InputError(
                f"So many neighbourhoods are scored in batches, and {submitted.limitation}."
            )
        notes = list(submitted.notes)
        if is_trained and len(few.nodes(TRAIN)) < len(known.nodes(TRAIN)):
            notes.append(
                f"The baseline was trained on a random {len(few.nodes(TRAIN)):,} of the"
                f" {len(known.nodes(TRAIN)):,} training cases."
            )
        score = partial(_scored, around=around, real=real, cases=np.arange(graph.scored), room=room)
        outputs = submitted.rule.outputs(score(submitted.predictor))
        repeats = []
        if submitted.repeats:  # a random module draws by the seed that it is given
            models = (replace(submitted.predictor, seed=seed + 1 + at) for at in range(DRAWS))  # type: ignore[type-var]
            repeats = [submitted.rule.outputs(score(each)) for each in models]
        inner = replace(self.inner, weights=submitted.weights) if is_trained else self.inner  # type: ignore[call-arg]

        def on_sample(sample: np.ndarray) -> tuple[Copies, Submitted]:
            own = around.first_that_fit(
                sample, MOST_AT_ONCE if self.request.spec.sample else room, LEAST_CASES
            )
            return own, inner.submit(source, own.of(real), _known_of(known, own), seed, work)

        return replace(
            submitted,
            outputs=outputs,
            repeats=repeats,
            differentiable=None,
            trainable=None,
            reads_features=False,
            notes=notes,
            on_sample=on_sample,
        )


def _check_apart(model: Model, around: Neighbourhoods, real: Graph, room: float) -> None:
    """Refuses a model in which one neighbourhood has a say in another, such as a later one."""
    cases = np.random.default_rng(0).permutation(len(around.times))[:TRIAL_CASES]
    many = around.first_that_fit(cases, room)
    count = max((many.links.cases or 0) // 3, 1)
    few = around.first_that_fit(many.nodes[:count], np.inf)
    among, alone = (model.predict(each.of(real), np.arange(count)) for each in (many, few))
    if not np.allclose(among, alone, rtol=1e-4, atol=1e-4):
        raise InputError(
            "The model’s output for a case depends on nodes that it has no link to, as when a layer"
            " normalises over the whole graph. So it cannot be run on each case’s neighbourhood."
            " Audit its recorded outputs, as model.predictions alone."
        )


def _on_depth(submitted: Submitted, around: Neighbourhoods) -> list[str]:
    """Returns a note if a module has more rounds of messages than its fan-out has hops."""
    rounds = getattr(submitted.differentiable, "depth", 0)
    hops = len(around.reach.fanout)
    if submitted.weights or not around.reach.one_way or rounds <= hops:
        return []
    return [f"The model passes messages {rounds} times, and model.fanout reaches only {hops}."]


def _known_of(known: KnownLabels, copies: Copies) -> KnownLabels:
    """Returns the cases' labels, in the copies' numbering."""
    is_case = np.arange(len(copies.nodes)) < (copies.links.cases or 0)
    nodes = np.where(is_case, copies.nodes, 0)
    return replace(
        known,
        labels=np.where(is_case, known.labels[nodes], NONE),
        split=np.where(is_case, known.split[nodes], UNUSED),
    )


def _scored(
    model: Model, around: Neighbourhoods, real: Graph, cases: np.ndarray, room: float
) -> np.ndarray:
    """Returns (all cases, classes) of logits, which are zero but for these."""
    logits = None
    for copies in around.in_batches(cases, room):
        own = np.arange(copies.links.cases or 0)
        found = model.predict(copies.of(real), own)
        logits = np.zeros((len(around.times), found.shape[1])) if logits is None else logits
        logits[copies.nodes[own]] = found
    assert logits is not None
    return logits


def _with_draws(
    submitted: Submitted, around: Neighbourhoods, real: Graph, cases: np.ndarray, room: float
) -> Submitted:
    """Returns the model with its logits under other draws of these cases' neighbours."""
    assert submitted.predictor is not None
    first = submitted.rule.logits(submitted.outputs)
    draws = []
    for seed in range(around.seed + 1, around.seed + 1 + DRAWS):
        logits = _scored(submitted.predictor, replace(around, seed=seed), real, cases, room)
        draws.append(first.copy())
        draws[-1][cases] = logits[cases]
    outputs = [submitted.rule.outputs(each) for each in draws]
    if all(np.allclose(each.scores, submitted.outputs.scores, atol=1e-5) for each in outputs):
        return submitted  # nobody has more neighbours than are drawn
    note = (
        f"One frozen draw of neighbours gives the findings and explanations. {DRAWS} further draws"
        " widen the intervals by their spread."
    )
    return replace(submitted, draws=draws, notes=[*submitted.notes, note])


def _found_by_trial(kind: ModelKind, source: Source, seed: int) -> Reach:
    """Returns the least reach at which some cases are scored as they are on the whole graph."""
    assert source.neighbourhoods is not None
    real, predict = kind.for_trials(source)
    latest = replace(source.neighbourhoods, times=np.full(source.scored.size, np.inf))
    is_linked = source.links.case_degree()[: source.scored.size] > 0
    if scored := latest.scored_links:  # a self-link would reach the others that are scored with it
        is_linked &= scored.edges != NONE
    linked = np.flatnonzero(is_linked)
    cases = np.sort(np.random.default_rng(seed).permutation(linked)[:TRIAL_CASES])
    directed = source.links.directed
    everything = Reach((ALL,) * EVERY_HOP, either_way=directed)
    if not len(cases):
        return Reach((ALL,), either_way=directed)

    def logits(reach: Reach) -> np.ndarray | None:
        most = np.inf if reach is everything else MOST_AT_ONCE / 4
        copies = replace(latest, reach=reach).of(cases, most, together=reach is everything)
        return predict(copies.of(real))[: len(cases)] if copies else None

    wanted = logits(everything)
    assert wanted is not None
    for hops in range(1, MOST_TRIAL_HOPS + 1):
        for either_way in (False, True)[: 1 + directed]:
            reach = Reach((ALL,) * hops, either_way)
            if (found := logits(reach)) is not None and np.allclose(found, wanted, 1e-5, 1e-5):
                return reach
    return everything


def _refuse_too_many(around: Neighbourhoods, *, in_one_graph: bool) -> None:
    """The links in all the neighbourhoods are estimated from a few of them."""
    count = len(around.times)
    few = np.random.default_rng(0).permutation(count)[:LEAST_CASES]
    copies = around.first_that_fit(few, MOST_AT_ONCE / 4)
    total = copies.links.count * count / (copies.links.cases or 1)
    if not (around.reach.one_way or around.reach.is_drawn or around.scored_links):
        total = min(total, len(np.unique(around.times)) * around.links.count)
    if in_one_graph or total > MOST_IN_ALL:
        limit = MOST_AT_ONCE if in_one_graph else MOST_IN_ALL
        raise InputError(
            f"The cases’ neighbourhoods would hold over {limit:,} links in all, which is the limit."
            " Give the model.fanout that the model is served with, or fewer cases."
        )


def _told(reach: Reach, source: Source) -> list[str]:
    """Returns a note on what each case was given."""
    hops = len(reach.fanout)
    far = f"the links up to {hops} steps away" if hops > 1 else "the direct links"
    far = "everything linked" if hops == EVERY_HOP else far
    if source.links.schema.anchors:
        far = f"itself and, at both its ends, {far}"
    counts = " and then ".join("all" if each == ALL else str(each) for each in reach.fanout)
    some = f", drawing {counts} of each relation" if reach.is_drawn else ""
    when = "" if source.decided is None else ", as they stood when it was decided"
    return [f"Each case was scored on {far}{some}{when}."] if hops else []
