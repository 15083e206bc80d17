"""The split of a gap, proxies, slices and flips, on graphs whose answers are known."""

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GCN, SimpleConv

import auditor
from auditor.results.causes import REST
from benchmarks import planted
from benchmarks.causes import SLICE_ERRORS, slice_trial, split
from benchmarks.hidden_logs import OPPORTUNITY, log_of, people
from tests.support import Files, stored, table

QUIET = {"mitigation": False, "explanations": False}


@pytest.mark.parametrize("cause", planted.CAUSES)
def test_a_planted_cause_gets_most_of_the_gap_and_the_parts_add_up(cause):
    found = split((cause,), 100)
    parts = {part.source: part for part in found.parts}
    assert list(parts) == [*planted.CAUSES, "unexplained"]
    assert sum(part.value for part in found.parts) == pytest.approx(found.gap)
    assert (
        found.worse == "a" and parts[cause].value > 0.8 * found.gap and parts[cause].interval[0] > 0
    )
    if cause == "own_features":
        assert found.features[0].source.endswith("0") and found.features[0].value > 0.7 * found.gap
    if cause == "neighbours":
        assert found.neighbours[0].source == "links to cases whose outcome is “0”"


def test_the_gap_that_is_split_is_the_leading_findings(finished, files):
    results = stored(finished)
    assert results["causes"]["gap"] == pytest.approx(
        results["findings"][results["leading"]]["value"]
    )
    # A man's `hint` gives his tier away. Women's hints are noise.
    random = np.random.default_rng(0)
    files.nodes["tier"] = random.integers(3, size=len(files.nodes))
    noise = random.integers(3, size=len(files.nodes))
    files.nodes["hint"] = np.where(files.nodes["sex"] == "male", files.nodes["tier"], noise)
    data = {"label": "tier", "favourable": None, "features": ["hint"], "categorical": ["hint"]}
    keys = {"model": {"architecture": "sage", "epochs": 60}, "groups": [{"by": "sex"}]}
    pooled = files.results(data, **keys, **QUIET)
    assert pooled.causes.gap == pytest.approx(pooled.findings[1].value)


def test_a_planted_slice_is_confirmed_and_false_ones_are_rare():
    assert slice_trial(100, SLICE_ERRORS) == (True, True)
    assert sum(slice_trial(seed, 0.1)[0] for seed in range(100, 106)) <= 1


def test_an_attribute_is_told_from_two_features_that_say_nothing_alone(tmp_path):
    files = Files(tmp_path, 1500)
    coins = np.random.default_rng(0).integers(2, size=1500)
    files.nodes["first"] = coins
    files.nodes["second"] = coins ^ (files.nodes["sex"] == "female")
    results = files.results(groups=[{"by": "sex"}], model={"epochs": 5}, **QUIET)
    (found,) = results.proxies
    assert not results.scope.groupings[0].proxies
    assert found.features > 0.95 and found.neighbours < 0.62 and found.flipped is None


def test_the_graph_gives_away_an_attribute_and_changing_it_alone_flips_decisions(tmp_path):
    files = Files(tmp_path, 1500)
    files.nodes["club"] = np.where(files.nodes["outcome"] == "repaid", "golf", "darts")
    keys = {"groups": [{"by": "club"}], "model": {"architecture": "sage", "epochs": 60}}
    (found,) = files.results({"features": ["club", "income"]}, **keys, **QUIET).proxies
    assert found.neighbours > 0.75 and found.flipped.value > 0.5


def test_every_flip_in_the_evidence_flips_the_saved_model_when_made_in_the_tables(tmp_path):
    files = Files(tmp_path, 800)
    asked = {"flips": 6, "actionable": ["utilisation"], "counterfactuals": 0, "comparators": 0}
    results = files.run(mitigation=False, causes=False, explanations=asked)
    flips = table(files.out / "evidence/flips.csv")
    assert list(flips) == ["node", "kind", "other", "feature", "value"]
    assert set(flips["kind"]) == {"remove_link", "set_feature"}
    assert set(flips["value"]) - {""} <= set(files.nodes["utilisation"])
    assert {case.group for case in results.flips.cases} == {results.findings[0].worse_off}
    before = table(files.out / "evidence/predictions.csv").set_index("node")["submitted"]
    for node, edits in flips.groupby("node"):
        (tmp_path / node).mkdir()
        changed = Files(tmp_path / node, 800)
        for edit in edits.itertuples():
            if edit.kind == "set_feature":
                changed.nodes.loc[changed.nodes["customer_id"] == node, edit.feature] = edit.value
            else:
                changed.edges = changed.edges[~changed.edges.isin([node, edit.other]).all(axis=1)]
        after = auditor.apply(files.out, changed.spec()).set_index("node")["submitted"]
        assert (before[node], after[node]) == ("defaulted", "repaid")


