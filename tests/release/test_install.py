"""The package, installed outside the checkout, on top of this environment's libraries."""

import os
import shutil
import subprocess

import pytest
import yaml

from tests.support import MEASURE_ONLY, ROOT, python


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    for name in ("auditor", "templates"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "Test"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    ("source", "kinds"), [("wheel", ["lending", "log"]), ("git", ["payments", "recommender"])]
)
def test_an_installed_copy_writes_a_pdf(repository, tmp_path, source, kinds):
    def succeeds(*arguments):
        done = python(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
        assert done.returncode == 0, done.stderr
        return done.stdout

    site, package = tmp_path / "site", f"git+{repository.as_uri()}"
    alone = ("--no-deps", "--no-build-isolation", "--no-index")
    if source == "wheel":
        succeeds("-m", "pip", "wheel", *alone, repository)
        (package,) = tmp_path.glob("*.whl")
    succeeds("-m", "pip", "install", *alone, "--target", site, package)
    shutil.rmtree(repository)
    assert succeeds("-c", "import auditor.templates as t; print(t.__file__)").startswith(str(site))

    for kind in kinds:
        succeeds(site / "bin/audit", "init", kind, "--example", "--kind", kind)
        spec = tmp_path / kind / "spec.yaml"
        brief = yaml.safe_load(spec.read_text()) | MEASURE_ONLY | {"alternatives": False}
        spec.write_text(yaml.safe_dump(brief))
        succeeds(site / "bin/audit", "run", spec)
        assert (tmp_path / kind / "spec-audit/report.pdf").read_bytes().startswith(b"%PDF")
