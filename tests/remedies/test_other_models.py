"""The alternatives that a regulator asks about: no feature, no links, and challengers."""

import sys

import numpy as np
import pandas as pd
import pytest
import yaml

import auditor
from auditor.audits.verifying import verify
from benchmarks.hidden_logs import OPPORTUNITY, log_of, people

SIZE = 6000
WAGES = """
import torch

class Wages(torch.nn.Module):
    def forward(self, x):
        return 600 + 100 * x[:, :1] - 105 * x[:, 1:]
"""
COMMAND = """
import json, sys
import pandas as pd
for line in sys.stdin:
    request = json.loads(line)
    rows = pd.read_parquet(request["nodes"])
    rows[["id"]].assign(score=rows["given"]).to_parquet(request["out"])
    print("done", flush=True)
"""


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    fair = people(np.random.default_rng(1), SIZE)
    unfair = people(np.random.default_rng(1), SIZE, penalty=1.5)
    parts = random.choice(["train", "validation", "test"], SIZE, p=[0.2, 0.3, 0.5])
    return unfair.assign(fair=fair["score"], part=parts)


def with_challengers(rows, folder, challengers, **data):
    rows[["id", "fair"]].to_csv(folder / "fair.csv", index=False)
    return log_of(rows, OPPORTUNITY, **data).stating(challengers=challengers).write(folder)


FAIR = {"predictions": "fair.csv", "score": "fair", "score_class": "good"}


def test_a_fairer_challenger_is_advised_hashed_and_verified(rows, tmp_path):
    challengers = {"boosted": FAIR, "no_links": {"architecture": "mlp"}}
    spec = with_challengers(rows, tmp_path, challengers, split="part", features=["fair"])
    results = auditor.run(spec, pdf=False)
    options = {each.remedy: each for each in results.options}
    assert options["boosted"].after.value < 0.05 < 0.2 < options["boosted"].before.value
    assert options["no_links"].quality > options["none"].quality
    assert results.recommendation.remedy != "none"
    assert "challengers.boosted.predictions" in [each.key for each in results.provenance.inputs]
    verify(tmp_path / "spec-audit")
    with pytest.raises(auditor.InputError, match="your own model"):
        auditor.apply(tmp_path / "spec-audit", spec, remedy="boosted")


@pytest.mark.parametrize(
    ("challengers", "message"),
    [
        ({"cutoff": FAIR}, "name of a remedy"),
        ({"../x": FAIR}, "is not a name"),
        ({"own": {"command": ["python", "own.py"]}}, "--trust-code"),
        ({"no_links": {"architecture": "mlp"}}, "trained on cases that are tested"),
        ({"boosted": FAIR | {"scor": "fair"}}, "Did you mean 'score'"),
    ],
)
def test_a_challenger_that_cannot_be_compared_is_refused(rows, tmp_path, challengers, message):
    with pytest.raises(auditor.InputError, match=message):
        auditor.run(with_challengers(rows, tmp_path, challengers, features=["fair"]), pdf=False)


def test_a_wage_model_with_no_links_is_advised_to_drop_the_group_and_keeps_its_level(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"id": np.arange(SIZE), "skill": random.normal(size=SIZE).round(3)})
    rows["minority"] = (random.random(SIZE) < 0.2).astype(int)
    rows["wage"] = random.normal(579 + 100 * rows["skill"], 150).round()
    rows.to_csv(tmp_path / "workers.csv", index=False)
    (tmp_path / "wages.py").write_text(WAGES)
    data = {"nodes": "workers.csv", "id": "id", "label": "wage", "favourable": "higher"}
    spec = {
        "data": data | {"features": ["skill", "minority"]},
        "model": {"factory": "wages.py:Wages", "untrained": True, "output": "amount"},
        "groups": [{"by": "minority"}],
        "criteria": [{"metric": "mean_gap", "tolerance": 25}],
    }
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec))
    results = auditor.run(tmp_path / "spec.yaml", pdf=False, trust_code=True)
    advised = results.advised
    assert (advised.remedy, advised.title) == ("without_feature", "Leave out “minority”")
    assert advised.after.value < 15 < 90 < advised.before.value
    assert advised.mean_amount == pytest.approx(results.options[0].mean_amount, abs=3)
    applied = auditor.apply(tmp_path / "spec-audit", tmp_path / "spec.yaml", trust_code=True)
    assert np.ptp(applied["recommended"] - 100 * rows["skill"]) < 0.01


def test_a_command_needs_no_links(rows, tmp_path):
    (tmp_path / "own.py").write_text(COMMAND)
    inputs = log_of(rows.assign(given=rows["score"]), OPPORTUNITY, split="part", features=["given"])
    inputs.spec["model"] = {"command": [sys.executable, "own.py"], "score_class": "good"}
    results = auditor.run(inputs.write(tmp_path), pdf=False, trust_code=True)
    assert results.opinion.decision == "refuse"
    page = (tmp_path / "spec-audit/report.html").read_text()
    assert "own.py" in page and "given in memory" not in page


@pytest.mark.parametrize("linked", [True, False])
def test_a_baseline_that_reads_no_links_is_audited(files, linked):
    data = {} if linked else {"edges": None}
    results = files.run(data, model={"architecture": "mlp", "epochs": 30}, groups=[{"by": "sex"}])
    assert "MLP" in results.model.design and results.findings[0].value is not None
