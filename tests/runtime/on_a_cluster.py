"""Work shared over one Ray cluster. test_workers.py runs these where only loopback exists."""

import os

import pytest

import auditor
from auditor.runtime import workers
from auditor.runtime.runner import Runner
from benchmarks import long_log, loopback
from tests.runtime.test_runner import BRIEF
from tests.support import MEASURE_ONLY, python, stored
from tests.tasks.large import in_parquet

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def address():
    with loopback.ray_cluster() as found:
        yield found


def test_row_groups_are_read_with_the_serial_runs_results(files, address):
    spec = in_parquet(files, None, sample=200, model={"epochs": 20}, **MEASURE_ONLY)
    serial, shared = (auditor.run(spec, pdf=False, cache=False, ray=ray) for ray in (None, address))
    assert shared.scope.sample and shared == serial


def test_a_long_log_is_tallied_with_the_serial_runs_results(tmp_path, monkeypatch, address):
    monkeypatch.setattr("auditor.readers.long_logs.MANY_ROWS", 1000)
    monkeypatch.setattr(long_log, "ROWS_IN_A_FILE", 1000)
    spec = long_log.write_log(tmp_path, 4000, remedies=False)
    serial, shared = (auditor.run(spec, pdf=False, cache=False, ray=ray) for ray in (None, address))
    assert shared.scope.tallied and shared == serial


def test_ray_gives_the_serial_runs_results(files, address):
    spec = files.spec(seeds=2, **BRIEF)
    serial, shared = (auditor.run(spec, pdf=False, cache=False, ray=ray) for ray in (None, address))
    assert serial.paths and serial.sensitivity.repeats
    assert shared == serial


def test_losing_a_worker_loses_no_result(tmp_path, address):
    def square(marker, number):
        if number == 2 and not marker.exists():
            marker.write_text(str(os.getpid()))
            os._exit(1)
        return number**2

    with workers.connect(address, "cpu") as cluster:
        done = Runner(workers=cluster).map(square, [tmp_path / "died"], range(5), portable=True)
        with workers.connect(address, "cpu") as again:  # the caller's connection is left open
            assert Runner(workers=again).map(square, [tmp_path / "died"], [3], portable=True) == [9]
        assert Runner(workers=cluster).map(square, [tmp_path / "died"], [4], portable=True) == [16]
    assert done == [0, 1, 4, 9, 16]
    assert (tmp_path / "died").read_text() != str(os.getpid())


def test_another_process_joins_the_cluster_by_its_address(files, address):
    done = python("-m", "auditor", "run", files.spec(**MEASURE_ONLY), "--no-pdf", "--ray", address)
    assert done.returncode == 0, done.stderr
    assert stored(files.out)["findings"]
