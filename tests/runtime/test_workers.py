"""An audit joins a Ray cluster, and never starts one."""

import os
import sys
from unittest import mock

import pytest

from auditor.errors import InputError
from auditor.runtime import workers
from benchmarks import loopback
from tests.support import ROOT, python


@pytest.mark.parametrize("address", ["local", "", " local "])
def test_an_address_that_would_start_a_cluster_is_refused_before_ray_is_called(address):
    ray = mock.Mock()
    with (
        mock.patch.dict(sys.modules, ray=ray),
        pytest.raises(InputError, match="address of a running cluster"),
        workers.connect(address, "cpu"),
    ):
        pass
    assert not ray.mock_calls


def test_the_cluster_for_tests_does_not_start_beside_another_interface(monkeypatch):
    monkeypatch.setattr("socket.if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    ray = mock.Mock()
    with mock.patch.dict(sys.modules, ray=ray), pytest.raises(SystemExit), loopback.ray_cluster():
        pass
    assert not ray.mock_calls


def test_work_on_a_cluster_gives_the_serial_runs_results():
    if not loopback.can_isolate():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no network namespace can be made")
    inner = ("-m", "pytest", "--quiet", "tests/runtime/on_a_cluster.py")
    done = python("-m", "benchmarks.loopback", *inner, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
