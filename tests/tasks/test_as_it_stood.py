"""Cases with neighbourhoods of their own: by time, by a draw, and around a scored link."""

import sys

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCN, GINEConv, GraphSAGE, to_hetero
from torch_geometric.transforms import ToUndirected

import auditor
from auditor.audits.nodes.opening import task_of
from auditor.audits.verifying import verify
from auditor.explanations.paths import attributions, path_of
from auditor.graph.inlets import mixed, without_replacement
from auditor.models.kinds import in_neighbourhoods
from auditor.models.kinds.registry import kind_of
from auditor.models.model import DecisionRule, Outputs
from auditor.models.submitted import Submitted
from auditor.population.groups import Grouping
from auditor.scaffold.example_fraud import fraud_files
from auditor.spec.schema import Criterion
from auditor.statistics.assess import assess
from auditor.tables.column import Column
from auditor.tables.times import read_times
from auditor.tasks.held_out import spreads_over
from auditor.tasks.nodes.classes import Classes
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.requirement import Requirement
from auditor.work import Work
from benchmarks.setup import request_of
from tests.support import MEASURE_ONLY, audit, table

QUIET = MEASURE_ONLY | {"remedies": False}
START = np.datetime64("2025-01-01")


def people(size=120, links=300, seed=0):
    """Some days have several cases, some pairs have several links, and some link to themselves."""
    random = np.random.default_rng(seed)
    nodes = pd.DataFrame(random.normal(size=(size, 2)).round(3), columns=["a", "b"])
    nodes = nodes.assign(
        id=np.arange(size),
        sex=random.choice(["f", "m"], size),
        outcome=(nodes["a"] + random.normal(size=size) > 0).astype(int),
        day=random.integers(60, size=size),
    )
    ends = random.integers(size, size=(links, 2))
    ends[:10], ends[10:14, 1] = ends[-10:], ends[10:14, 0]
    edges = pd.DataFrame(ends, columns=["source", "target"])
    return nodes, edges.assign(day=random.permutation(links) / links * 60)


def written(folder, tables, **spec):
    for name, rows in tables.items():
        if "day" in rows:
            rows = rows.assign(day=START + (rows["day"] * 86_400).round().astype("m8[s]"))
        rows.to_csv(folder / f"{name}.csv", index=False)
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return folder / "spec.yaml"


def plain_spec(folder, nodes, edges, data=None, **keys):
    own = {"nodes": "nodes.csv", "edges": "edges.csv", "id": "id", "label": "outcome"}
    own |= {"favourable": 1, "features": ["a", "b"], "time": "day", "decided_at": "day"}
    own = {key: value for key, value in (own | (data or {})).items() if value is not None}
    return written(folder, {"nodes": nodes, "edges": edges}, data=own, **QUIET | keys)


def evidence(spec, model=None, data=None):
    out = spec.parent / "out"
    results = auditor.run(spec, data=data, model=model, out=out, pdf=False, trust_code=True)
    return results, pd.read_csv(out / "evidence/predictions.csv")


def floats(rows):
    return torch.tensor(np.array(rows), dtype=torch.float32)


def both_ways(edges):
    ends = torch.tensor(edges[["source", "target"]].to_numpy().T)
    return torch.cat([ends, ends[:, ends[0] != ends[1]].flip(0)], dim=1)


def by_hand(model, nodes, edges):
    """Each case's chance of class 1, on the whole graph as it stood."""
    x = floats(nodes[["a", "b"]])
    with torch.no_grad():
        found = [
            model(x, both_ways(edges[edges["day"] <= day]))[at]
            for at, day in enumerate(nodes["day"])
        ]
    return torch.stack(found).softmax(dim=1)[:, 1].numpy()


