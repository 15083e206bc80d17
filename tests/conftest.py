import gc
import os
import shutil
from pathlib import Path

import pytest
import threadpoolctl
import torch
from filelock import FileLock
from hypothesis import HealthCheck, settings
from scipy import linalg  # noqa: F401 (it has a pool of threads of its own)

from auditor.report.figures import canvas
from tests.support import Files, audit

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=10)
SLOW_STEPS = (
    "auditor.audits.header.AuditHeader.of",
    "auditor.tasks.nodes.task.NodeTask.held_out",
    "auditor.audits.opening._read",
    "auditor.report.documents.pdf._typesetting",
    "subprocess.Popen",
)
DRAW = canvas._svg
BLANK_FIGURE = '<svg xmlns="http://www.w3.org/2000/svg" width="490pt" height="150pt"/>'


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip each test that needs an audit")


@pytest.fixture(scope="session", autouse=True)
def _no_audit_if_quick(pytestconfig):
    """A test is skipped once it runs, opens or typesets an audit, or a program."""

    def skip(*_, **__):
        pytest.skip("it needs an audit or another program")

    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("quick"):
            for step in SLOW_STEPS:
                patch.setattr(step, skip)
        yield


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """A folder that all workers of one run see."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def _one_cache(shared_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUDIT_CACHE", str(shared_folder / "cache"))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.delenv("AUDIT_DEBUG", raising=False)
        # Tests patch limits, which no key holds. So only stages are reused, and no whole audit.
        patch.setattr("auditor.commands.repeats.MOST_BYTES", 0)
        torch.set_num_threads(1)
        threadpoolctl.threadpool_limits(1)  # the other worker has the other core
        gc.freeze()  # or else each collection scans all of torch
        yield


@pytest.fixture(scope="module", autouse=True)
def _figures_only_where_they_are_tested(request):
    """A module whose tests look at figures is marked `draws`."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("draws"):
            patch.setattr(canvas, "_svg", lambda *_: BLANK_FIGURE)
        yield


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that neither worker ends alone."""
    items.sort(key=lambda item: "release" not in item.path.parts)


@pytest.fixture(scope="session")
def public():
    """The folder of public graphs. Once it is named, a file missing from it fails the test."""
    if "AUDIT_DATA" not in os.environ:
        pytest.skip("AUDIT_DATA does not name the folder of public graphs")
    return Path(os.environ["AUDIT_DATA"]).resolve()


@pytest.fixture(scope="session")
def program(pytestconfig):
    if pytestconfig.getoption("quick"):
        pytest.skip("it needs another program")

    def find(name):
        if (found := shutil.which(name)) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return find


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture(scope="session")
def finished(shared_folder):
    """A whole audit with every stage on. Copy it before changing it."""
    files = Files(shared_folder / "finished", size=1200)
    with FileLock(shared_folder / "finished.lock"):
        if files.out.exists():
            return files.out
        files.folder.mkdir(exist_ok=True)
        spec = files.spec(
            groups=[{"by": "degree"}, {"by": "sex", "protected": "female"}],
            criteria=[{"metric": "equal_opportunity"}, {"metric": "impact_ratio"}],
            mitigation={"max_accuracy_loss": 0.05},
            explanations={"counterfactuals": 1, "comparators": 1},
            alternatives={"budget": 200},
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(canvas, "_svg", DRAW)
            outcome = audit("run", spec)
    assert outcome.exit_code == 0, outcome.output
    return files.out
