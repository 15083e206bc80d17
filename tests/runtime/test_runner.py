from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from auditor.fingerprint import fingerprint
from auditor.runtime import cache
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Runner
from tests.support import audit, python

BRIEF = {
    "model": {"epochs": 60},
    "mitigation": {"candidates": 2, "steps": 15, "max_accuracy_loss": 0.2},
    "explanations": {"counterfactuals": 1, "comparators": 1},
}
CALLS = []


def total(values: np.ndarray) -> float:
    CALLS.append(values)
    return float(values.sum())


def calls_for(runner, values):
    CALLS.clear()
    assert runner.run(total, np.array(values)) == sum(values)
    return len(CALLS)


def test_an_entry_is_used_only_for_the_same_inputs_and_code(tmp_path, monkeypatch):
    runner = Runner(Cache(tmp_path))
    assert [calls_for(runner, values) for values in ([1, 2], [1, 2], [1, 3])] == [1, 0, 1]
    monkeypatch.setattr(cache, "_code", lambda: "a later release")
    assert calls_for(runner, [1, 2]) == 1


def test_a_damaged_entry_is_never_used(tmp_path):
    calls_for(runner := Runner(Cache(tmp_path)), [1, 2])
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"3.0", b"4.0"))
    assert calls_for(runner, [1, 2]) == 1


def test_runs_can_share_a_cache_that_is_being_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 300)
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: Runner(Cache(tmp_path)).run(total, np.array([n % 9])), range(300))
        assert list(sums) == [n % 9 for n in range(300)]
    calls_for(Runner(Cache(tmp_path)), [99])
    assert sum(entry.stat().st_size for entry in tmp_path.iterdir()) <= 300


def test_keys_tell_apart_what_differs():
    values = [
        np.zeros(4),
        np.zeros((2, 2)),
        np.zeros(4, int),
        ["ab"],
        ["a", "b"],
        [["a"], "b"],
        1,
        "1",
        None,
    ]
    assert len(set(map(fingerprint, values))) == len(values)


def test_a_new_title_or_tolerance_computes_no_stage_again(files, tmp_path, monkeypatch):
    monkeypatch.setenv("AUDIT_CACHE", str(tmp_path / "cache"))
    entries = []
    for keys in (
        {},
        {"title": "New", "criteria": [{"metric": "equal_opportunity", "tolerance": 0.3}]},
        {"seed": 1},
    ):
        files.results(**BRIEF, **keys)
        entries.append(len(list((tmp_path / "cache/stages").iterdir())))
    assert 0 < entries[0] == entries[1] < entries[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--max-memory", "0.1"], "needs about"), (["--device", "cuda:99"], "no such GPU")],
)
def test_what_the_machine_cannot_run_is_refused_before_training(files, options, message):
    outcome = audit("run", files.spec(), *options)
    assert (outcome.exit_code, message in outcome.stderr) == (2, True)
    assert "Preparing the model" not in outcome.stderr


def test_an_earlier_solve_with_other_threads_does_not_fail_ours():
    script = """
import cvxpy as cp, numpy as np
from auditor.explanations.strata import Cell, relax
x = cp.Variable()
cp.Problem(cp.Minimize(x), [x >= 1]).solve(solver=cp.HIGHS, threads=3)
print(relax(Cell(np.random.default_rng(0).random((2, 50)), 5))[1])
"""
    assert python("-c", script).stdout.strip() == "optimal"
