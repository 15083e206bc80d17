"""Moving the point at which scores become decisions: for everybody, or for each group."""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.models.model import DecisionRule
from auditor.population.groups import Grouping
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.mask_loss import fitted_nodes
from auditor.remedies.nodes.offsets import Gap, Rows, fit_offsets
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.results.record import Skipped
from auditor.spec.data import GroupSpec
from auditor.spec.schema import Spec
from auditor.statistics import copies as tallied
from auditor.statistics.frontier import CutoffProblem, can_be_solved
from auditor.statistics.population import STRAY_GROUP
from auditor.tables.column import same_value
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

EVERYBODY = "everybody"
STEPS = 10
STEP = 0.05  # in the log of the rarer decision's share
STRENGTHS = (0.05, 0.25, 1.0)
SHARES = (0.25, 0.4, 0.55, 0.7, 0.85, 1.0)
GAP_SHARES = (0.02, 0.2, 0.45)
MOST_ROWS = 20_000
LOWERING = 1000  # added to the size of a candidate that may lower the better-served group
MOST_OVERRIDES = 0.1  # of the rarer decision
MOST_DESCRIBED = 4


class Cutoffs(Candidate[System]):
    """By group, or for EVERYBODY: a cut-off in the user's units, or an offset for each class.

    Cut-offs are for two classes, and apply to the score of `score_class`. A case whose group is
    not listed keeps its decision.
    """

    score_class: int = 1
    cutoffs: dict[str, float] = {}
    offsets: dict[str, list[float]] = {}

    def apply(self, system: System) -> System:
        scores = system.outputs.probabilities
        if scores is None:
            raise InputError("A cut-off needs scores, and only decisions were recorded.")
        decisions = system.outputs.decisions.copy()
        for name, members in self._members(system):
            rows = members & (decisions != NONE)
            if name in self.cutoffs:
                cutoff = system.model.scale.to_unit(self.cutoffs[name])
                decisions[rows] = DecisionRule(self.score_class, cutoff).decide(scores[rows])
            else:
                decisions[rows] = (scores[rows] * np.exp(self.offsets[name])).argmax(axis=1)
        return system.deciding(decisions)

    def cutoffs_of(self, system: System, usual: np.ndarray) -> np.ndarray:
        cutoffs = usual.copy()
        for name, members in self._members(system):
            cutoffs[members] = self.cutoffs.get(name, np.nan)
        return cutoffs

    def _members(self, system: System) -> Iterator[tuple[str, np.ndarray]]:
        names = list(self.cutoffs or self.offsets)
        if not self.groups:
            yield EVERYBODY, np.arange(system.graph.links.size) < system.graph.scored
            return
        grouping = next(each for each in system.groupings if each.by == self.groups[0].by)
        # With `protected`, the second group is everyone else, whatever they are called.
        present = names if self.groups[0].protected else grouping.names
        saved = {same_value(name): name for name in names}
        if unseen := [name for name in present if same_value(name) not in saved]:
            message = (
                f"The remedy has cut-offs for {', '.join(names[:8])}, and none for"
                f" {', '.join(unseen[:8])}"
            )
            if len(unseen) == len(present):
                raise InputError(f"{message}.")
            warnings.warn(f"{message}, whose decisions are unchanged.", stacklevel=1)
        for code, name in enumerate(present):
            if name not in unseen:
                yield saved[same_value(name)], grouping.codes == code

    def new_title(self, changed: System) -> str | None:
        by_degree = self.groups and self.groups[0].by == ["degree"]
        return f"Set a cut-off by number of {changed.nouns.links}" if by_degree else None

    def describe(self, changed: System) -> str:
        if self.offsets:
            whose = ", by a factor for each group," if self.groups else ""
            moves = [
                (abs(x), x, name, at)
                for name, row in self.offsets.items()
                for at, x in enumerate(row)
            ]
            _, offset, name, label = max(moves)
            return (
                f"Reweight each outcome’s score{whose} before taking the likeliest. The largest"
                f" change multiplies “{changed.classes[label]}” by {np.exp(offset):.2f} for"
                f" {self._who(name, changed)}."
            )
        now = changed.model.scale.to_score(changed.cutoff(self.score_class))
        if not self.groups and np.isclose(self.cutoffs[EVERYBODY], now, rtol=1e-6):
            return f"Keep the cut-off for {self._what(changed)} at {now:.4g}."
        return self.describe_cutoffs(changed, f", now {now:.4g},")

    def describe_cutoffs(self, changed: System, now: str = " on the new score") -> str:
        """Returns the instruction to set them. `now` follows what they are for."""
        moves = [f"{each:g} for {self._who(name, changed)}" for name, each in self.cutoffs.items()]
        listed = " and ".join(moves[:MOST_DESCRIBED])
        if len(moves) > MOST_DESCRIBED:
            listed += f", with {len(moves) - MOST_DESCRIBED} more in remedy/group_cutoffs.json"
        return f"Set the cut-off for {self._what(changed)}{now} to {listed}."

    def _what(self, system: System) -> str:
        outcome = system.classes[self.score_class]
        decided = system.nouns.decision(outcome)
        return f"being {decided}" if decided else f"“{outcome}”"

    def _who(self, name: str, system: System) -> str:
        group = next(iter(self.groups), None)
        return system.nouns.members(group.by, group.threshold, name) if group else name


