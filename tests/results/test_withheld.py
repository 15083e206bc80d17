"""No default document holds a secret, a local path, one person's value or a tiny group's figure."""

import io
import json
import re
import sys

import numpy as np
import pytest
import yaml

import auditor
from auditor.audits.opening import read_results
from auditor.results.aliases import private
from auditor.scaffold.example_lending import example_files
from auditor.scaffold.example_log import log_files
from auditor.scaffold.example_payments import payments_files
from auditor.scaffold.example_pricing import pricing_files
from auditor.scaffold.example_recommender import recommender_files
from benchmarks import hidden_lists
from tests.folder.test_privacy import documents
from tests.support import ROOT, audit, stored, table
from tests.tasks.logs import log, log_spec, quotes

pytestmark = pytest.mark.draws

SECRET = "sk-hunter2-7f3a"
PLACE = "clients/northwind"
ODD = "48213.77"
ODD_PRINTED = r"48,?213\.?7|48,?214\b"
ARGUMENTS = [f"--api-key={SECRET}", f"https://me:{SECRET}@scores.example.org/v1"]
SCORER = """
import json, sys
import pyarrow, pyarrow.parquet as parquet
for line in sys.stdin:
    request = json.loads(line)
    nodes = parquet.read_table(request["nodes"]).to_pydict()
    scores = [0.8 if missed == 0 else 0.3 for missed in nodes["missed_payments"]]
    rows = {"customer_id": nodes["customer_id"], "score": scores}
    parquet.write_table(pyarrow.table(rows), request["out"])
    print("done", flush=True)
"""


