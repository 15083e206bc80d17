import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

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


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUDIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.delenv("AUDIT_DEBUG", raising=False)
        torch.set_num_threads(1)
        yield


@pytest.fixture(scope="session")
def public():
    """The folder of public graphs. Once it is named, a file missing from it fails the test."""
    if "AUDIT_DATA" not in os.environ:
        pytest.skip("AUDIT_DATA does not name the folder of public graphs")
    return Path(os.environ["AUDIT_DATA"]).resolve()


@pytest.fixture(scope="session")
def program():
    def find(name):
        if (found := shutil.which(name)) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return find


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A whole audit with every stage on. Copy it before changing it."""
    files = Files(tmp_path_factory.mktemp("finished"), size=1200)
    spec = files.spec(
        groups=[{"by": "degree"}, {"by": "sex", "protected": "female"}],
        criteria=[{"metric": "equal_opportunity"}, {"metric": "impact_ratio"}],
        mitigation={"max_accuracy_loss": 0.05},
        explanations={"counterfactuals": 1, "comparators": 1},
        alternatives={"budget": 200},
    )
    outcome = audit("run", spec)
    assert outcome.exit_code == 0, outcome.output
    return files.out