@pytest.fixture(params=[False, True], ids=["one graph", "batches"])
def in_batches(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(in_neighbourhoods, "MOST_LINKS", 400)
    return request.param


@pytest.mark.parametrize("design", [GraphSAGE, GCN])
def test_a_module_scores_each_case_on_the_graph_as_it_stood(tmp_path, design, in_batches):
    torch.manual_seed(0)
    model = design(2, 8, 2, 2).eval()
    nodes, edges = people()
    results, rows = evidence(plain_spec(tmp_path, nodes, edges), model)
    np.testing.assert_allclose(rows["submitted:1"], by_hand(model, nodes, edges), atol=1e-5)
    others = edges[edges["source"] != edges["target"]]
    had = [
        (others[others["day"] <= day][["source", "target"]] == node).sum(axis=None)
        for node, day in enumerate(nodes["day"])
    ]
    assert rows["degree"].tolist() == had
    days = nodes["day"].groupby(rows["split"])
    assert days.max()["train"] < days.min()["validation"] <= days.max()["validation"]
    assert days.max()["validation"] < days.min()["test"]
    assert bool(results.scope.sample) == in_batches
    verify(tmp_path / "out")


def test_a_data_with_time_hides_later_nodes_and_links(tmp_path):
    torch.manual_seed(0)
    model = GraphSAGE(2, 8, 2, 2).eval()
    nodes, edges = people()
    edges = edges[edges["source"] != edges["target"]]
    data = Data(floats(nodes[["a", "b"]]), both_ways(edges), y=torch.tensor(nodes["outcome"]))
    data.time = torch.tensor(nodes["day"])
    data.edge_time = torch.tensor(np.tile(edges["day"], 2))
    spec = written(tmp_path, {}, data={"favourable": 1}, **QUIET)
    ends = nodes["day"].to_numpy()[edges[["source", "target"]]].max(axis=1)
    since = edges.assign(day=np.maximum(edges["day"], ends))
    found = evidence(spec, model, data)[1]["submitted:1"]
    np.testing.assert_allclose(found, by_hand(model, nodes, since), atol=1e-5)


def test_a_typed_module_scores_each_case_as_it_stood(tmp_path, in_batches):
    random = np.random.default_rng(0)
    loans = people()[0].assign(account=random.integers(40, size=120))
    accounts = pd.DataFrame({"id": range(40), "c": random.normal(size=40).round(3)})
    accounts["day"] = random.integers(-20, 10, 40)
    pays = people(40, 150)[1].query("source != target")

    def graph_on(day):
        data = HeteroData()
        data["loan"].x, data["account"].x = floats(loans[["a", "b"]]), floats(accounts[["c"]])
        opened = accounts["day"].to_numpy() <= day
        funds = loans[(loans["day"] <= day) & opened[loans["account"]]]
        paid = pays[(pays["day"] <= day) & opened[pays["source"]] & opened[pays["target"]]]
        ends = torch.tensor(funds[["account", "id"]].to_numpy().T)
        data["account", "funds", "loan"].edge_index = ends
        data = ToUndirected()(data)
        data["account", "pays", "account"].edge_index = both_ways(paid)
        return data

    torch.manual_seed(0)
    whole = graph_on(99)
    model = to_hetero(GraphSAGE((-1, -1), 8, 2, 2), whole.metadata()).eval()
    with torch.no_grad():
        model(whole.x_dict, whole.edge_index_dict)
        graphs = enumerate(map(graph_on, loans["day"]))
        logits = [model(each.x_dict, each.edge_index_dict)["loan"][at] for at, each in graphs]
    data = {
        "nodes": {
            "loan": {"file": "loans.csv", "id": "id", "features": ["a", "b"], "time": "day"},
            "account": {"file": "accounts.csv", "id": "id", "time": "day"},
        },
        "edges": {
            "funds": {"file": "loans.csv", "source": "account.account", "target": "loan.id"},
            "pays": {"file": "pays.csv", "source": "account.source", "target": "account.target"},
        },
    }
    data["edges"]["pays"]["time"] = "day"
    data |= {"scored": "loan", "label": "outcome", "favourable": 1}
    tables = {"loans": loans, "accounts": accounts, "pays": pays}
    spec = written(tmp_path, tables, data=data, groups=[{"by": "sex"}], **QUIET)
    found = evidence(spec, model)[1]["submitted:1"]
    np.testing.assert_allclose(found, torch.stack(logits).softmax(dim=1)[:, 1], atol=1e-5)


class EdgeClassifier(torch.nn.Module):
    def __init__(self):
        super().__init__()
        layers = [GINEConv(torch.nn.Linear(each, 4), edge_dim=2) for each in (2, 4)]
        self.convs, self.head = torch.nn.ModuleList(layers), torch.nn.Linear(10, 2)

    def embedded(self, x, edge_index, edge_attr):
        for conv in self.convs:
            x = conv(x, edge_index, edge_attr).tanh()
        return x

    def forward(self, x, edge_index, edge_attr):
        x = self.embedded(x, edge_index, edge_attr)
        return self.head(torch.cat([x[edge_index[0]], x[edge_index[1]], edge_attr], dim=1))


class OfNamedLinks(EdgeClassifier):
    def forward(self, x, edge_index, edge_attr, edge_label_index, edge_label_attr):
        ends = self.embedded(x, edge_index, edge_attr)[edge_label_index]
        return self.head(torch.cat([*ends, edge_label_attr], dim=1))


class BothWays(EdgeClassifier):
    def embedded(self, x, edge_index, edge_attr):
        ends = torch.cat([edge_index, edge_index.flip(0)], dim=1)
        return super().embedded(x, ends, edge_attr.repeat(2, 1))


def payments(size=200, seed=0):
    accounts, pays = people(50, size, seed)
    random = np.random.default_rng(seed)
    pays = pays.query("source != target").reset_index(drop=True)
    pays["amount"] = random.normal(size=len(pays)).round(2)
    pays["bad"] = (pays["amount"] + random.normal(size=len(pays)) > 0).astype(int)
    return accounts.drop(columns="day"), pays.assign(day=pays["day"].round())


def links_spec(folder, accounts, pays, link=None, data=None, **keys):
    own = {"file": "pays.csv", "source": "account.source", "target": "account.target"}
    own |= {"time": "day", "features": ["amount", "bad"]} | (link or {})
    data = {
        "nodes": {"account": {"file": "accounts.csv", "id": "id", "features": ["a", "b"]}},
        "edges": {"pays": {key: value for key, value in own.items() if value}},
        **{"scored": "pays", "label": "bad", "favourable": 0} | (data or {}),
    }
    keys = QUIET | {"groups": [{"by": "degree", "through": ["target"]}]} | keys
    return written(folder, {"accounts": accounts, "pays": pays}, data=data, **keys)


@pytest.mark.parametrize(
    ("design", "directed"),
    [(EdgeClassifier, False), (EdgeClassifier, True), (OfNamedLinks, False), (BothWays, True)],
)
def test_an_edge_classifier_sees_earlier_links_and_their_labels_but_never_its_own(
    tmp_path, design, directed, in_batches
):
    torch.manual_seed(0)
    model = design().eval()
    accounts, pays = payments()
    expected, had = [], []
    for at, day in enumerate(pays["day"]):
        seen = pays[pays["day"] <= day]
        ends = torch.tensor(seen[["source", "target"]].to_numpy().T)
        values = floats(seen[["amount"]].assign(bad=seen["bad"] * (seen["day"] < day)))
        inputs = [ends, values] if directed else [both_ways(seen), values.repeat(2, 1)]
        named = [ends, values] if design is OfNamedLinks else []
        with torch.no_grad():
            logits = model(floats(accounts[["a", "b"]]), *inputs, *named)
        expected.append(float(logits[seen.index.get_loc(at)].softmax(dim=0)[1]))
        had.append(int((ends[int(directed) :] == pays["target"][at]).sum()) - 1)
    rows = evidence(links_spec(tmp_path, accounts, pays, data={"directed": directed}), model)[1]
    np.testing.assert_allclose(rows["submitted:1"], expected, atol=1e-5)
    assert rows["degree"].tolist() == had


COMMAND = """
import json, sys
import pandas as pd
for line in sys.stdin:
    request = json.loads(line)
    rows, links = pd.read_parquet(request["nodes"]), pd.read_parquet(request["edges"])
    links = pd.concat([links, links.rename(columns={"source": "target", "target": "source"})])
    own = rows.set_index("id")["a"]
    around = links["source"].map(own).groupby(links["target"]).mean().reindex(own.index)
    score = 1 / (1 + 2.0 ** -(own + around.fillna(0)))
    score.rename("score").reset_index().to_parquet(request["out"])
    print("done", flush=True)
"""


def test_a_command_is_sent_each_cases_past(tmp_path):
    nodes, edges = people()
    edges = edges.query("source != target")
    (tmp_path / "own.py").write_text(COMMAND)
    model = {"command": [sys.executable, "own.py"], "score_class": 1}
    found = evidence(plain_spec(tmp_path, nodes, edges, model=model))[1]["submitted:1"]
    expected = []
    for node, day in enumerate(nodes["day"]):
        senders, receivers = both_ways(edges[edges["day"] <= day]).numpy()
        around = nodes["a"].iloc[senders[receivers == node]].mean()
        expected.append(1 / (1 + 2.0 ** -(nodes["a"][node] + np.nan_to_num(around))))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def seen_by(folder, spec, model, case, removed):
    """A case's score, degree and paths, under a mask that removes the links named in `removed`."""
    with task_of(kind_of(request_of(spec, module=model))) as task:
        system = task.submit(Work())
    links = system.graph.links
    names = pd.read_csv(folder / ("pays.csv" if links.schema.anchors else "edges.csv"))["name"]
    keep = links.anchors | ~np.isin(names.to_numpy()[links.rows % len(names)], removed)
    (found,) = attributions(system.model.differentiable, keep, np.array([case]))
    altered = found.altered
    paths = [
        path_of(case, altered, at, links, keep, system.graph.ids)
        for at in range(len(altered.nodes))
    ]
    paths = sorted((each.nodes, each.steps, *np.round(each.contribution, 4)) for each in paths)
    return system.outputs.scores[case].round(5).tolist(), task.dataset.degree[case], paths


@settings(max_examples=12, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([[], [2, 2]]))
def test_nothing_after_a_cases_time_moves_its_score_degree_or_paths(
    tmp_path_factory, seed, scores_links, fanout
):
    random = np.random.default_rng(seed)
    nodes, edges = payments(60, seed) if scores_links else people(40, 90, seed)
    edges = edges.query("source != target").sort_values("day", ignore_index=True)
    edges["name"] = edges.index
    case = int(random.integers(15, 35))
    day = (edges if scores_links else nodes)["day"][case]
    earlier, later = edges[edges["day"] <= day], edges[edges["day"] > day]
    added = edges.sample(25, random_state=seed).assign(day=day + 1, name=-1)
    changed = later.sample(frac=0.6, random_state=seed)
    changed = changed.assign(target=(changed["source"] + 1) % len(nodes), day=changed["day"] + 3)
    if scores_links:
        changed = changed.assign(bad=1 - changed["bad"], amount=9)
    torch.manual_seed(0)
    model = (EdgeClassifier() if scores_links else GraphSAGE(2, 8, 2, 2)).eval()
    keys = {
        "model": {"fanout": fanout},
        "groups": [{"by": "sex", "through": ["source"][:scores_links]}],
    }
    found = []
    for rows, place in (
        (edges, case),
        (pd.concat([added, earlier, changed]), case + 25 * scores_links),
    ):
        folder = tmp_path_factory.mktemp("dated")
        spec = (links_spec if scores_links else plain_spec)(folder, nodes, rows, **keys)
        score, degree, paths = seen_by(folder, spec, model, place, range(0, 90, 3))
        found.append((score, degree, [(each[0][:-1], *each[1:]) for each in paths]))
    assert found[0] == found[1]


def test_every_set_of_neighbours_is_as_likely_to_be_drawn():
    keys = mixed(np.arange(20_000, dtype=np.uint64), 1)
    drawn = np.sort(without_replacement(np.full(20_000, 5), 2, keys))
    pairs, counts = np.unique(drawn, axis=0, return_counts=True)
    assert len(pairs) == 10 and (pairs[:, 0] < pairs[:, 1]).all()
    assert np.abs(counts - 2000).max() < 150


def test_a_frozen_draw_is_explained_and_further_draws_widen_the_interval(files):
    keys = {"causes": False, "remedies": False, "explanations": {"flips": 0}}
    model = {"epochs": 40, "fanout": [2, 2]}
    results = files.run(model=model, groups=[{"by": "sex"}], **keys)
    assert results.findings[0].call_spread > 0 and results.shift.representatives
    with task_of(kind_of(request_of(files.folder / "spec.yaml"))) as task:
        links = task.dataset.graph.links
    whole = task.source.links.degree
    assert links.degree[: len(whole)].tolist() == np.minimum(whole, 2).tolist()
    assert task.dataset.degree[: len(whole)].tolist() == whole.tolist()
    applied = auditor.apply(files.out, files.folder / "spec.yaml", remedy="none")
    audited = table(files.out / "evidence/predictions.csv")
    assert applied["submitted"].tolist() == audited["submitted"].tolist()


def test_every_remedy_keeps_to_time_when_it_is_applied(tmp_path, files):
    random = np.random.default_rng(0)
    files.nodes["day"] = random.integers(30, 60, len(files.nodes))
    files.edges["day"] = random.integers(60, size=len(files.edges))
    results = files.run({"time": "day", "decided_at": "day"}, model={"epochs": 40}, remedies=True)
    assert results.scope.split_by_time and results.mitigation.trade_offs
    audited = table(files.out / "evidence/predictions.csv")
    files.out = files.out.rename(tmp_path / "first")
    files.edges = files.edges[files.edges["day"] <= 45]
    early = (files.nodes["day"] <= 45).to_numpy()
    spec = files.spec()  # it takes the keys for time from the audit
    shipped = [each.remedy for each in results.options[1:] if each.holds_for_new_cases]
    assert {"rescoring", "without_links"} <= {*shipped}
    for name in shipped:
        applied = auditor.apply(files.out, spec, remedy=name)["recommended"]
        assert applied[early].tolist() == audited[f"option:{name}"][early].tolist()


@pytest.mark.parametrize(("attested", "is_doubted"), [([], True), (["links"], False)])
def test_dates_that_the_spec_overlooks_are_a_doubt(tmp_path, attested, is_doubted):
    keys = {"about": {"attested": attested}, "model": {"epochs": 5}}
    spec = plain_spec(tmp_path, *people(), {"time": None, "decided_at": None}, **keys)
    doubts = [each.kind for each in evidence(spec)[0].findings[0].doubts]
    assert ("future_links" in doubts) == is_doubted
    verify(tmp_path / "out")


def test_a_baseline_for_links_learns_from_earlier_labels_and_has_exact_paths(tmp_path, in_batches):
    accounts, pays = payments(900)
    pays["bad"] = (pays["target"] % 3 == 0).astype(int)
    keys = {"mitigation": {"steps": 10}, "explanations": True, "model": {"epochs": 80}}
    spec = links_spec(tmp_path, accounts, pays, {"features": ["bad"]}, {"directed": True}, **keys)
    results, rows = evidence(spec)
    assert results.model.usefulness.value > 0.95 and not results.scope.leaks
    alone = rows[rows["degree"] == 0]  # nobody had paid these payees, so nothing can tell
    assert (alone["submitted"] == alone["label"]).mean() < 0.9
    assert all(each.exact for each in results.paths) and results.mitigation.trade_offs


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["2025-01-02", "2025-01-01T12:00:00"], [1, 0.5]),
        (["2025-01-02 02:00+02:00", "2025-01-01 00:00 UTC"], [1, 0]),
        (["02.01.2025", "01.01.2025 12:00"], [1, 0.5]),
        (["1/13/2025", "1/2/2025"], [12, 1]),
        (["20250102", "20250101"], [1, 0]),
        (["20250102000000", "20250101120000"], [1, 0.5]),
        (["9999-12-31", "2025-01-01"], [2_912_807, 0]),
        (["1735776000000", "1735689600000"], [1, 0]),
    ],
)
def test_times_are_read_as_people_write_them(cells, days):
    found = read_times(Column("f.csv", "at", pd.Series(cells, dtype="str")))
    assert ((found.values - 1735689600) / 86_400).tolist() == days and found.kind == "dates"