def _why_not(system: System, development: Development) -> Skipped | None:
    if system.outputs.probabilities is None:
        return Skipped(reason="a cut-off needs a score for every decision")
    if not len(development.validation):
        return Skipped(reason="there are no validation cases to choose by")
    if _has_no_one_cutoff(system):
        return Skipped(
            reason="no one cut-off gives the recorded decisions, and model.cutoff is not set"
        )
    return None


def _has_no_one_cutoff(system: System) -> bool:
    """Whether the cut-off that fits best still misses many, as with two products."""
    alone = system.without_overrides
    if alone is None or system.model.rule.cutoff is not None or len(system.classes) != 2:
        return False
    decided, copies = system.model.outputs.decisions, system.graph.copies
    rarer = tallied.counts(decided, copies, decided != NONE, 2).min()
    return bool(tallied.count(alone.decisions != decided, copies) > MOST_OVERRIDES * rarer)


class OneCutoff(NodeRemedy):
    name = "cutoff"
    title = "Set one cut-off for everybody"
    candidate = Cutoffs

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        if skipped := _why_not(system, development):
            return skipped
        if len(system.classes) > 2:
            return Proposal(_fitted(system, development, None, None))
        scored = system.scored_class(development.known.favourable)
        scores = system.outputs.scores[development.validation.nodes, scored]
        copies = development.validation.copies
        followed = system.by_stated_cutoff
        withheld = (followed or system.outputs).decisions[development.validation.nodes] != scored
        below = float(np.average(withheld, weights=copies))
        rarer = max(min(below, 1 - below), 0.01)
        found: dict[float, Candidate[System]] = {}
        if followed:  # the smallest change is to follow the cut-off that there is
            now = round(float(system.model.scale.to_score(system.cutoff(scored))), 6)
            found[now] = Cutoffs(name=f"{now:g}", score_class=scored, cutoffs={EVERYBODY: now})
        for step in sorted(range(-STEPS, STEPS + 1), key=abs)[1:]:
            share = rarer * np.exp(STEP * step)
            exact = float(tallied.quantiles(scores, share if below < 0.5 else 1 - share, copies))
            cutoff = _rounded(exact, scores, system)
            candidate = Cutoffs(
                name=f"{cutoff:g}", size=abs(step), score_class=scored, cutoffs={EVERYBODY: cutoff}
            )
            found.setdefault(cutoff, candidate)
        return Proposal(list(found.values()))


class GroupCutoffs(NodeRemedy):
    name = "group_cutoffs"
    title = "Set a cut-off for each group"
    candidate = Cutoffs

    def by_default(self, spec: Spec) -> bool:
        return super().by_default(spec) and any(may_read(group, spec) for group in spec.groups)

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        spec = development.spec
        groups = zip(spec.groups, system.groupings, strict=True)
        allowed = [(group, grouping) for group, grouping in groups if may_read(group, spec)]
        if not allowed:
            return Skipped(
                reason="it would read an attribute that is estimated, or"
                " that remedies.may_use_group does not allow"
            )
        if skipped := _why_not(system, development):
            return skipped
        targeted = [each.grouping for each in development.targets]
        candidates = []
        for group, grouping in [each for each in allowed if each[1] in targeted] or allowed[:1]:
            if grouping.threshold is not None:  # new data has another median
                group = group.model_copy(update={"threshold": grouping.threshold, "quantile": None})
            candidates += _fitted(system, development, group, grouping)
            if grouping is development.targets[0].grouping and development.past_tolerance:
                candidates += _solved(system, development, group)
        return Proposal(candidates)


def _solved(system: System, development: Development, group: GroupSpec) -> list[Candidate[System]]:
    """The cheapest cut-offs that all but close the first target's gap, or that nearly halve it."""
    target = development.targets[0]
    cases = development.validation
    sample = cases.class_rows(system.outputs, target)
    if not can_be_solved(sample, target.measure) or (cases.labels == NONE).all():
        return []
    scored = system.scored_class(cases.favourable)
    gaps = [share * development.gap(target) for share in GAP_SHARES]
    solutions, _ = CutoffProblem(sample, scored, cases.stakes).solve(target.measure, gaps)
    scale = system.model.scale
    too_few = _too_few(development, target.grouping)
    candidates: list[Candidate[System]] = []
    for solution in solutions:
        if not np.isfinite(list(solution.cutoffs.values())).all():
            continue
        cutoffs = {}
        for code, name in enumerate(sample.names):
            own = None if too_few[code] else solution.cutoffs.get(code)
            exact = scale.to_score(system.cutoff(scored) if own is None else own)
            cutoffs[name] = float(system.as_recorded(np.floor(exact * 1e4 + 1e-6) / 1e4))
        size = 2 * LOWERING - solution.gap
        candidates.append(
            Cutoffs(name="solved", size=size, groups=[group], score_class=scored, cutoffs=cutoffs)
        )
    return candidates


