"""The audit again under other seeds, to show how much its findings move."""

import itertools
from dataclasses import dataclass

import numpy as np

from auditor.graph.source import Source
from auditor.models.submitted import ModelKind
from auditor.remedies.choice import Attempt, attempt
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.results.findings import Repeat, Sensitivity
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Runner
from auditor.tasks.nodes.task import NodeTask


@dataclass(frozen=True, eq=False)
class Repeated:
    """One seed's findings, and the links that its mask keeps."""

    record: Repeat
    keep: np.ndarray | None


def _repeat(
    source: Source, kind: ModelKind, cache: Cache | None, device: str, seed: int
) -> Repeated:
    runner = Runner(cache, device=device)
    task = NodeTask.of(source, kind, seed)
    system = task.submit(runner)
    held_out = task.held_out(system, runner)
    primary = held_out.primary
    record = Repeat(
        seed=seed,
        accuracy=held_out.cases.class_rows(held_out.outputs, primary).accuracy,
        submitted=held_out.cases.finding(held_out.outputs, primary),
        mitigated=None,
        mitigated_accuracy=None,
        removed=None,
    )
    if not task.spec.mitigation.enabled or task.spec.mitigation.protocol == "paper":
        return Repeated(record, None)
    development, held_out = task.split(system, runner)
    mask = attempt(EdgeMask(), development.linked)
    if not isinstance(mask, Attempt):
        return Repeated(record, None)
    masked = mask.best.system
    cases = held_out.linked.remedy_cases
    primary = held_out.linked.primary
    after = {
        "mitigated": cases.finding(masked.outputs, primary, "mitigated"),
        "mitigated_accuracy": cases.class_rows(masked.outputs, primary).accuracy,
        "removed": masked.links_removed,
    }
    # Each seed draws its own sample, so masks on samples have no links in common to compare.
    return Repeated(record.model_copy(update=after), None if masked.graph.sampled else masked.keep)


def with_other_seeds(sensitivity: Sensitivity, task: NodeTask, runner: Runner) -> Sensitivity:
    """Adds each seed's primary finding, and how far their masks agree."""
    if not task.spec.seeds:
        return sensitivity
    shared = (task.source, task.kind, runner.cache, runner.device)
    with runner.stage("Repeating with other seeds"):
        repeats = runner.map(
            _repeat, shared, task.spec.repeat_seeds, portable=task.kind.portable, cached=False
        )
    removals = [~r.keep for r in repeats if r.keep is not None and not r.keep.all()]
    overlaps = [overlap(*pair) for pair in itertools.combinations(removals, 2)]
    agreement, by_chance = np.mean(overlaps, axis=0).tolist() if overlaps else (None, None)
    added = {
        "repeats": [repeat.record for repeat in repeats],
        "edge_agreement": agreement,
        "edge_agreement_by_chance": by_chance,
    }
    return sensitivity.model_copy(update=added)


def overlap(left: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """The Jaccard index of two sets of edges, and that of random sets of the same sizes."""
    both = left.mean() * right.mean()
    return (left & right).sum() / (left | right).sum(), both / (left.mean() + right.mean() - both)