@pytest.mark.parametrize(
    ("nodes", "edges", "data", "message"),
    [
        ("2025-01-01", "", {}, "edges.csv, row 2, column 'day': '' is not a time"),
        ("01/02/2025", "2025-01-01", {}, "its day or its month first"),
        ("3", "2025-01-01", {}, "holds plain numbers"),
        ("2025-01-09", "2025-01", {}, "holds months"),
        ("3", "9", {}, "Every link is later"),
        ("3", "1", {"decided_at": None}, "decided_at must name"),
        ("3", "1", {"time": None}, "decided_at needs"),
    ],
)
def test_times_that_cannot_be_compared_are_refused(files, nodes, edges, data, message):
    files.nodes["day"], files.edges["day"] = nodes, edges
    assert message in files.refusal({"time": "day", "decided_at": "day"} | data)


def test_earlier_labels_need_a_test_that_comes_last(tmp_path):
    accounts, pays = payments()
    pays["part"] = np.where(pays["day"] < 20, "test", "train")
    with pytest.raises(auditor.InputError, match="must be the latest"):
        evidence(links_spec(tmp_path, accounts, pays, data={"split": "part"}))
    with pytest.raises(auditor.InputError, match="only of links with times"):
        evidence(links_spec(tmp_path, accounts, pays, {"time": None}))


