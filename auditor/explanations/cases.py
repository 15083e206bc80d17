"""Which individual decisions are explained, and whether the model allows it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from auditor.codes import NONE
from auditor.errors import ModelError
from auditor.explanations.comparators import Comparing
from auditor.explanations.counterfactuals import explain_counterfactual
from auditor.explanations.fragments import Fragment, root_logits
from auditor.explanations.representatives import ExplainedCases
from auditor.graph.graph import Graph
from auditor.models.model import Bound, DecisionRule, Outputs
from auditor.results.explanations import Comparator, Counterfactual


@dataclass(frozen=True)
class Cases:
    counterfactuals: list[Counterfactual]
    comparators: list[Comparator]


def pick_cases(
    population: ExplainedCases, outputs: Outputs, degree: np.ndarray, protected: int
) -> np.ndarray:
    """The protected group's test nodes with an adverse or wrong decision.

    Those both adverse and wrong come first, then linked before isolated, then the most confident.
    """
    nodes = population.test[population.grouping.codes[population.test] == protected]
    decisions = outputs.decisions[nodes]
    labels = population.labels[nodes]
    wrong = (decisions != labels) & (labels != NONE)
    adverse = wrong if population.favourable is None else decisions != population.favourable
    order = np.lexsort((-outputs.scores[nodes, decisions], degree[nodes] == 0, ~wrong, ~adverse))
    return nodes[order][(adverse | wrong)[order]]


def runs_on_subgraphs(model: Bound) -> bool:
    """False for a model that is tied to its graph, such as one with an embedding for each node."""
    links = model.links
    nodes = np.flatnonzero(links.node_type == links.schema.scored)[::-1][:7]
    fragments = [Fragment(int(node), ()) for node in nodes]
    # One fragment has a link, as a model may need some, and another repeats a node.
    extra = [Fragment(int(links.edges[0, 0]), (0,))] if links.count else []
    try:
        alone = root_logits(model, [*fragments, fragments[0], *extra])[: len(nodes)]
        unlinked = model.logits(np.zeros(links.count, dtype=bool))[nodes]
    except ModelError:
        return False
    return np.allclose(softmax(alone, axis=1), softmax(unlinked, axis=1), atol=1e-4)


def explain_cases(
    model: Bound,
    rule: DecisionRule,
    population: ExplainedCases,
    outputs: Outputs,
    for_counterfactuals: list[int],
    for_comparators: list[int],
    graph: Graph | None = None,
) -> Cases:
    """Explains these nodes. With the model's `graph`, comparators show their features."""
    comparing = Comparing(model, population, outputs, graph)
    return Cases(
        [explain_counterfactual(model, rule, population, outputs, n) for n in for_counterfactuals],
        [comparing.explain(node) for node in for_comparators],
    )
