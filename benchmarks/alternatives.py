"""The multi-objective front beside a fixed-weight penalty and adversarial training."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from auditor.stages.retraining import Retrained, problem_of, retrain
from torch.nn.functional import binary_cross_entropy_with_logits

from auditor.graph.example import example_files
from auditor.graph.graph import TRAIN
from auditor.models.adam import Adam
from auditor.models.training import LEARNING_RATE, WEIGHT_DECAY
from auditor.remedies.front import Front, Problem, Search, fairest, trainable, undominated
from auditor.results.record import Skipped
from auditor.statistics.gaps import measure
from benchmarks.setup import arguments, data_folder, publish, submitted_for

WEIGHTS = (0.25, 0.5, 1.0, 2.0, 4.0)
REFERENCE_LOSS = 0.1  # hypervolume counts accuracy down to ten points under the submitted model's


def baseline(problem: Problem, budget: int, *, adversarial: bool) -> Front:
    """One run for each weight, from the same warm start and with the same steps in all."""
    search, train = Search(problem), problem.known.nodes(TRAIN)
    train = train[problem.grouping.codes[train] >= 0]
    if problem.metrics[0] == "equal_opportunity":
        train = train[problem.known.labels[train] == problem.positive]
    groups = torch.as_tensor(problem.grouping.codes[train], dtype=torch.float32)
    search.record(search.parameters(), 0)
    for weight in WEIGHTS:
        parameters, guesser = search.parameters(), torch.zeros(3, requires_grad=True)
        optimiser = Adam(trainable(parameters), LEARNING_RATE, decay=WEIGHT_DECAY, warm_up=5)
        adversary = Adam([guesser], 0.1)

        def guessing_loss(logits: torch.Tensor, guesser: torch.Tensor = guesser) -> torch.Tensor:
            score = logits[train].softmax(dim=1)[:, 1] - 0.5
            return binary_cross_entropy_with_logits(
                guesser[0] + guesser[1] * score + guesser[2] * score**2, groups
            )

        for step in range(1, budget // len(WEIGHTS) + 1):
            logits = search.trainer.logits(parameters, dropout=True)
            entropy, *gaps = search.losses(logits)
            if adversarial:
                adversary.minimise(guessing_loss(logits.detach()))
            penalty = -10 * guessing_loss(logits) if adversarial else torch.stack(gaps).mean()
            optimiser.minimise(entropy + weight * penalty)
            search.record(parameters, step)
    return search.front


def hypervolume(points: list[tuple[float, float]], accuracy: float, gap: float) -> float:
    """The area dominated, from REFERENCE_LOSS below `accuracy` up and from `gap` down."""
    area = 0.0
    for at in undominated(points):
        area += max(points[at][0] - accuracy + REFERENCE_LOSS, 0) * max(gap - points[at][1], 0)
        gap = min(gap, points[at][1])
    return area


def trial(spec: dict[str, Any]) -> list[float]:
    setting, submitted = submitted_for(spec)
    retrained = retrain(setting, submitted, Skipped(reason="not needed"))
    assert isinstance(retrained, Retrained)
    record, problem = retrained.record, problem_of(setting, submitted)
    fronts = [[(point.accuracy, float(point.gap or 0)) for point in record.front]]
    for adversarial in (False, True):
        members = baseline(problem, record.budget, adversarial=adversarial).members
        outputs = (
            submitted.rule.outputs(m.weights.network(problem.graph, "cpu").logits())
            for m in members
        )
        measured = (measure(setting.sample(each), setting.metric) for each in outputs)
        fronts.append([(gaps.accuracy, float(gaps.primary or 0)) for gaps in measured])
    before, after = record.submitted, record.recommended or record.submitted
    assert before.gap and after.gap is not None
    volumes = [
        hypervolume(f, before.accuracy, before.gap) / (REFERENCE_LOSS * before.gap) for f in fronts
    ]
    # The adversarial model is the one that the product's own rule would pick from its front.
    picked = fairest(members, before.validation_accuracy - record.max_accuracy_loss) or members[0]
    accuracy, gap = fronts[2][members.index(picked)]
    dominated = np.mean(
        [accuracy >= x and gap <= y and (accuracy, gap) != (x, y) for x, y in fronts[0]]
    )
    return [
        100 * before.gap,
        100 * after.gap,
        100 * (after.accuracy - before.accuracy),
        *volumes,
        100 * dominated,
    ]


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
    options, rows = arguments(__doc__, seeds=[0, 1, 2, 3, 4]), []
    forms = ("{:.1f}", "{:.1f}", "{:+.1f}", "{:.3f}", "{:.3f}", "{:.3f}", "{:.0f}%")
    with tempfile.TemporaryDirectory() as scratch:
        for name, spec in specs(Path(scratch)).items():
            trials = [trial(spec | {"seed": seed}) for seed in options.seeds]
            rows.append([name, *map(str.format, forms, np.mean(trials, axis=0))])
    header = [
        "Data",
        "Gap before",
        "Gap after",
        "Accuracy change",
        "Hypervolume: ours",
        "Penalty",
        "Adversarial",
    ]
    publish(
        "alternatives", [*header, "Front dominated by the adversarial model"], rows, options.write
    )