@pytest.fixture
def fraud(tmp_path):
    for name, content in fraud_files(700, 3500).items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path


def test_the_fraud_example_finds_its_harm_and_cause_and_a_remedy_that_passes(fraud):
    results, rows = evidence(fraud / "spec.yaml")
    paid = pd.read_csv(fraud / "payments.csv").merge(pd.read_csv(fraud / "scores.csv"))
    origin = paid["payer"].map(pd.read_csv(fraud / "accounts.csv", index_col=0)["origin"])
    tested = paid.query("part == 'test' and outcome == 'genuine'")
    blocked = (tested["score"] >= 0.5).groupby(origin).mean()
    assert results.findings[0].value == pytest.approx(blocked["abroad"] - blocked["home"])
    assert results.opinion.decision == "refuse" and results.model.reproduced == 3500
    assert max(results.causes.parts, key=lambda part: part.value).source == "neighbours"
    assert results.advised.after.value < results.advised.before.value / 2
    assert results.paths and results.mitigation.removed == len(
        pd.read_csv(fraud / "out/evidence/removed_edges.csv")
    )
    assert (
        pd.read_csv(fraud / "out/evidence/removed_edges.csv")["id"].isin(paid["payment_id"]).all()
    )
    assert rows["cluster"].groupby(paid["payer"]).nunique().max() == 1
    page = (fraud / "out/report.html").read_text()
    assert "wrongly blocked" in page and "“fraud” missed" in page
    applied = auditor.apply(fraud / "out", fraud / "spec.yaml", trust_code=True)
    assert applied["recommended"].tolist() == rows["recommended"].tolist()
    assert audit("explain", fraud / "out", "P0003000", "--trust-code").exit_code == 0


