"""Which individual decisions are explained, and whether the model allows it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from auditor.errors import InputError
from auditor.explanations.comparators import explain_comparator, unit_embeddings
from auditor.explanations.counterfactuals import explain_counterfactual
from auditor.explanations.fragments import Fragment, root_logits
from auditor.explanations.representatives import Population
from auditor.models.model import DecisionRule, Differentiable, Outputs
from auditor.results.explanations import Comparator, Counterfactual


@dataclass(frozen=True)
class Cases:
    counterfactuals: list[Counterfactual]
    comparators: list[Comparator]


def pick_cases(
    population: Population, outputs: Outputs, degree: np.ndarray, protected: int
) -> np.ndarray:
    """The protected group's test nodes with an adverse or wrong decision.

    Those both adverse and wrong come first, then linked before isolated, then the most confident.
    """
    nodes = population.test[population.grouping.codes[population.test] == protected]
    decisions = outputs.decisions[nodes]
    wrong = decisions != population.labels[nodes]
    adverse = wrong if population.favourable is None else decisions != population.favourable
    order = np.lexsort((-outputs.scores[nodes, decisions], degree[nodes] == 0, ~wrong, ~adverse))
    return nodes[order][(adverse | wrong)[order]]


def runs_on_subgraphs(model: Differentiable) -> bool:
    """False for a model that is tied to its graph, such as one with an embedding for each node."""
    nodes = np.arange(model.links.size)[::-1][:7]
    try:
        alone = root_logits(model, [Fragment(int(node), ()) for node in nodes])
    except InputError:
        return False
    unlinked = model.logits(np.zeros(model.links.count, dtype=bool))[nodes]
    return np.allclose(softmax(alone, axis=1), softmax(unlinked, axis=1), atol=1e-4)


def explain_cases(
    model: Differentiable,
    rule: DecisionRule,
    population: Population,
    outputs: Outputs,
    for_counterfactuals: list[int],
    for_comparators: list[int],
) -> Cases:
    embeddings = unit_embeddings(model)
    return Cases(
        [explain_counterfactual(model, rule, population, outputs, n) for n in for_counterfactuals],
        [explain_comparator(model, embeddings, population, outputs, n) for n in for_comparators],
    )
