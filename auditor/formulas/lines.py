"""Each kind of candidate that has a formula, as lines to be followed in order."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditor.formulas.naming import LINKS, OwnNames, quoted
from auditor.graph.encoder import Categorical, Numeric
from auditor.remedies.amounts.correction import Corrections
from auditor.remedies.amounts.rescoring import Blended
from auditor.remedies.candidate import Candidate
from auditor.remedies.nodes.chains import Chain
from auditor.remedies.nodes.cutoffs import EVERYBODY, Cutoffs
from auditor.remedies.nodes.own_record import OwnRecord
from auditor.remedies.nodes.rescoring import Rescored
from auditor.remedies.nodes.rescoring_views import FLOOR
from auditor.spec.data import GroupSpec
from auditor.tasks.nodes.system import System

ALONE, TODAY = "score without links", "decision today"
MOST_TERMS = 200
# For two classes, what is said of the neighbours is a log-odds of what stands here for `{}`.
AROUND = {
    "neighbours": ("mean({})", "p"),
    "neighbours_own": ("mean({})", "q"),
    "best_neighbour": ("largest({})", "p"),
    "further": ("mean(mean({}))", "(p + q) / 2"),
}


def steps_of(candidate: Candidate[System]) -> list[Candidate[System]]:
    return [candidate.first, candidate.second] if isinstance(candidate, Chain) else [candidate]


def _number(value: float) -> str:
    return f"{value:.9g}"


def _sum(name: str, constant: float, terms: list[tuple[float, str]]) -> Iterator[str]:
    yield f"{name} = {_number(constant)}"
    for weight, term in terms:
        if weight:
            yield f"    {'-' if weight < 0 else '+'} {_number(abs(weight))} {term}"


def _less(term: str, value: float) -> str:
    return f"({term} {'+' if value < 0 else '-'} {_number(abs(value))})" if value else term


@dataclass(frozen=True, eq=False)
class Formula:
    """A `candidate` on the audited `system`, in the owner's `names`."""

    candidate: Candidate[System]
    system: System
    names: OwnNames

    @property
    def exists(self) -> bool:
        """Whether it is short, and needs nothing of the model but its outputs."""
        is_plain = not self.system.graph.links.schema.typed and self.system.graph.real is None
        for step in steps_of(self.candidate):
            if isinstance(step, Rescored | Blended):
                record = step.record
                is_short = len(record.columns) <= MOST_TERMS and len(self.system.classes) <= 2
                if record.words or not (is_plain and is_short) or self._holds_ids:
                    return False
            elif not isinstance(step, Cutoffs | Corrections):
                return False
        return True

    @property
    def _holds_ids(self) -> bool:
        return self.names.spec.report.pseudonymise and bool(self.system.training_graph.withheld)

    @property
    def record(self) -> OwnRecord | None:
        first = steps_of(self.candidate)[0]
        return first.record if isinstance(first, Rescored | Blended) else None

    @property
    def reads_neighbours(self) -> bool:
        return self.record is not None and bool(self.system.graph.links.count)

    @property
    def reads_alone(self) -> bool:
        return self.reads_neighbours and self.system.model.predictor is not None

    @property
    def scored(self) -> int:
        """Of two classes, the one that the score is of."""
        return int(getattr(steps_of(self.candidate)[0], "score_class", 0))

    @property
    def cutoff_today(self) -> float:
        """Of two classes, in the owner's units."""
        return round(float(self.system.model.scale.to_score(self.system.cutoff(self.scored))), 6)

    @property
    def score_columns(self) -> list[str]:
        """The model's outputs: its amount, its one score, or one for each class."""
        system, model = self.system, self.names.spec.model
        if len(system.classes) > 2:
            return system.classes
        by_class = model.outputs_only and len(system.classes) == 2 and model.score_class is None
        return [system.classes[self.scored] if by_class else model.score or "score"]

    @property
    def encodings(self) -> list[Numeric | Categorical]:
        """How each feature is made from a column. A matrix's are taken as they are."""
        graph = self.system.training_graph
        if graph.encoder:
            return graph.encoder.columns
        return [Numeric(name=e, mean=0, spread=1, flags_missing=False) for e in graph.feature_names]

    def lines(self) -> Iterator[str]:
        score = self.names.term(self.score_columns[0])
        first, *rest = steps_of(self.candidate)
        if isinstance(first, Blended):
            yield from self._blended(first, score)
        elif isinstance(first, Corrections):
            yield from self._corrected(first, score)
        elif isinstance(first, Rescored):
            yield from self._rescored(first, score)
        else:
            yield f"decision = [{TODAY}]"
        for step in (first, *rest):
            if isinstance(step, Cutoffs):
                yield from self._cut(step, "new" if rest else score)

    def _by_group(self, groups: list[GroupSpec], lines: dict[str, str]) -> Iterator[str]:
        if not groups:
            yield lines[EVERYBODY]
            return
        conditions = self.names.groups(groups[0], list(lines))
        if unknown := self.names.unknown(groups[0]):
            yield f"where {unknown}: stop here"
        for condition, line in zip(conditions, lines.values(), strict=True):
            yield f"where {condition}:"
            yield f"    {line}"

    def _decision(self, score: str, cutoff: float) -> str:
        given, other = (quoted(self.system.classes[at]) for at in (self.scored, 1 - self.scored))
        return f"decision = {given} if {score} >= {_number(cutoff)}, else {other}"

    def _cut(self, step: Cutoffs, score: str) -> Iterator[str]:
        in_percent = score == "new" and self.system.model.scale.kind == "percent"
        lines = {
            name: self._decision(score, cutoff / 100 if in_percent else cutoff)
            for name, cutoff in step.cutoffs.items()
        }
        for name, offsets in step.offsets.items():
            terms = zip(self.system.classes, offsets, strict=True)
            products = (f"{self.names.term(each)} * exp({offset:g})" for each, offset in terms)
            lines[name] = f"decision = the class with the largest of {', '.join(products)}"
        yield from self._by_group(step.groups, lines)

    def _corrected(self, step: Corrections, score: str) -> Iterator[str]:
        lines = {}
        for name, move in step.every_move.items():
            moved = _less(f"{_number(move.times)} * {score}", -move.plus)
            floor = f"max({moved}, min({score}, {_number(move.least or 0)}))"
            lines[name] = f"amount = {moved if move.least is None else floor}"
        yield f"amount = {score}"
        yield from self._by_group(step.groups, lines)

    def _own(self, record: OwnRecord, outputs: np.ndarray) -> Iterator[str]:
        """`outputs` weighs each of the regression's outputs."""
        terms = list(itertools.chain.from_iterable(map(self._terms, self.encodings)))
        weights = record.scale * (record.weights.astype(float) @ outputs)
        own = [
            (weight / terms[at][0], terms[at][1])
            for at, weight in zip(record.columns, weights, strict=True)
        ]
        yield from _sum("own", float(record.bias.astype(float) @ outputs), own)

    def _terms(self, encoding: Numeric | Categorical) -> list[tuple[float, str]]:
        """For each of a column's features: what its weight is divided by, and what follows that."""
        if isinstance(encoding, Categorical):
            return [(1, f"if {self.names.has(encoding.name, each)}") for each in encoding.values]
        term = self.names.term(encoding.name)
        number = [(encoding.spread, f"* {_less(term, encoding.mean)}")] * bool(encoding.spread)
        return number + [(1, f"if {term} is blank")] * encoding.flags_missing

    def _blend(self, constant: float, weights: dict[str, tuple[float, float]]) -> Iterator[str]:
        """Each view has a weight, and a further one for being thinly linked."""
        if not self.reads_neighbours:
            yield from _sum("blend", constant, [(a + b, f"* {e}") for e, (a, b) in weights.items()])
            return
        yield f"thin = 1 / sqrt(1 + [{LINKS}])"
        terms = [[(a, f"* {e}"), (b, f"* {e} * thin")] for e, (a, b) in weights.items()]
        yield from _sum("blend", constant, list(itertools.chain.from_iterable(terms)))

    def _rescored(self, step: Rescored, score: str) -> Iterator[str]:
        scale = self.system.model.scale
        signs = np.where(np.arange(2) == self.scored, 1.0, -1.0)
        points = f"0.5 + arctan({_less(score, scale.centre)} / {_number(scale.width)}) / pi"
        yield "p = " + {"percent": f"{score} / 100", "points": points}.get(scale.kind, score)
        yield "model = ln(max(p, 1e-12)) - ln(max(1 - p, 1e-12))"
        yield from self._own(step.record, signs)
        if "alone" in step.levels:
            yield f"alone = ln([{ALONE}]) - ln(1 - [{ALONE}])"
        if self.reads_neighbours:
            yield "q = 1 / (1 + exp(-own))"
            for name, (around, of) in AROUND.items():
                sides = (f"ln({FLOOR} + {around.format(each)})" for each in (of, f"1 - {of}"))
                yield f"{name} = {' - '.join(sides)}"
        weights = {name: (level, step.slopes[name]) for name, level in step.levels.items()}
        yield from self._blend(float(signs @ step.bias), weights)
        yield "new = 1 / (1 + exp(-blend))"
        yield self._decision("new", step.cutoff or 0.5)
        if step.most_links is not None:
            yield f"where [{LINKS}] > {step.most_links:g}: new = p, and decision = [{TODAY}]"

    def _blended(self, step: Blended, score: str) -> Iterator[str]:
        centre, width = self.system.model.scale.centre, _number(self.system.model.scale.width)
        yield f"model = {_less(score, centre)} / {width}"
        yield from self._own(step.record, np.ones(1))
        if "alone" in step.weights:
            yield f"alone = {_less(f'[{ALONE}]', centre)} / {width}"
        if self.reads_neighbours:
            yield from ("neighbours = mean(model)", "neighbours_own = mean(own)")
        yield "constant = 1"
        plain = {name: each for name, each in step.weights.items() if "," not in name}
        yield from self._blend(
            0, {name: (each, step.weights.get(f"{name}, thin", 0)) for name, each in plain.items()}
        )
        aim = f"{_number(step.times)} * {_less(f'{width} * blend', -centre)}"
        yield f"aim = {_less(aim, -step.plus)}"
        moved = f"{score} + {step.share:g} * (aim - {score})"
        yield f"amount = {moved if step.least is None else f'max({moved}, {_number(step.least)})'}"