def test_a_draft_has_the_keys_for_time_and_for_scored_links(fraud):
    (fraud / "scores.csv").unlink()
    assert audit("init", fraud / "draft", "--tables", fraud).exit_code == 0
    data = yaml.safe_load((fraud / "draft/spec.yaml").read_text())["data"]
    assert (data["scored"], data["edges"]["payment"]["time"]) == ("payment", "paid_at")
    checked = audit("check", fraud / "draft/spec.yaml")
    assert checked.exit_code == 0 and "Groups by origin" in checked.stdout


def test_cases_that_share_a_card_see_each_other_so_their_dates_count(tmp_path):
    loans = people()[0].assign(card_id=lambda rows: "c" + (rows["id"] % 9).astype(str))
    loans = loans.rename(columns={"id": "loan_id"})
    cards = pd.DataFrame({"card_id": loans["card_id"].unique(), "limit": range(9)})
    written(tmp_path, {"loans": loans, "cards": cards}).unlink()
    assert audit("init", tmp_path, "--tables", tmp_path).exit_code == 0
    assert "by time" in audit("check", tmp_path / "spec.yaml").stdout
    text = (tmp_path / "spec.yaml").read_text()
    (tmp_path / "spec.yaml").write_text(text.replace("time: day", "exclude: [day]"))
    assert "Doubt: day" in audit("check", tmp_path / "spec.yaml").stdout