@pytest.mark.parametrize(
    ("name", "message"),
    [("sex", "never changed"), ("region", "categories"), ("incom", "Did you mean 'income'")],
)
def test_a_feature_that_cannot_be_changed_is_refused_by_check(files, name, message):
    assert message in files.refusal(groups=[{"by": "sex"}], explanations={"actionable": [name]})


def test_individual_cases_come_from_the_group_that_page_1_names(tmp_path):
    """The spec protects "b", and the finding shows "a" worse off."""
    keys = {"groups": [{"by": "group", "protected": "b"}], "mitigation": False, "causes": False}
    spec = planted.spec(0, explanations={"counterfactuals": 2, "comparators": 0}, **keys)
    data = planted.planted(["own_features"], 0, 2000)
    results = auditor.run(spec, data=data)
    assert results.findings[0].worse_off == "a"
    assert {
        data.group[int(case.node)] for case in [*results.counterfactuals, *results.flips.cases]
    } == {"a"}


def test_a_module_that_takes_only_the_audited_number_of_links_still_gets_its_findings():
    data = planted.planted(["degree"], 0, 600)

    class Rigid(GCN):
        def forward(self, x, edge_index):
            if edge_index.shape[1] > data.edge_index.shape[1] or not torch.equal(x, data.x):
                raise RuntimeError("not my graph")
            return super().forward(x, edge_index)

    torch.manual_seed(0)
    results = auditor.run(planted.spec(0, model={}, **QUIET), data=data, model=Rigid(5, 8, 2, 2))
    assert results.findings[0].value is not None and "not my graph" in results.causes.reason


class Reader(torch.nn.Module):
    """It reads how far the first feature is from zero, and all but ignores the links."""

    def __init__(self):
        super().__init__()
        self.conv = SimpleConv("mean")

    def forward(self, x, edge_index):
        score = 1.5 - x[:, 0].abs() + x[:, 2] + 0.02 * self.conv(x[:, 2:3], edge_index)[:, 0]
        return torch.stack([-score, score], dim=1)


def asked_about_reader():
    """Like links to like, and the unread second feature falls as the first one's distance grows."""
    random = np.random.default_rng(0)
    size = 4000
    harmed = np.arange(size) < size // 2
    labels = random.integers(2, size=size)
    age = random.normal(size=size) * np.where(harmed, 2.5, 0.7)
    x = np.stack([age, -np.abs(age), 2 * labels - 1.5 + random.normal(size=size) / 2], axis=1)
    ends = np.stack([np.arange(size).repeat(3), random.integers(size // 2, size=3 * size)])
    ends[1] += size // 2 * ~harmed[ends[0]]
    ends = ends[:, ~harmed[ends[0]] | (labels[ends[1]] == 0)]
    data = Data(
        x=torch.tensor(x).float(),
        y=torch.tensor(labels),
        edge_index=torch.tensor(np.hstack([ends, ends[::-1]])),
        group=np.where(harmed, "a", "b").tolist(),
    )
    return auditor.run(planted.spec(0, model={}, **QUIET), data=data, model=Reader()).causes


def test_details_come_from_asking_the_model_and_add_up_to_their_part():
    causes = asked_about_reader()
    parts = {part.source: part.value for part in causes.parts}
    features = {part.source: part.value for part in causes.features}
    assert causes.gap > 0.15 and features["feature 0"] > 0.85 * causes.gap
    assert "feature 1" not in features
    assert sum(features.values()) == pytest.approx(parts["own_features"])
    assert sum(part.value for part in causes.neighbours) == pytest.approx(parts["neighbours"])
    assert all(abs(part.value) < 0.01 for part in causes.neighbours if part.source != REST)


@pytest.mark.parametrize("warranted", [True, False])
def test_a_slice_that_only_restates_the_score_is_no_finding(tmp_path, warranted):
    """The model refuses the busy. They really do default more, or else they do not."""
    random = np.random.default_rng(0)
    rows = people(random, 8000).assign(velocity=random.random(8000).round(3))
    busy = rows["velocity"] > 0.8
    rows.loc[busy, "score"] = 0.15 + 0.1 * random.random(busy.sum())
    if warranted:
        rows["outcome"] = np.where(random.random(8000) < rows["score"], "good", "bad")
    inputs = log_of(rows, OPPORTUNITY, features=["velocity"]).stating(remedies=False)
    found = auditor.run(inputs.write(tmp_path), pdf=False).slices[0]
    assert "velocity is over" in found.conditions[0] and found.gap > 0.5
    assert (found.restates_score, found.confirmed) == (warranted, not warranted)