def planted(folder, files, column):
    """Writes an example under a telling absolute path, with one odd value in that column."""
    (folder / PLACE).mkdir(parents=True)
    spec = files.pop("spec.yaml")
    found = False
    for name, text in files.items():
        rows = table(io.StringIO(text))
        if name == "users.csv":  # a recommender's users have no number of their own
            rows[column] = "12.5"
        if column in rows and not found:
            rows.loc[len(rows) // 2, column], found = ODD, True
        rows.to_csv(folder / PLACE / name, index=False)
        spec = spec.replace(name, str(folder / PLACE / name))
    assert found
    return yaml.safe_load(spec)


def run(folder, spec, **options):
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
    auditor.run(folder / "spec.yaml", trust_code=True, **options)
    assert audit("verify", folder / "spec-audit").exit_code == 0
    return folder / "spec-audit"


@pytest.mark.parametrize(
    ("files", "column"),
    [
        (lambda: example_files(600), "income"),
        (lambda: payments_files(300), "amount"),
        (lambda: log_files(1500), "bureau_score"),
        (lambda: pricing_files(600), "claims_cost"),
        (lambda: recommender_files(200, 100), "spend"),
    ],
)
def test_an_examples_documents_hold_nothing_that_was_planted(tmp_path, files, column):
    spec = planted(tmp_path, files(), column)
    (tmp_path / PLACE / SECRET).mkdir()
    spec["report"] = {"templates": str(tmp_path / PLACE / SECRET / ".." / "ours")}
    (tmp_path / PLACE / "ours").mkdir()
    out = run(tmp_path, spec, pdf=False)
    kept = (out / "results.json").read_text(encoding="utf-8")
    assert SECRET in kept and PLACE in kept
    assert not re.findall(f"{SECRET}|northwind|{tmp_path.name}|{ODD_PRINTED}", documents(out))


def test_a_commands_arguments_reach_no_document_but_the_audit_can_be_repeated(tmp_path):
    spec = planted(tmp_path, example_files(400), "income")
    (tmp_path / "score.py").write_text(SCORER, encoding="utf-8")
    command = [sys.executable, "score.py", *ARGUMENTS]
    spec["model"] = {"command": command, "score_class": "repaid", "calls": 10, "timeout": 20}
    out = run(tmp_path, spec | {"alternatives": False, "causes": False})
    shown = documents(out) + audit("compare", ROOT / "tests/fixtures/format-2", out).stdout
    assert (out / "report.pdf").exists() and "the owner’s command" in shown
    assert not re.findall(f"{SECRET}|api-key|example.org|northwind|{sys.prefix}", shown)
    assert audit("verify", out, "--rerun", "--trust-code").exit_code == 0


@pytest.mark.parametrize("others", [["female", "male"], ["male"]])
def test_the_pay_of_a_group_of_one_is_shown_only_with_identify(tmp_path, others):
    rows = quotes(900).query("sex in @others").reset_index(drop=True)
    rows.loc[0, ["sex", "price", "cost"]] = ["other", float(ODD), float(ODD)]
    data = {"label": "cost", "favourable": "higher", "period": "month"}
    model = {"output": "amount", "score": "price"}
    for identify in (False, True):
        keys = {"report": {"identify": identify}, "remedies": {"may_use_group": True}}
        auditor.run(log_spec(tmp_path, rows, data, model, **keys), pdf=False)
        shown = documents(tmp_path / "log-audit")
        assert bool(re.search(ODD_PRINTED, shown)) == identify
        assert ("No figure is shown for a group of fewer than five" in shown) != identify


def about(value, group):
    """Every record and entry that is of this group, in some JSON, but those that only name it."""
    if isinstance(value, dict) and value.get("reason") != "too_few":
        named = group in (value.get("group"), value.get("low"), value.get("high"))
        yield from [value] * named + [value[key] for key in value if key == group]
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from about(each, group)


@pytest.mark.parametrize(("size", "others"), [(2000, 2), (2000, 1), (40, 2), (30, 1)])
@pytest.mark.parametrize("metric", ["impact_ratio", "equalized_odds"])
def test_a_tiny_group_keeps_only_its_name_and_its_size(tmp_path, size, others, metric):
    rows = log(size, bias=1).assign(month=np.arange(size) % 2 + 1)
    rows["sex"] = rows["sex"] if others == 2 else "male"
    rows.loc[:3, ["sex", "score"]] = ["other", 0.0123456]
    rows.loc[:3, "outcome"] = ["repaid", "repaid", "repaid", "defaulted"]
    keys = {"criteria": [{"metric": metric}], "remedies": {"may_use_group": True}}
    results = auditor.run(log_spec(tmp_path, rows, {"period": "month"}, **keys), pdf=False)
    out = tmp_path / "log-audit"
    shared = json.loads((out / "results.shared.json").read_bytes())
    assert len(list(about(stored(out)["rates"], "other"))) >= 1
    (profile,) = [each for each in about(shared, "other") if isinstance(each, dict)]
    assert {key for key, value in profile.items() if value} == {"group", "size", "test"}
    assert private(results)[0].opinion == results.opinion and "0.01234" not in documents(out)
    assert audit("verify", out).exit_code == 0


def test_a_tiny_group_of_users_has_no_figures(tmp_path):
    random = np.random.default_rng(0)
    groups = hidden_lists.two_groups(random, 300)
    groups[:2] = "C"
    auditor.run(
        hidden_lists.service(random, groups, 0.6, hidden_lists.QUALITY).write(tmp_path), pdf=False
    )
    shared = json.loads((tmp_path / "spec-audit/results.shared.json").read_bytes())
    assert list(about(stored(tmp_path / "spec-audit"), "C")) and not list(about(shared, "C"))


def test_a_tiny_group_on_a_graph_has_no_case_and_no_histogram(files):
    files.nodes.loc[files.nodes.index[:12], "sex"] = "nonbinary"
    results = files.run(groups=[{"by": "sex"}], model={"epochs": 30}, mitigation={"steps": 10})
    assert 0 < results.group_sizes["sex"]["nonbinary"] < 5
    shared = json.loads((files.out / "results.shared.json").read_bytes())
    shared.pop("scope")
    assert list(about(stored(files.out)["shift"], "nonbinary"))
    assert list(about(shared, "nonbinary")) == []


def test_an_aliased_case_has_only_rounded_scores_and_amounts(finished):
    shared = json.loads((finished / "results.shared.json").read_bytes())
    exact, shown = (each["shift"]["representatives"] for each in (stored(finished), shared))
    assert [each["before"] for each in shown] == [float(f"{e['before']:.3g}") for e in exact]
    old = read_results(ROOT / "tests/fixtures/format-3/pricing/audit/results.json")
    assert old.paths
    for was, now in zip(old.paths, private(old)[0].paths, strict=True):
        assert now.before == float(f"{was.before:.2g}")
        assert now.after - now.before == pytest.approx(was.after - was.before)