def test_a_module_that_pools_over_all_the_neighbourhoods_is_refused(tmp_path):
    with pytest.raises(auditor.InputError, match="normalises over the whole graph"):
        evidence(plain_spec(tmp_path, *people()), GraphSAGE(2, 8, 2, 2, norm="layer_norm").eval())


@pytest.mark.parametrize("lowered", [0, 0.03])
def test_recorded_scores_must_be_like_another_draw(tmp_path, lowered):
    torch.manual_seed(0)
    model = GraphSAGE(2, 8, 2, 2).eval()
    nodes, edges = people(1000, 3750)
    theirs = evidence(plain_spec(tmp_path, nodes, edges, model={"fanout": [2, 2]}, seed=50), model)
    scores = theirs[1]["submitted:1"] - lowered * (nodes["sex"] == "f")
    nodes[["id"]].assign(score=scores).to_csv(tmp_path / "own.csv", index=False)
    keys = {"fanout": [2, 2], "predictions": "own.csv", "score_class": 1}
    spec = plain_spec(tmp_path, nodes, edges, model=keys)
    if lowered:
        with pytest.raises(auditor.InputError, match="does not reproduce"):
            evidence(spec, model)
    else:
        assert evidence(spec, model)[0].model.reproduced == 1000


def test_recorded_scores_are_grouped_by_the_degree_that_each_had(tmp_path):
    nodes, edges = people()
    nodes["score"] = 1 / (1 + np.exp(-nodes["a"]))
    model = {"predictions": "nodes.csv", "score_class": 1}
    rows = evidence(plain_spec(tmp_path, nodes, edges, {"features": None}, model=model))[1]
    assert rows["degree"].sum() < 1.2 * len(edges) and rows["degree"].nunique() > 2


