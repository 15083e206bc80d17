"""How often a remedy is recommended for no gap, and how often a recommended one does harm."""

from dataclasses import replace

import numpy as np

from auditor.audits.nodes.opening import task_of
from auditor.models.kinds.baseline import Baseline
from auditor.remedies.nodes.registry import REMEDIES
from auditor.remedies.search import search_remedies
from auditor.statistics.gaps import criterion_value
from auditor.work import Work
from benchmarks import planted
from benchmarks.setup import arguments, audited, publish

SIZE = 6_000
POPULATION = 100_000
KEYS = {
    "groups": [{"by": "group"}, {"by": "other"}],
    "mitigation": {"enabled": False, "max_accuracy_loss": 0.02},
    "remedies": {"may_use_group": True, "max_usefulness_loss": 0.02},
}


def criteria(tolerance: float) -> list[dict[str, object]]:
    return [
        {"metric": name, "tolerance": tolerance}
        for name in ("equal_opportunity", "false_positive_rate")
    ]


def trial(causes: list[str], tolerance: float, seed: int) -> tuple[bool, bool]:
    """Whether a remedy is recommended, and whether it does harm on a large fresh graph."""
    spec = planted.spec(seed, criteria=criteria(tolerance), **KEYS)
    audit = audited(spec, planted.planted(causes, seed, SIZE))
    chosen = search_remedies(REMEDIES, audit.development).choice.attempt
    if chosen is None:
        return False, False
    fresh = replace(audit.task.kind.request, data=planted.planted(causes, 10**6 + seed, POPULATION))
    same_model = Baseline(fresh, audit.system.model.weights)
    with task_of(same_model) as task:
        system = task.submit(Work())
        held_out = task.held_out(system, Work())
    customers = np.arange(POPULATION // 2)
    everyone = replace(
        held_out.cases, nodes=customers, labels=held_out.labels[customers], clusters=0 * customers
    )
    remedied = chosen.best.candidate.apply(system)
    for each in held_out.requirements:
        before, after = (
            criterion_value(everyone.class_rows(s.outputs, each), each.measure)
            for s in (system, remedied)
        )
        if after > max(before, tolerance):
            return True, True
    return True, False


if __name__ == "__main__":
    options = arguments(__doc__, audits=100, first=0)
    seeds = range(options.first, options.first + options.audits)
    settings = {
        "No gap, tolerance 0.02": [([], 0.02, seed) for seed in seeds],
        "A gap from each cause in turn, tolerance 0.10": [
            ([planted.CAUSES[seed % 3]], 0.1, seed) for seed in seeds
        ],
    }
    rows = [
        [name, len(each), *np.sum([trial(*one) for one in each], axis=0)]
        for name, each in settings.items()
    ]
    header = [
        "Truth",
        "Audits",
        "A remedy is recommended",
        "It truly worsens a criterion past its tolerance",
    ]
    publish("false-advice", header, rows, options.write)