def _too_few(development: Development, grouping: Grouping) -> np.ndarray:
    """Flags the groups that keep the present cut-off, as their own would be fitted to a handful."""
    cases = development.validation
    codes = grouping.codes[cases.nodes]
    return tallied.counts(codes, cases.copies, codes != NONE, len(grouping.names)) < STRAY_GROUP


def may_read(group: GroupSpec, spec: Spec) -> bool:
    """Nothing ever decides by an attribute that is only estimated."""
    return group.by == ["degree"] or (spec.remedies.may_use_group and not group.is_estimated)


def _rounded(cutoff: float, scores: np.ndarray, system: System) -> float:
    """In the user's units, to a round number that is fine beside the spread of the scores."""
    scale = system.model.scale
    step = max(float(np.std(scale.to_score(scores))) / 20, 1e-9)
    rounded = round(float(scale.to_score(cutoff)), -int(np.floor(np.log10(step))))
    return float(system.as_recorded(rounded))


def _present_offsets(system: System, development: Development) -> np.ndarray:
    classes = len(system.classes)
    scored = system.scored_class(development.known.favourable)
    return DecisionRule(scored, system.cutoff(scored) if classes == 2 else None).offsets(classes)


def _fitted(
    system: System, development: Development, group: GroupSpec | None, grouping: Grouping | None
) -> list[Candidate[System]]:
    """Offsets under each strength, and shares of each, first lifting alone and then freely."""
    rows = _rows(system, development, grouping)
    names = grouping.names if grouping else [EVERYBODY]
    start = _present_offsets(system, development)
    scored = system.scored_class(development.known.favourable)
    scores = system.outputs.scores[development.validation.nodes, scored]
    too_few = _too_few(development, grouping) if grouping else np.zeros(1, dtype=bool)
    found: dict[str, Candidate[System]] = {}
    for lifting, strength in itertools.product((True, False), STRENGTHS):
        fitted = fit_offsets(rows, strength, lifting=lifting)
        for share in SHARES if len(system.classes) == 2 else SHARES[1::2]:
            offsets = start + share * (fitted - fitted.mean(axis=1, keepdims=True))
            offsets[too_few] = start
            candidate = Cutoffs(name="offsets", groups=[group] if group else [], score_class=scored)
            if len(system.classes) == 2:
                exact = expit(offsets[:, 1 - scored] - offsets[:, scored])
                moves: dict[str, object] = {
                    "cutoffs": {
                        name: _rounded(each, scores, system)
                        for name, each in zip(names, exact, strict=True)
                    }
                }
            else:
                moves = {"offsets": dict(zip(names, offsets.round(2).tolist(), strict=True))}
            size = float(np.abs(offsets - start).mean()) + (0 if lifting else LOWERING)
            found.setdefault(str(moves), candidate.model_copy(update=moves | {"size": size}))
    return list(found.values())


def _rows(system: System, development: Development, grouping: Grouping | None) -> Rows:
    """The validation cases or, where there are too few for so many classes, estimated labels.

    The estimates allow for degree but not for an attribute, whose gap they would hide.
    """
    validation = development.validation
    classes = len(system.classes)
    by_degree = all(each.grouping.by == ["degree"] for each in development.targets)
    nodes = fitted_nodes(development.targets[0], development)
    if (
        classes > 2
        and by_degree
        and system.model.predictor
        and len(nodes)
        and validation.weights is None
        and development.sampled is None
    ):
        truth = development.estimated_labels[nodes].astype(float)
        weights = np.ones(len(nodes))
    else:
        nodes = validation.nodes
        truth = _one_hot(validation.labels, classes)
        weights = validation.weight
    kept = np.random.default_rng(development.seed).permutation(len(nodes))[:MOST_ROWS]
    nodes = nodes[kept]
    gaps = []
    for target in development.targets:
        groups = _one_hot(target.grouping.codes[nodes], len(target.grouping.names))
        rates = target.measure.fitted_rates(classes, validation.favourable)
        for kind, run in itertools.groupby(rates, lambda rate: rate.kind):
            gaps.append(Gap(kind, [rate.label for rate in run], groups))
    logs = np.log(np.maximum(system.outputs.scores[nodes], 1e-6))
    logs += _present_offsets(system, development)
    # Sums over a few classes are quicker on arrays that are stored by column.
    logs = np.asfortranarray(logs)
    truth = np.asfortranarray(truth[kept])
    rows = Rows(logs, truth, weights[kept], np.ones((len(nodes), 1)), gaps)
    return (
        replace(rows, members=_one_hot(grouping.codes[nodes], len(grouping.names)))
        if grouping
        else rows
    )


def _one_hot(codes: np.ndarray, count: int) -> np.ndarray:
    return (codes[:, None] == np.arange(count)).astype(float)
