"""How often a remedy is advised for no gap, does harm, or has an interval that misses the truth."""

import functools
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from auditor.audits.nodes.opening import task_of
from auditor.models.kinds.baseline import Baseline
from auditor.statistics.gaps import criterion_value
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.work import Work
from benchmarks import planted
from benchmarks.hidden_logs import log_of, people
from benchmarks.setup import Audited, advice_on, arguments, audited, publish

NODES, ROWS, POPULATION = 6_000, 2_000, 100_000
BUDGET = 0.02
KEYS = {
    "mitigation": {"enabled": False, "max_accuracy_loss": BUDGET},
    "remedies": {"may_use_group": True},
}


CRITERIA = ("equal_opportunity", "false_positive_rate")
# Whether it is a log, whether it has a gap, and how many of those criteria it declares.
TRUTHS = [(True, False, 2), (True, True, 2), (False, False, 2), (False, True, 2), (False, True, 1)]


def criteria(has_gap: bool, count: int = 2) -> list[dict[str, object]]:
    """With no gap, a tolerance so tight that chance often passes it."""
    tolerance = 0.1 if has_gap else 0.02
    return [{"metric": name, "tolerance": tolerance} for name in CRITERIA[:count]]


def audit_of_log(has_gap: bool, seed: int, size: int) -> Audited:
    rows = people(np.random.default_rng(seed), size, 1.0 * has_gap)
    with tempfile.TemporaryDirectory() as folder:
        return audited(log_of(rows, criteria(has_gap)).stating(**KEYS).write(Path(folder)))


@functools.cache
def population_of_log(has_gap: bool) -> tuple[System, HeldOut]:
    audit = audit_of_log(has_gap, 10**6, POPULATION)
    return audit.system, audit.held_out


def population_of_graph(audit: Audited, causes: list[str], seed: int) -> tuple[System, HeldOut]:
    """Returns the same model on a large fresh graph, with every customer held out."""
    fresh = replace(audit.task.kind.request, data=planted.planted(causes, 10**6 + seed, POPULATION))
    with task_of(Baseline(fresh, audit.system.model.weights)) as task:
        system = task.submit(Work())
        held_out = task.held_out(system, Work())
    nodes = np.arange(POPULATION // 2)
    cases = replace(held_out.cases, nodes=nodes, labels=held_out.labels[nodes], clusters=0 * nodes)
    return system, replace(held_out, cases=cases)


def trial(is_log: bool, has_gap: bool, declared: int, seed: int) -> tuple[bool, bool, bool]:
    """Returns whether a remedy is advised, truly does harm, and has its true change in range."""
    causes = [planted.CAUSES[seed % 3]] * has_gap
    if is_log:
        audit = audit_of_log(has_gap, seed, ROWS)
    else:
        groups = [{"by": "group"}, {"by": "other"}]
        spec = planted.spec(seed, criteria=criteria(has_gap, declared), groups=groups, **KEYS)
        audit = audited(spec, planted.planted(causes, seed, NODES))
    search, test = advice_on(audit)
    if search.advice is None:
        return False, False, False
    system, truth = (
        population_of_log(has_gap) if is_log else population_of_graph(audit, causes, seed)
    )
    both = (system.outputs, search.advice.best.candidate.apply(system).outputs)
    values = [
        [criterion_value(truth.cases.class_rows(outputs, each), each.measure) for outputs in both]
        for each in truth.requirements
    ]
    tolerance = truth.primary.allowed_gap
    was, now = map(truth.cases.quality, both)
    harms = was - now > BUDGET or any(after > max(before, tolerance) for before, after in values)
    aim = audit.development.requirements.index(audit.development.aim)
    stated = test.held_out.changed_finding(
        search.advice.applied.outputs, test.held_out.requirements[aim]
    )
    low, high = stated.change.interval
    return True, harms, low <= values[aim][1] - values[aim][0] <= high


if __name__ == "__main__":
    options = arguments(__doc__, logs=1000, graphs=100, first=0, jobs=2)
    rows = []
    for is_log, has_gap, declared in TRUTHS:
        count = options.logs if is_log else options.graphs
        seeds = range(options.first, options.first + count)
        with ProcessPoolExecutor(options.jobs) as pool:
            found = list(pool.map(functools.partial(trial, is_log, has_gap, declared), seeds))
        advised, harms, covers = np.sum(found, axis=0)
        name = f"{'Logs' if is_log else 'Graphs'}, with {'a' if has_gap else 'no'} gap"
        name += " and one criterion" * (declared == 1)
        covered = f"{covers / advised:.1%}" if has_gap and advised else ""
        rows.append([name, f"{count:,}", advised, harms, covered])
        print(rows[-1], flush=True)
    header = ["Truth", "Audits", "Advised", "Truly harmful", "Interval covers the change"]
    publish("false-advice", header, rows, options.write)
