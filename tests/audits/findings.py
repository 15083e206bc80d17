"""An audit as far as its first finding, and good models to try that on."""

import tempfile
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
from benchmarks.setup import request_of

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
