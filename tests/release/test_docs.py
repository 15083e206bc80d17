"""The docs' commands and examples run, and the spec reference matches the schema."""

import functools
import json
import os
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import yaml
from pydantic import BaseModel

from auditor.spec.schema import Spec
from benchmarks import headline
from benchmarks.setup import as_markdown, written_table
from tests.support import ROOT, audit, python

FIRST = ROOT / "docs/first-audit.md"  # the other pages use what it writes
PAGES = [ROOT / "README.md", FIRST, *sorted(set(FIRST.parent.glob("*.md")) - {FIRST})]
# These need a package index or the public graphs. CI and test_install.py run the first two.
RUN_ELSEWHERE = ("make ", "pip ", "python -m benchmarks.", "source ")
SMALLER = {
    "auditor.scaffold.example_lending.example_files": [4000],
    "auditor.scaffold.example_payments.payments_files": [500],
    "auditor.scaffold.example_fraud.fraud_files": [300, 1000],
    "auditor.scaffold.example_log.log_files": [3000],
    "auditor.scaffold.example_pricing.pricing_files": [1000],
    "auditor.scaffold.example_recommender.recommender_files": [200, 80],
}


def blocks(language):
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    return re.findall(f"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def reference_rows(section=Spec, prefix=""):
    for key, field in section.model_fields.items():
        name = field.alias or key
        inner = getattr(field.annotation, "__args__", [field.annotation])[0]
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            yield from reference_rows(inner, f"{prefix}{name}.")
        else:
            blank = field.is_required() or field.default in (None, [], {})
            default = "" if blank else f"`{json.dumps(field.default)}`"
            default = "required" if field.is_required() else default
            yield f"| `{prefix}{name}` | {default} | {field.description} |"


def test_the_spec_reference_has_exactly_the_schemas_keys():
    lines = (ROOT / "docs/spec.md").read_text(encoding="utf-8").splitlines()
    assert sorted(line for line in lines if line.startswith("| `")) == sorted(reference_rows())


@pytest.mark.parametrize("block", blocks("yaml"), ids=lambda block: block[:20])
def test_a_yaml_example_is_a_valid_spec(block):
    values = {"data": {"dataset": "cora"}} | yaml.safe_load(block)
    assert Spec.model_validate(values).model_fields_set == set(values)


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
        for name, anchor in links:
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def outcome_of(command):
    """The exit code and the errors. Our own programs run in this process, for speed."""
    program, *arguments = shlex.split(command, comments=True)
    if program == "audit" and ">" not in arguments:
        outcome = audit(*arguments)
        return outcome.exit_code, outcome.stderr
    if program == "python":
        with mock.patch.object(sys, "argv", arguments), pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(Path(arguments[0]).parent)
            runpy.run_path(arguments[0], run_name="__main__")
        sys.modules.pop("model", None)
        return 0, ""
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    return done.returncode, done.stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_commands_and_the_python_example_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for sample in ("sample_audits/own_model", "sample_audits/serve"):
        shutil.copytree(ROOT / sample, tmp_path / sample)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, size in SMALLER.items():
        monkeypatch.setattr(name, functools.partial(pkgutil.resolve_name(name), *size))
    lines = [line for block in blocks("sh") for line in block.splitlines()]
    commands = [line for line in dict.fromkeys(lines) if not line.startswith(RUN_ELSEWHERE)]
    assert len(commands) > 10
    for command in commands:
        code, errors = outcome_of(command)
        assert code == (3 if "# exits 3" in command else 0), f"{command}\n{errors}"
    exec("".join(blocks("python")), {})
    assert (tmp_path / "demo/spec-audit/report.pdf").exists()
    assert (tmp_path / "films/spec-audit/report.pdf").exists()
    assert (tmp_path / "served/report.pdf").exists()
    served = json.loads((tmp_path / "served/results.json").read_bytes())
    assert served["recommendation"]["remedy"] != "none"
    assert served["counterfactuals"][0]["explanation"] and served["comparators"][0]["features"]


def test_the_notebook_audits_a_champion_and_a_challenger(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    notebook = json.loads((ROOT / "sample_audits/champion_and_challenger.ipynb").read_bytes())
    names = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    today, *_, challenger = names["both"].options
    assert challenger.remedy == "retrained" and challenger.after.value < today.after.value / 2
    assert challenger.quality < today.quality - 0.01 and challenger.objection


def test_every_benchmark_in_the_docs_starts():
    named = set(re.findall(r"python -m (benchmarks\.\w+)", "".join(blocks("sh"))))
    code = "".join(f"import {name}\n" for name in named)
    assert len(named) >= 9
    assert python("-c", code, cwd=ROOT).returncode == 0


def test_the_readmes_figures_are_those_of_the_benchmarks():
    expected = as_markdown(headline.HEADER, headline.rows())
    assert written_table(ROOT / "README.md", "headline") == expected
