"""Ten synthetic rows, with the answers that the candidate itself gives for them."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit

from auditor.formulas.lines import ALONE, TODAY, Formula
from auditor.formulas.naming import LINKS
from auditor.graph.encoder import Categorical, column_of
from auditor.graph.graph import Graph, Links
from auditor.models.model import AmountRule, DecisionRule, Outputs
from auditor.models.submitted import Submitted
from auditor.population.groups import group_nodes
from auditor.remedies.nodes.cutoffs import Cutoffs
from auditor.tables.table import table_from
from auditor.tasks.nodes.system import System
from auditor.tasks.signature import InputSignature

ROWS = 10
LINKED_TO = "linked to"
# Each row is linked to those after it here. The last has no link, and the others one to seven.
PAIRS = np.array([(a, b) for a in range(ROWS) for b in range(a + 1, ROWS - 1) if a + b < 8 + a % 2])


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.vectorize(lambda value: float(f"{value:.3g}"))(values)


@dataclass(frozen=True, eq=False)
class _WithoutLinks:
    """A model whose only answer is that for a graph with no links."""

    logits: np.ndarray

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        return self.logits


@dataclass(frozen=True, eq=False)
class Examples:
    """Values are drawn from the audited ranges and categories, and are nobody's own."""

    formula: Formula
    signature: InputSignature

    def table(self) -> pd.DataFrame:
        """Returns the rows under the owner's names, each with its answers."""
        formula, names = self.formula, self.formula.names
        system = self._system()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a group that the remedy leaves as it is
            changed = formula.candidate.apply(system).outputs
        shown = {names.column(names.spec.data.id or "row"): np.arange(ROWS) + 1}
        for name, cells in self._inputs.items():
            own = [names.values(name, e)[0] if isinstance(e, str) else e for e in cells]
            shown[names.column(name)] = np.array(own, dtype=object)
        if len(system.classes) == 1:
            return pd.DataFrame(shown | {"amount": changed.scores[:, 0].round(4)})
        classes = np.array(system.classes)
        shown[TODAY] = classes[system.outputs.decisions]
        if formula.record:
            shown["new"] = changed.scores[:, formula.scored].round(4)
        return pd.DataFrame(shown | {"decision": classes[changed.decisions]})

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @cached_property
    def _links(self) -> Links:
        return Links(ROWS, PAIRS[: len(PAIRS) * self.formula.reads_neighbours].T)

    @cached_property
    def _inputs(self) -> dict[str, np.ndarray]:
        """Each column that the formula reads, under the spec's name for it."""
        formula = self.formula
        columns = dict(zip(formula.score_columns, self._scores().T, strict=True))
        if formula.reads_alone:
            columns[ALONE] = self._scores()[:, 0]
        if formula.reads_neighbours:
            senders = (self._links.senders(row)[0] + 1 for row in range(ROWS))
            columns[LINKED_TO] = np.array([" ".join(map(str, each)) for each in senders], object)
            columns[LINKS] = self._links.degree
        for group in formula.candidate.groups:
            for name in group.by:
                if name == "degree":
                    most = 2 * max([group.threshold or 0, *group.bands_of(name)]) + 2
                    columns.setdefault(LINKS, self._random.integers(int(most), size=ROWS))
                else:
                    columns[name] = self._attribute(name)
        return columns | self._features()

    def _scores(self) -> np.ndarray:
        """(rows, score columns), in the owner's units. Of two classes, near the cut-off."""
        system = self.formula.system
        scale = system.model.scale
        if len(system.classes) > 2:
            return self._random.dirichlet([3] * len(system.classes), ROWS).round(3)
        spread = self._random.permutation(np.linspace(-1.5, 1.5, ROWS))[:, None]
        if len(system.classes) == 1:
            return _rounded(scale.centre + scale.width * spread / 2)
        centre = logit(system.cutoff(self.formula.scored))
        scores = _rounded(scale.to_score(expit(centre + spread * np.abs(spread))))
        if isinstance(candidate := self.formula.candidate, Cutoffs):  # where it changes decisions
            edges = sorted({*candidate.cutoffs.values(), self.formula.cutoff_today})
            scores[: ROWS - 2, 0] = np.resize(np.repeat(edges, 2), ROWS - 2)
        return scores

    def _attribute(self, name: str) -> np.ndarray:
        """The last row's is blank."""
        audited = next((each for each in self.signature.group_columns if each.name == name), None)
        if audited is None or audited.categories is not None:
            values = np.resize(np.array(audited.categories if audited else [None], object), ROWS)
        else:
            values = _rounded(self._random.uniform(audited.low, audited.high, ROWS)).astype(object)
        return np.append(values[:-1], np.array([None]))

    def _features(self) -> dict[str, np.ndarray]:
        """The first few columns each have one blank."""
        formula = self.formula
        names = formula.system.training_graph.feature_names
        read = {column_of(names[at]) for at in (formula.record.columns if formula.record else ())}
        ranges = {each.name: each for each in self.signature.columns}
        columns = {}
        for each in (each for each in formula.encodings if each.name in read):
            if isinstance(each, Categorical):
                values = self._random.choice(each.values, ROWS)
            else:
                values = self._random.normal(each.mean, each.spread, ROWS)
                if audited := ranges.get(each.name):
                    values = values.clip(audited.low, audited.high)
                values = _rounded(values)
            columns[each.name] = np.array(values.tolist(), dtype=object)
        for row, values in zip(range(ROWS // 2, ROWS), columns.values(), strict=False):
            values[row] = None
        return columns

    def _outputs(self, columns: list[str]) -> Outputs:
        audited, scored = self.formula.system, self.formula.scored
        scores = np.stack([self._inputs[name] for name in columns], axis=1)
        if len(audited.classes) == 1:
            return AmountRule().outputs(scores)
        if len(audited.classes) > 2:
            return Outputs(scores.argmax(axis=1), scores)
        chance = audited.model.scale.to_unit(scores)
        both = np.hstack([1 - chance, chance][:: 1 if scored else -1])
        return Outputs(
            DecisionRule(scored, audited.model.scale.to_unit(self.formula.cutoff_today)).decide(
                both
            ),
            both,
        )

    def _system(self) -> System:
        formula, audited = self.formula, self.formula.system
        table = table_from(pd.DataFrame(self._inputs).infer_objects(), "the examples", None)
        parts = [
            sparse.csr_array(each.encode(table.column(each.name, ""))[0])
            if each.name in table.names
            else sparse.csr_array((ROWS, len(each.feature_names)))
            for each in (formula.encodings if formula.record else ())
        ]
        features = sparse.hstack(parts).toarray() if parts else np.empty((ROWS, 0))
        graph = Graph(np.arange(ROWS), self._links, features, [])
        rule = AmountRule() if len(audited.classes) == 1 else DecisionRule()
        alone = _WithoutLinks(rule.logits(self._outputs([ALONE]))) if formula.reads_alone else None
        outputs = self._outputs(formula.score_columns)
        model = Submitted("recorded", "", rule, outputs, alone, scale=audited.model.scale)
        degree = self._inputs.get(LINKS, np.empty(0))
        groups = [group_nodes(e, degree, table, as_audited=True) for e in formula.candidate.groups]
        return System(model, graph, graph, audited.classes, groups, outputs)
