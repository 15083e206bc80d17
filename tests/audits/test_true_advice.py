"""What is said of causes, options and clauses is what was found."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from scipy.special import softmax
from torch_geometric import utils
from torch_geometric.data import Data
from torch_geometric.nn import SimpleConv

import auditor
from auditor.audits.nodes.side_effects import side_effects
from auditor.audits.opening import read_results
from auditor.commands.run import Options, run
from auditor.remedies.nodes.cutoffs import EVERYBODY, Cutoffs
from auditor.remedies.nodes.judge import ClassJudge
from auditor.report.nodes.sections.causes import Why
from auditor.report.nodes.sections.model import ModelSection
from auditor.report.nodes.sections.sensitivity import Robustness
from auditor.scaffold.example_payments import payments_files
from auditor.spec.loader import load
from benchmarks import planted
from benchmarks.hidden_logs import approving, log_of, people
from benchmarks.setup import audited
from tests.audits import running
from tests.support import MEASURE_ONLY, audit
from tests.tasks.logs import log, log_spec, quotes

QUIET = {"mitigation": False, "explanations": False, "remedies": False}


def on_planted(planting, tmp_path, model=None, **keys):
    data = planted.planted(planting, 0, 3000)
    spec = planted.spec(0, **QUIET | keys)
    if model:
        del spec["model"]
    return auditor.run(spec, data=data, model=model, out=tmp_path / "out", pdf=False)


def test_a_gap_in_the_adverse_class_is_positive_and_has_its_source(tmp_path):
    criteria = [{"metric": "false_positive_rate", "positive": 0}]
    results = on_planted(["own_features"], tmp_path, criteria=criteria)
    assert results.causes.gap == pytest.approx(results.findings[0].value)
    assert re.search(r"\d (points )?come from their own features", Why(results).lead)


def test_a_gap_within_chance_gets_no_cause(tmp_path):
    results = on_planted([], tmp_path, causes=True)
    assert results.findings[0].interval[0] == 0
    assert results.causes.reason == "it could be chance" and not Why(results).in_brief


def test_the_payments_that_carry_the_gap_are_blamed_and_not_each_loans_one_account(tmp_path):
    for name, text in payments_files(4000).items():
        (tmp_path / name).write_text(text)
    with (tmp_path / "spec.yaml").open("a") as spec:
        spec.writelines(f"{key}: false\n" for key in QUIET)
    first, *others = run(load(tmp_path / "spec.yaml"), None, Options()).causes.neighbours
    assert "“pays”" in first.source and first.interval[0] > 0
    assert all(each.value < first.value / 2 for each in others if "“funds”" in each.source)


class Averaging(torch.nn.Module):
    """Adds its neighbours' mean to a node's first feature, over a random share of the links."""

    def __init__(self, dropped=0.0):
        super().__init__()
        self.dropped = dropped

    def forward(self, x, edge_index):
        edge_index = utils.dropout_edge(edge_index, self.dropped)[0]
        return 2 * (x + SimpleConv("mean")(x, edge_index))[:, :1]


def test_a_supplied_models_finding_is_not_printed_once_for_each_seed(tmp_path):
    results = on_planted(["own_features"], tmp_path, Averaging(), seeds=[1, 2], causes=False)
    assert len(results.sensitivity.repeats) == 2
    assert not Robustness(results).repeats.rows


def test_a_random_model_is_not_said_to_give_the_recorded_scores(tmp_path):
    data = planted.planted([], 0, 3000)
    scores = Averaging(0.3)(data.x, data.edge_index).sigmoid().ravel().numpy()
    pd.DataFrame({"node": range(3000), "score": scores}).to_csv(tmp_path / "own.csv", index=False)
    spec = planted.spec(0, **MEASURE_ONLY, remedies=False)
    spec["model"] = {"predictions": str(tmp_path / "own.csv"), "score": "score", "score_class": 1}
    results = auditor.run(spec, data=data, model=Averaging(0.3), out=tmp_path / "out", pdf=False)
    said = ModelSection(results).access
    assert "It is random" in said and "reproduced" not in said


def beside_recorded(folder, tolerance, recorded=4000, is_tilted=True):
    """Returns a random model's audit, and the gap and the wrongly refused in the owner's scores."""
    torch.manual_seed(0)
    good, in_a = np.random.default_rng(0).random((2, 4000)) < 0.5
    x = torch.tensor(good).float()[:, None] - 0.5 + torch.randn(4000, 1)
    edges = utils.to_undirected(torch.randperm(4000).reshape(2, -1))
    split = {"train_mask": torch.zeros(4000).bool(), "test_mask": torch.ones(4000).bool()}
    groups = np.where(in_a, "a", "b").tolist()
    data = Data(x, edges, y=torch.tensor(good).long(), group=groups, **split)
    drawn = [Averaging(0.15)(x, edges).sigmoid().ravel().numpy() for _ in range(2)]
    against_a = np.where(in_a, np.min(drawn, 0), np.max(drawn, 0))
    scores = np.where(is_tilted & good & (np.ptp(np.round(drawn), 0) > 0), against_a, drawn[0])
    rows = pd.DataFrame({"node": range(4000), "score": scores, "in_a": in_a})[:recorded]
    rows[["node", "score"]].to_csv(folder / "own.csv", index=False)
    criteria = [{"metric": "equal_opportunity", "tolerance": tolerance}]
    spec = planted.spec(0, **MEASURE_ONLY, remedies=False, criteria=criteria)
    spec["model"] = {"predictions": str(folder / "own.csv"), "score": "score", "score_class": 1}
    results = auditor.run(spec, data=data, model=Averaging(0.15), out=folder / "out", pdf=False)
    assert audit("verify", folder / "out").exit_code == 0
    rows = rows[good[:recorded]]
    gap = np.ptp((rows["score"] > 0.5).groupby(rows["in_a"]).mean())
    return results, gap, set(rows["node"][rows["score"] < 0.5])


@pytest.mark.parametrize(
    ("tolerance", "recorded"),
    [(0.02, 4000), (0.08, 4000), (0.115, 4000), (0.135, 4000), (0.135, 2000)],
)
def test_a_random_model_fares_no_better_than_its_recorded_scores(tmp_path, tolerance, recorded):
    """Their gap is 11 points: a breach, past the limit, or not shown to be inside it."""
    results, gap, refused = beside_recorded(tmp_path, tolerance, recorded)
    found, *parts = results.findings
    assert [(e.kind, e.value) for e in found.doubts] == [("recorded_worse", pytest.approx(gap))]
    assert [(e.as_recorded, e.verdict) for e in parts] == [(True, "exceeds")] * (tolerance == 0.02)
    assert found.verdict == "inconclusive"
    assert f"{100 * gap:.1f} points" in (tmp_path / "out/summary.md").read_text()
    listed = pd.read_csv(tmp_path / "out/evidence/affected.csv")["node"]
    assert set(listed[listed < recorded]) == refused


def test_a_small_honest_sample_of_recorded_scores_bars_no_pass(tmp_path):
    assert beside_recorded(tmp_path, 0.135, 200, is_tilted=False)[0].findings[0].verdict == "within"


def test_three_estimated_groups_are_told_one_pair_at_a_time(tmp_path):
    random = np.random.default_rng(0)
    codes = random.choice(3, 9000, p=[0.6, 0.37, 0.03])
    rows = approving(random, people(random, 9000), np.array([0.7, 0.5, 0.47])[codes])
    signs = 3 * np.eye(3)[codes] + random.normal(size=(9000, 3))
    rows[list("xyz")] = softmax(3 * signs + np.log([0.6, 0.37, 0.03]), axis=1).round(6)
    inputs = log_of(rows.drop(columns="group"), [{"metric": "statistical_parity"}])
    groups = [{"by": "race", "probabilities": {name: name for name in "xyz"}}]
    seen = running.run(inputs.stating(groups=groups), tmp_path)
    worse, better = map(int, re.findall(r"(\d+) in 100", seen.page_one)[:2])
    opening, gap = re.search(r"(The|worst) gap is ([\d.]+)", seen.page_one).groups()
    assert seen.first.lead != seen.first.worst
    assert opening == "worst" and float(gap) > worse - better + 1


@pytest.fixture
def frauds(tmp_path):
    """One in twenty is bad, and the cut-off stops most of them."""
    rows = log(8000, bias=1, base_rate=0.95, signal=6)
    model = {"score": "score", "score_class": "repaid", "cutoff": 0.9}
    return audited(log_spec(tmp_path, rows, model=model))


def test_one_answer_for_nearly_everybody_is_no_option(frauds):
    judge = ClassJudge(frauds.development, 1)
    everybody, most = (Cutoffs(name="", cutoffs={EVERYBODY: each}) for each in (0.01, 0.8))
    assert judge.is_trivial(everybody.apply(frauds.system))
    assert not judge.is_trivial(most.apply(frauds.system))


def test_letting_more_of_the_bad_through_is_said(frauds):
    held_out = frauds.held_out
    laxer = Cutoffs(name="", cutoffs={EVERYBODY: 0.3}).apply(frauds.system)
    effects = side_effects(frauds.system, laxer, held_out.primary, held_out, 0.01)
    (said,) = (each for each in effects if each.name == "rightly_refused")
    cases = held_out.remedy_cases
    bad = cases.nodes[cases.labels != cases.favourable]
    scores = frauds.system.outputs.scores[bad, cases.favourable]
    now, then = (scores < 0.9).sum(), (scores < 0.3).sum()
    assert f"{now} are now refused, and only {then} would be." in said.text


@pytest.mark.parametrize(("metric", "covered"), [("scoring_ratio", True), ("mean_gap", False)])
def test_the_clause_map_of_amounts_follows_the_findings(tmp_path, metric, covered):
    rows = quotes().assign(race=lambda rows: np.where(rows["id"] % 3, "A", "B"))
    spec = log_spec(
        tmp_path,
        rows,
        data={"label": "cost", "favourable": "lower"},
        model={"output": "amount", "score": "price"},
        about={"use": "employment", "jurisdiction": ["nyc"]},
        groups=[{"by": "sex"}, {"by": "race"}, {"by": ["sex", "race"]}],
        criteria=[{"metric": metric, "tolerance": 0.8}],
        remedies=False,
    )
    auditor.run(spec, pdf=False)
    report = running.plain((tmp_path / "log-audit/report.html").read_text())
    for clause in ("four-fifths ratio with", "Rates and ratios by sex"):
        first_status = re.search(f"{clause}.*?(evidence in|not covered)", report)[1]
        assert (first_status == "evidence in") == covered


def test_the_example_gets_advice_that_passed_and_each_retrained_option_its_own_file(finished):
    results = read_results(finished / "results.json")
    advised = results.advised
    assert advised.after.change.interval[1] < 0 and advised.after.value < advised.before.value
    options = {each.remedy: each for each in results.options} | results.further_options
    assert {"linear_model", "retraining"} <= options.keys()
    for name, option in options.items():
        for file in re.findall(r"remedy/(\w+)\.safetensors", option.description or ""):
            assert file == name and (finished / f"remedy/{name}.safetensors").exists()


@pytest.mark.parametrize("name", ["linear_model", "without_links", "refitted_mask"])
def test_the_other_models_ship(finished, name):
    applied = auditor.apply(finished, finished.parent / "spec.yaml", remedy=name)
    priced = pd.read_csv(finished / "evidence/predictions.csv")[f"option:{name}"]
    assert applied["recommended"].tolist() == priced.tolist()


def surcharged(size=3000):
    """Costs are log-normal, and women pay 1.6 times theirs."""
    random = np.random.default_rng(0)
    rows = quotes(size).assign(due=random.lognormal(5.5, 0.8, size).round())
    rows["is_female"] = (random.random(size) < 0.6).astype(int)
    rows["sex"] = np.where(rows["is_female"], "female", "male")
    rows["cost"] = (rows["due"] * random.lognormal(0, 0.2, size)).round()
    return rows.assign(price=rows["due"] * (1 + 0.6 * rows["is_female"]))


PRICES = {"label": "cost", "favourable": "lower"}
MEAN_GAP = [{"metric": "mean_gap", "tolerance": 80}]


def test_no_correction_makes_a_price_negative_or_doubles_a_groups_errors(tmp_path):
    model = {"output": "amount", "score": "price"}
    keys = {"criteria": MEAN_GAP, "remedies": {"may_use_group": True}}
    results = auditor.run(log_spec(tmp_path, surcharged(), PRICES, model, **keys), pdf=False)
    rows = pd.read_csv(tmp_path / "log-audit/evidence/predictions.csv")
    assert results.advised.remedy == "group_correction" and rows["recommended"].min() > 0
    errors = rows[["submitted", "recommended"]].sub(rows["label"], axis=0).abs()
    by_sex = errors.groupby(rows["group:sex"]).mean()
    assert (by_sex["recommended"] <= by_sex["submitted"] + 1e-6).all()


SURCHARGING = """
import torch

class Surcharging(torch.nn.Module):
    def forward(self, x):
        return x[:, :1] * (1 + 0.6 * x[:, 1:])
"""


def test_a_surcharge_on_the_larger_group_is_dropped_and_not_given_to_all(tmp_path):
    data = PRICES | {"features": ["due", "is_female"]}
    spec = yaml.safe_load(log_spec(tmp_path, surcharged(), data, criteria=MEAN_GAP).read_text())
    spec["model"] = {"factory": "own.py:Surcharging", "output": "amount"}
    (tmp_path / "own.py").write_text(SURCHARGING)
    (tmp_path / "log.yaml").write_text(yaml.safe_dump(spec))
    results = auditor.run(tmp_path / "log.yaml", pdf=False, trust_code=True)
    assert "“is female”: give it 0" in results.advised.description
    assert results.advised.after.value < 40 and results.advised.severity == "none"
