"""The pooled front beside a fixed-weight penalty, adversarial training, and three simple rules."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import binary_cross_entropy_with_logits

from auditor.graph.graph import TRAIN
from auditor.models.gnn.adam import Adam
from auditor.models.gnn.training import Weights
from auditor.models.model import Outputs
from auditor.remedies.choice import attempt
from auditor.remedies.nodes.front import FrontSearch, Members, undominated
from auditor.remedies.nodes.objectives import Problem
from auditor.remedies.nodes.retraining import Retraining, problem_of
from auditor.scaffold.example_lending import example_files
from auditor.statistics.gaps import criterion_value
from benchmarks.setup import Audited, arguments, audited, data_folder, publish

WEIGHTS = (0.25, 0.5, 1.0, 2.0, 4.0)
REFERENCE_LOSS = 0.1  # hypervolume counts accuracy down to ten points under the submitted model's
CONSTRAINTS = {
    "equal_opportunity": "true_positive_rate_parity",
    "statistical_parity": "demographic_parity",
}


def baseline(problem: Problem, budget: int, *, adversarial: bool) -> Members:
    """One run for each weight, with the same warm start, steps and criteria as our search."""
    search = FrontSearch(problem)
    primary = problem.requirements[0]
    train = problem.known.nodes(TRAIN)
    train = train[primary.grouping.codes[train] >= 0]
    if primary.measure.name == "equal_opportunity":
        train = train[problem.known.labels[train] == problem.known.favourable]
    groups = torch.as_tensor(primary.grouping.codes[train], dtype=torch.float32)
    for weight in WEIGHTS:
        search.restart()
        guesser = torch.zeros(3, requires_grad=True)
        optimiser = search.optimiser()
        adversary = Adam([guesser], 0.1)

        def guessing_loss(logits: torch.Tensor, guesser: torch.Tensor = guesser) -> torch.Tensor:
            score = logits[train].softmax(dim=1)[:, 1] - 0.5
            return binary_cross_entropy_with_logits(
                guesser[0] + guesser[1] * score + guesser[2] * score**2, groups
            )

        for step in range(1, budget // len(WEIGHTS) + 1):
            logits = search.learner.logits(training=True)
            if adversarial:
                adversary.minimise(guessing_loss(logits.detach()))
            penalty = (
                -10 * guessing_loss(logits) if adversarial else sum(search.losses.gaps(logits))
            )
            optimiser.minimise(search.losses.entropy(logits) + weight * penalty)
            search.record(step)
    return search.front


def hypervolume(points: list[tuple[float, float]], accuracy: float, gap: float) -> float:
    """The area dominated, from REFERENCE_LOSS below `accuracy` up and from `gap` down."""
    area = 0.0
    for at in undominated(points):
        area += max(points[at][0] - accuracy + REFERENCE_LOSS, 0) * max(gap - points[at][1], 0)
        gap = min(gap, points[at][1])
    return area


def point(audit: Audited, outputs: Outputs) -> tuple[float, float]:
    """Accuracy and the primary gap, on the test nodes."""
    primary = audit.held_out.primary
    sample = audit.held_out.cases.class_rows(outputs, primary)
    return sample.accuracy, criterion_value(sample, primary.measure) or 0.0


def fairlearn(audit: Audited) -> Outputs:
    """Its randomised thresholds for each group, fitted on the validation nodes."""
    validation = audit.development.validation
    primary = audit.held_out.primary
    scores = audit.system.outputs.scores[:, [validation.favourable]]
    groups = primary.grouping.codes
    fitted = ThresholdOptimizer(
        estimator=LogisticRegression(),
        constraints=CONSTRAINTS[primary.measure.name],
        predict_method="predict_proba",
    )
    fitted.fit(
        scores[validation.nodes],
        (validation.labels == validation.favourable).astype(int),
        sensitive_features=groups[validation.nodes],
    )
    favoured = fitted.predict(scores, sensitive_features=groups, random_state=0)
    return Outputs(np.where(favoured, validation.favourable, 1 - validation.favourable), None)


def trial(spec: dict[str, Any]) -> tuple[list[float], list[tuple[float, float]]]:
    """Each search's hypervolume, and the point that each single model or rule reaches."""
    audit = audited(spec)
    system = audit.system
    development = audit.development
    ours = attempt(Retraining(), development)
    problem = problem_of(system, development)
    fronts = [[point(audit, each.system.outputs) for each in ours.trials]]
    for adversarial in (False, True):
        members = baseline(
            problem, development.spec.alternatives.budget, adversarial=adversarial
        ).members
        logits = (Weights(problem.start.design, m.state, 0).predict(problem.graph) for m in members)
        fronts.append([point(audit, system.scoring(each).outputs) for each in logits])
    accuracy, gap = point(audit, system.outputs)
    chosen = ours.best if Retraining().has_findings(ours.best, development) else None
    commonest = np.bincount(development.validation.labels).argmax()
    singles = [
        system.outputs,
        chosen.system.outputs if chosen else system.outputs,
        fairlearn(audit),
        Outputs(np.full_like(system.outputs.decisions, commonest), None),
        system.scoring(development.without_links).outputs,
    ]
    volumes = [hypervolume(front, accuracy, gap) / (REFERENCE_LOSS * gap) for front in fronts]
    return volumes, [point(audit, each) for each in singles]


