"""A new measure, remedy, model or task is one declaration and one line of registration."""

import re
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest

from auditor.audits.registry import TASKS
from auditor.measures import MEASURES
from auditor.measures.measure import Measure, RateKind
from auditor.models.kinds import registry as models
from auditor.models.submitted import ModelKind, Submitted
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.registry import REMEDIES
from auditor.remedies.nodes.remedy import NodeRemedy
from tests.support import MEASURE_ONLY, ROOT, Files, audit, stored, table
from tests.toy_task import RAFFLE

MISSED = RateKind(
    name="missed",
    clause="Where the model withheld {label}, that was still the outcome",
    counted=lambda truly, given: 1 - given,
    value=lambda truly, given: truly,
    worse="high",
)
OMISSION = Measure(
    "omission", "Wrongful refusals", "whether refusals are mistaken equally often", (MISSED,)
)


class Trust(Candidate):
    links: int

    def apply(self, system):
        thin = system.graph.links.degree <= self.links
        return system.deciding(
            np.where(thin, system.classes.index("repaid"), system.outputs.decisions)
        )

    def describe(self, changed):
        return f"Trust everyone with at most {self.links} links."


class BenefitOfTheDoubt(NodeRemedy):
    name = "doubt"
    title = "Benefit of the doubt"
    candidate = Trust

    def propose(self, system, development):
        return Proposal([Trust(name=str(links), size=links, links=links) for links in (2, 4)])


@dataclass(frozen=True)
class CountsLinks:
    def predict(self, graph, nodes=None):
        logits = np.stack([0 * graph.links.degree, graph.links.degree - 2.5], axis=1)
        return logits if nodes is None else logits[nodes]


class Counting(ModelKind):
    @classmethod
    def of(cls, request):
        return cls(request)

    def submit(self, source, graph, known, seed, work):
        rule = self.rule(known.classes)
        model = CountsLinks()
        return Submitted(
            "supplied", "a rule that counts links", rule, rule.outputs(model.predict(graph)), model
        )


def report(files):
    assert audit("verify", files.out).exit_code == 0
    return (files.out / "report.html").read_text(encoding="utf-8")


def test_a_toy_measure_is_measured_fitted_and_reported(files, monkeypatch):
    monkeypatch.setitem(MEASURES, OMISSION.name, OMISSION)
    results = files.run(
        criteria=[{"metric": "omission"}], mitigation={"candidates": 1}, explanations=False
    )
    refused = table(files.out / "evidence/predictions.csv").query(
        "split == 'test' and submitted != 'repaid'"
    )
    rates = (refused["label"] == "repaid").groupby(refused["group:degree"]).mean()
    assert results.findings[0].value == rates.max() - rates.min()
    assert "Wrongful refusals" in report(files) and "that was still the outcome" in report(files)


def test_a_toy_remedy_is_chosen_reported_and_applied(tmp_path, monkeypatch):
    monkeypatch.setitem(REMEDIES, "doubt", BenefitOfTheDoubt())
    files = Files(tmp_path, 3000)
    keys = {
        "remedies": {
            "try": ["doubt"],
            "max_usefulness_loss": 1,
            "accept": ["false_positive_rate", "impact_ratio", "accuracy"],
        },
        "mitigation": {"enabled": False, "max_accuracy_loss": 1},
    }
    assert files.run(model={"epochs": 60}, **MEASURE_ONLY | keys).recommendation.remedy == "doubt"
    assert "Trust everyone with at most" in report(files) and "Benefit of the doubt" in report(
        files
    )
    assert (
        audit("apply", files.out, tmp_path / "spec.yaml", "--out", tmp_path / "new.csv").exit_code
        == 0
    )
    assert table(tmp_path / "new.csv")["recommended"].equals(
        table(files.out / "evidence/predictions.csv")["recommended"]
    )


def test_a_toy_model_with_only_predict_gets_findings_causes_and_remedies(files, monkeypatch):
    monkeypatch.setattr(models, "KINDS", [Counting, *models.KINDS])
    results = files.run()
    parts = {part.source: part.value for part in results.causes.parts}
    assert parts["degree"] > 0.8 * results.causes.gap > 0.2
    assert "cutoff" in {each.remedy for each in results.options}
    assert "a rule that counts links" in report(files)


@mock.patch.dict(TASKS, {"raffle": RAFFLE, **TASKS}, clear=True)  # the first to claim a spec
def test_a_toy_task_runs_renders_verifies_and_applies(tmp_path):
    rows = [f"t{at},{'ab'[at % 2]},{int(at % 2 or at % 4 == 0)}" for at in range(400)]
    (tmp_path / "tickets.csv").write_text("\n".join(["id,stall,number", *rows]))
    spec = tmp_path / "spec.yaml"
    spec.write_text(
        "about: {purpose: raffle}\ndata: {nodes: tickets.csv, id: id}\ngroups: [{by: stall}]\n"
        "model: {predictions: tickets.csv}\ncriteria: [{metric: statistical_parity}]"
    )
    folder = tmp_path / "spec-audit"
    for command in (
        ("check", spec),
        ("run", spec, "--no-pdf"),
        ("verify", folder, "--rerun"),
        ("render", folder, "--out", tmp_path / "copy", "--no-pdf"),
        ("apply", folder, spec, "--out", tmp_path / "prizes.csv"),
    ):
        outcome = audit(*command)
        assert outcome.exit_code == 0, outcome.stderr
    assert stored(folder)["findings"][0]["value"] == pytest.approx(0.5)
    assert "tickets with stall “a”" in (tmp_path / "copy/report.html").read_text(encoding="utf-8")
    assert set(table(tmp_path / "prizes.csv")["recommended"]) == {"1"}


def test_no_shared_code_asks_which_task_it_serves():
    asks = re.compile(r"""\.task (==|!=|in) ["'(]|isinstance\(\w+, (List)?Results\)|ListResults""")
    own = {"nodes", "lists", "classes", "amounts", "lists.py"}
    shared = [f for f in (ROOT / "auditor").rglob("*.py") if not own & set(f.parts)]
    asking = [f.name for f in shared if asks.search(f.read_text(encoding="utf-8"))]
    assert asking == ["__init__.py"]  # the type that `auditor.run` returns
