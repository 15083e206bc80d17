"""No command removes an input, or writes into one."""

import shutil
import stat
import subprocess

import pytest

import auditor
from auditor.folder.digests import input_digest
from tests.support import FEATURES, MEASURE_ONLY, audit
from tests.tasks.logs import log, log_spec

FACTORY = "from torch_geometric.nn import GCN\nbuild = lambda: GCN(4, 16, 2, 2)\n"


@pytest.mark.parametrize(
    "model",
    [
        {"factory": "m.py:build", "weights": "spec-audit/evidence/model.pt"},
        {"factory": "m.py:build", "weights": "linked.pt"},
        {"command": ["python", "m.py", "--weights=spec-audit/evidence/model.pt"]},
    ],
)
def test_a_run_does_not_replace_the_folder_that_holds_its_input(files, model):
    files.run(model={"epochs": 2}, **MEASURE_ONLY)
    (files.folder / "linked.pt").symlink_to(files.out / "evidence/model.pt")
    before = input_digest(files.out)
    spec = files.spec({"features": FEATURES}, {"m.py": FACTORY}, model=model, **MEASURE_ONLY)
    outcome = audit("run", spec, "--trust-code", "--no-pdf")
    assert outcome.exit_code == 2 and "holds the input" in outcome.stderr
    assert input_digest(files.out) == before


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """Two audits of a folder of Parquet files, and a spec that names that folder."""
    folder = tmp_path_factory.mktemp("logged")
    rows = log(600).assign(month="2026-02")
    (folder / "rows").mkdir()
    (folder / "ours").mkdir()
    rows.to_parquet(folder / "rows/part.parquet")
    model = {"predictions": "rows", "score": "score", "score_class": "repaid"}
    for name, date in (("first", "2026-01-05"), ("second", "2026-02-05")):
        keys = {"about": {"date": date}, "remedies": False}
        auditor.run(log_spec(folder, rows, {"nodes": "rows"}, model, name, **keys), pdf=False)
    log_spec(folder, rows, {"nodes": "rows", "period": "month"}, model, "later")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "run ../first.yaml --out rows/audit",
        "apply ../first-audit ../later.yaml --out rows/decisions.csv",
        "apply ../first-audit ../later.yaml --out later.yaml",
        "monitor ../first-audit ../later.yaml --out rows",
        "render ../first-audit --no-pdf --out rows/copy",
        "render ../first-audit --no-pdf --templates ../ours --out ours",
        "trend ../first-audit ../second-audit --no-pdf --out rows",
        "explain ../first-audit 7 --html rows/case.html",
    ],
)
def test_no_command_writes_into_an_input(logged, command):
    *words, out = (logged / word[3:] if word[:3] == "../" else word for word in command.split())
    before = input_digest(logged)
    outcome = audit(*words, logged / out)
    assert outcome.exit_code == 2 and "input" in outcome.stderr
    assert input_digest(logged) == before


def test_a_private_spec_makes_a_private_audit(tmp_path):
    spec = log_spec(tmp_path, log(600), remedies=False)
    spec.chmod(0o600)
    auditor.run(spec, pdf=False)
    written = [tmp_path / "log-audit", *(tmp_path / "log-audit").rglob("*")]
    assert not any(each.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for each in written)


def test_a_folder_verifies_after_a_checkout_that_converts_line_ends(logged, tmp_path, program):
    git = [program("git"), "-c", "core.autocrlf=true", "-C", tmp_path]
    shutil.copytree(logged / "first-audit", tmp_path / "audit")
    (tmp_path / "control.txt").write_bytes(b"a line\n")
    for words in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=out/"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    assert (tmp_path / "out/control.txt").read_bytes() == b"a line\r\n"
    outcome = audit("verify", tmp_path / "out/audit")
    assert outcome.exit_code == 0 and "not checked" not in outcome.stdout