def specs(folder: Path) -> dict[str, dict[str, Any]]:
    for name, text in example_files().items():
        (folder / name).write_text(text, encoding="utf-8")
    bail = data_folder() / "bail"
    tables = {
        "nodes": bail / "bail.csv",
        "edges": bail / "bail_edges.txt.gz",
        "label": "RECID",
        "favourable": 0,
    }
    budget = {"alternatives": {"max_accuracy_loss": 0.04}}
    parity = budget | {"groups": [{"by": "WHITE"}], "criteria": [{"metric": "statistical_parity"}]}
    shipped = yaml.safe_load((folder / "spec.yaml").read_text(encoding="utf-8"))
    example = {
        "nodes": folder / "customers.csv",
        "edges": folder / "links.csv",
        "id": "customer_id",
    }
    return {
        "Bail, with TIME": {"data": tables, **parity},
        "Bail, without TIME": {"data": tables | {"exclude": ["TIME"]}, **parity},
        "Synthetic example, one criterion": {
            "data": example | {"label": "outcome", "favourable": "repaid", "exclude": ["sex"]},
            **budget,
        },
        "Synthetic example, as shipped": shipped | {"data": shipped["data"] | example},
    }


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    fronts = []
    singles = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, spec in specs(Path(scratch)).items():
            trials = [trial(spec | {"seed": seed}) for seed in options.seeds]
            volumes = np.array([volumes for volumes, _ in trials])
            points = np.mean([points for _, points in trials], axis=0)
            lead = volumes[:, 0] - volumes[:, 2]
            error = lead.std(ddof=1) / len(lead) ** 0.5
            means = (f"{each:.3f}" for each in volumes.mean(axis=0))
            fronts.append([name, *means, f"{lead.mean():+.3f} ± {error:.3f}"])
            singles[name] = [f"{100 * gap:.1f} at {accuracy:.1%}" for accuracy, gap in points]
            print(fronts[-1], singles[name], flush=True)
    header = [
        "Hypervolume",
        "Ours",
        "Penalty",
        "Adversarial",
        "Ours less adversarial, ± one standard error",
    ]
    publish("alternatives", header, fronts, options.write)
    models = [
        "Submitted",
        "Our retrained choice",
        "Fairlearn’s ThresholdOptimizer",
        "A constant answer",
        "A model without links",
    ]
    rows = zip(models, *singles.values(), strict=True)
    publish("single-models", ["Gap in points, at accuracy", *singles], rows, options.write)
