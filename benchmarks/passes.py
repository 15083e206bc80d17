"""How often a hidden breach passes, and how often a good model with a few random blanks does."""

import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

import auditor
from auditor.audits.nodes.opening import task_of
from auditor.commands.run import Options, run
from auditor.models.kinds.registry import kind_of
from auditor.results.findings import Finding
from auditor.spec.loader import load
from auditor.work import Work
from benchmarks import hidden_lists, hidden_logs
from benchmarks.hidden_logs import Inputs, Random
from benchmarks.setup import arguments, publish, request_of

ROWS = 20_000
USERS = 3_000
BLANK_GROUPS = 0.05
BLANK_OUTCOMES = 0.1


def first_finding(inputs: Inputs) -> Finding | None:
    """From the files, as an audit reads them. None if they are refused."""
    with tempfile.TemporaryDirectory() as folder:
        spec = inputs.write(Path(folder))
        request = load(spec)
        try:
            if request.spec.data.recommend:
                return run(request, None, Options()).findings[0]
            with task_of(kind_of(request_of(spec))) as task:
                held_out = task.held_out(task.submit(Work()), Work())
        except auditor.InputError:
            return None
    return held_out.findings({}).submitted[0]


def hidden_row(hide: Callable[[Random, int], Inputs], size: int, runs: int, seed: int) -> list[str]:
    """The control is the share of runs whose estimate alone is inside the tolerance."""
    found = [first_finding(hide(np.random.default_rng([seed, at]), size)) for at in range(runs)]
    verdicts = Counter(each.verdict if each else "refused" for each in found)
    looks_fine = [
        each.value >= each.tolerance if "ratio" in each.metric else each.value <= each.tolerance
        for each in found
        if each and each.value is not None
    ]
    doubts = Counter(each.doubts[0].kind for each in found if each and each.doubts)
    usual = (
        f"`{doubts.most_common(1)[0][0]}`"
        if doubts.total() > runs / 2
        else verdicts.most_common(1)[0][0]
    )
    control = f"{np.mean(looks_fine):.0%}" if looks_fine else ""
    return [str(hide.__doc__), control, f"{verdicts['within'] / runs:.1%}", usual]


def good_log(random: Random, size: int, metric: str, blanks: bool) -> Inputs:
    rows = hidden_logs.people(random, size)
    if blanks:
        rows.loc[random.random(size) < BLANK_GROUPS, "group"] = ""
        rows.loc[random.random(size) < BLANK_OUTCOMES, "outcome"] = ""
    return hidden_logs.log_of(rows, [{"metric": metric}])


def good_lists(random: Random, size: int, metric: str, blanks: bool) -> Inputs:
    groups = hidden_lists.two_groups(random, size)
    unknown, untested = np.random.default_rng(random.spawn(1)[0]).random((2, size))
    groups = np.where(blanks & (unknown < BLANK_GROUPS), "", groups)
    tested = ~(blanks & (untested < BLANK_OUTCOMES))
    return hidden_lists.service(random, groups, 0.6, [{"metric": metric}], tested)


def good_row(metric: str, size: int, runs: int, seed: int) -> list[str]:
    """The same draws, with and without blanks."""
    make = good_lists if metric == "ndcg_ratio" else good_log
    shares = []
    for blanks in (False, True):
        drawn = (
            make(np.random.default_rng([seed, at]), size, metric, blanks) for at in range(runs)
        )
        shares.append(np.mean([first_finding(each).verdict == "within" for each in drawn]))
    figures = [f"{share:.1%}" for share in shares]
    return [f"`{metric}`", f"{size:,}", *figures, f"{shares[1] / shares[0]:.2f}"]


if __name__ == "__main__":
    options = arguments(__doc__, runs=100, seed=0)
    for name, hidden, size in (
        ("hidden-breaches", hidden_logs.HIDDEN, ROWS),
        ("hidden-in-lists", hidden_lists.HIDDEN, USERS),
    ):
        header = [
            "The true breach is hidden by",
            "Estimate inside tolerance",
            "“Within”",
            "Usually",
        ]
        rows = [hidden_row(hide, size, options.runs, options.seed) for hide in hidden]
        publish(name, header, rows, options.write)
    rows = [
        good_row(metric, size, options.runs, options.seed)
        for metric in ("equal_opportunity", "impact_ratio", "ndcg_ratio")
        for size in (2_000, 20_000)
    ]
    header = ["Criterion", "Rows", "“Within”, with no blanks", "With blanks", "Ratio"]
    publish("random-blanks", header, rows, options.write)