def test_recorded_scores_must_match_where_nothing_is_drawn_and_apply_takes_them(tmp_path):
    torch.manual_seed(0)
    model = GraphSAGE(2, 8, 2, 2).eval()
    nodes, edges = people(1000, 3750)
    theirs = evidence(plain_spec(tmp_path, nodes, edges, model={"fanout": [2, 2]}, seed=50), model)
    scores = theirs[1]["submitted:1"]
    keys = {"fanout": [2, 2], "predictions": "own.csv", "score_class": 1}
    spec = plain_spec(tmp_path, nodes, edges, model=keys)
    nodes[["id"]].assign(score=scores).to_csv(tmp_path / "own.csv", index=False)
    auditor.run(spec, model=model, out=tmp_path / "out", pdf=False)
    assert len(auditor.apply(tmp_path / "out", spec, model=model)) == 1000

    moves = 0.005 * (-1) ** np.arange(1000) * (theirs[1]["degree"] == 0)
    assert moves.any() and abs(moves.mean()) < 1e-4
    nodes[["id"]].assign(score=scores + moves).to_csv(tmp_path / "own.csv", index=False)
    with pytest.raises(auditor.InputError, match="does not reproduce"):
        evidence(spec, model)


def test_a_random_models_interval_reaches_the_gap_in_the_owners_own_call():
    size = 20_000
    everybody = np.ones(size, dtype=int)
    groups = Grouping(["sex"], np.arange(size) % 2, ["f", "m"])
    criterion = Criterion(metric="statistical_parity")
    requirement = Requirement(groups, criterion, criterion.measure_among(["no", "yes"], 1))
    cases = Cohort(np.arange(size), everybody, np.arange(size), None, Classes(["no", "yes"], 1))
    fair = Outputs(np.arange(size) // 2 % 2, None)
    held_back = (groups.codes == 0) & (np.arange(size) < 6000)
    theirs = Outputs(np.where(held_back, 0, fair.decisions), None)
    random = Submitted("supplied", "", DecisionRule(), fair, repeats=[fair] * 8, recorded=theirs)
    spread = spreads_over([fair, *random.further_calls], cases, [requirement])[0]
    finding = assess(cases.rows(fair, requirement), "sex", criterion, spread=spread)
    assert finding.value == 0 and finding.interval[1] >= 0.15 and finding.verdict != "within"
