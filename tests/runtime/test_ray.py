"""Work shared over one local Ray cluster."""

import os

import pytest

import auditor
from auditor.runtime import workers
from auditor.runtime.runner import Runner
from benchmarks import long_log
from tests.runtime.test_runner import BRIEF
from tests.support import MEASURE_ONLY
from tests.tasks.large import in_parquet

pytestmark = [pytest.mark.xdist_group("ray"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    with workers.connect("local", "cpu"):
        yield


def test_row_groups_are_read_with_the_serial_runs_results(files):
    spec = in_parquet(files, None, sample=200, model={"epochs": 20}, **MEASURE_ONLY)
    serial, shared = (auditor.run(spec, pdf=False, cache=False, ray=ray) for ray in (None, "local"))
    assert shared.scope.sample and shared == serial


def test_a_long_log_is_tallied_with_the_serial_runs_results(tmp_path, monkeypatch):
    monkeypatch.setattr("auditor.readers.long_logs.MANY_ROWS", 1000)
    monkeypatch.setattr(long_log, "ROWS_IN_A_FILE", 1000)
    spec = long_log.write_log(tmp_path, 4000, remedies=False)
    serial, shared = (auditor.run(spec, pdf=False, cache=False, ray=ray) for ray in (None, "local"))
    assert shared.scope.tallied and shared == serial


def test_ray_gives_the_serial_runs_results(files):
    spec = files.spec(seeds=2, **BRIEF)
    serial, shared = (auditor.run(spec, pdf=False, cache=False, ray=ray) for ray in (None, "local"))
    assert serial.paths and serial.sensitivity.repeats
    assert shared == serial


def test_losing_a_worker_loses_no_result(tmp_path):
    def square(marker, number):
        if number == 2 and not marker.exists():
            marker.write_text(str(os.getpid()))
            os._exit(1)
        return number**2

    with workers.connect("local", "cpu") as cluster:
        done = Runner(workers=cluster).map(square, [tmp_path / "died"], range(5), portable=True)
        with workers.connect("local", "cpu") as again:  # the caller's connection is left open
            assert Runner(workers=again).map(square, [tmp_path / "died"], [3], portable=True) == [9]
        assert Runner(workers=cluster).map(square, [tmp_path / "died"], [4], portable=True) == [16]
    assert done == [0, 1, 4, 9, 16]
    assert (tmp_path / "died").read_text() != str(os.getpid())
