"""Typed graphs and link features, against the module called directly."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric import nn
from torch_geometric.data import HeteroData
from torch_geometric.transforms import ToUndirected

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.explanations.cases import explain_cases, runs_on_subgraphs
from auditor.explanations.naming import named_edges, relation_names
from auditor.explanations.paths import explain_paths
from auditor.explanations.representatives import ExplainedCases
from auditor.models.gnn.network import Network
from tests.models.submitting import probabilities, submit

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

SIZES = {"client": 30, "account": 24, "loan": 40}
WIDTHS = {"client": 3, "account": 1, "loan": 2}
LINKS = {
    "owns": ("client", "account", 45),
    "funds": ("account", "loan", 50),
    "pays": ("account", "account", 40),
}


class Bank:
    """Small random tables. Some links repeat, and `pays` and `funds` can have an amount."""

    def __init__(self, folder, amounts=()):
        random = np.random.default_rng(0)
        self.folder, self.amounts = folder, amounts
        self.nodes = {
            name: pd.DataFrame(random.normal(size=(size, WIDTHS[name])).round(3)).add_prefix("f")
            for name, size in SIZES.items()
        }
        self.nodes["account"]["f0"] = 1.0
        self.links = {}
        for name, (source, target, count) in LINKS.items():
            ends = {"a": random.integers(SIZES[source], size=count)}
            ends["b"] = random.integers(SIZES[target], size=count)
            rows = pd.DataFrame(ends).query("a < b" if source == target else "a >= 0")
            rows = pd.concat([rows, rows[:4]]) if name in amounts else rows.drop_duplicates()
            self.links[name] = rows.assign(amount=random.random(len(rows)).round(3))

    def spec(self, **keys):
        extra = {"client": {"sex": ["f", "m"] * 15}, "loan": {"status": ["bad", "good"] * 20}}
        for name, frame in self.nodes.items():
            frame = frame.assign(id=100 + frame.index, **extra.get(name, {}))
            frame.to_csv(self.folder / f"{name}.csv", index=False)
        for name, frame in self.links.items():
            frame = frame.assign(a=frame["a"] + 100, b=frame["b"] + 100)
            frame.to_csv(self.folder / f"{name}.csv", index=False)
        nodes = {
            name: {"file": str(self.folder / f"{name}.csv"), "id": "id", "features": ["f*"]}
            for name in SIZES
        }
        nodes["account"]["features"] = []
        edges = {
            name: {
                "file": str(self.folder / f"{name}.csv"),
                "source": f"{source}.a",
                "target": f"{target}.b",
                "features": ["amount"] if name in self.amounts else [],
            }
            for name, (source, target, _) in LINKS.items()
        }
        data = {"nodes": nodes, "edges": edges, "scored": "loan", "label": "status"}
        return {"data": data | {"favourable": "good"}, **keys}

    def data(self, kept_rows=None):
        """As a team would build it. `kept_rows` counts through the link tables in turn."""
        data, start = HeteroData(), 0
        for name, frame in self.nodes.items():
            data[name].x = torch.tensor(frame.to_numpy(), dtype=torch.float32)
        for name, (source, target, _) in LINKS.items():
            rows = np.arange(start, start := start + len(self.links[name]))
            frame = self.links[name][np.isin(rows, rows if kept_rows is None else kept_rows)]
            store = data[source, name, target]
            store.edge_index = torch.tensor(frame[["a", "b"]].to_numpy().T.copy())
            if name in self.amounts:
                store.edge_attr = torch.tensor(frame[["amount"]].to_numpy(), dtype=torch.float32)
        if "pays" not in self.amounts:
            return ToUndirected()(data)
        return ToUndirected(merge=False)(data)  # merging would add parallel payments up


class Skips(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.SAGEConv((-1, -1), 6), nn.SAGEConv((-1, -1), 2)
        self.own, self.again = nn.Linear(-1, 6), nn.Linear(-1, 2)

    def forward(self, x, edge_index):
        x = (self.first(x, edge_index) + self.own(x)).relu()
        return self.second(x, edge_index) + self.again(x)


class Stack(torch.nn.Module):
    """An encoder for each type, two rounds of `conv`, and a head for loans."""

    def __init__(self, conv, outputs=2):
        super().__init__()
        self.encoders = torch.nn.ModuleDict({n: torch.nn.Linear(w, 6) for n, w in WIDTHS.items()})
        self.convs = torch.nn.ModuleList([conv(), conv()])
        self.head = torch.nn.Linear(6, outputs)

    def forward(self, x_dict, edge_index_dict, edge_attr_dict=None):
        x = {name: self.encoders[name](each).tanh() for name, each in x_dict.items()}
        extra = {"edge_attr_dict": edge_attr_dict} if edge_attr_dict else {}
        for conv in self.convs:
            x = {name: each.relu() for name, each in conv(x, edge_index_dict, **extra).items()}
        return self.head(x["loan"])


class Relational(torch.nn.Module):
    """Takes a HeteroData, and numbers its nodes in an order of its own."""

    def __init__(self, **options):
        super().__init__()
        self.encoders = torch.nn.ModuleDict({n: torch.nn.Linear(w, 6) for n, w in WIDTHS.items()})
        self.first, self.second = nn.RGCNConv(6, 6, 5, **options), nn.RGCNConv(6, 2, 5)

    def forward(self, data):
        order = sorted(data.node_types)
        sizes = [data[name].num_nodes for name in order]
        start = dict(zip(order, np.cumsum([0, *sizes]).tolist(), strict=False))
        x = torch.cat([self.encoders[name](data[name].x) for name in order])
        parts = [
            data[key].edge_index + torch.tensor([[start[key[0]]], [start[key[2]]]])
            for key in sorted(data.edge_types)
        ]
        types = torch.cat([torch.full((part.shape[1],), at) for at, part in enumerate(parts)])
        edges = torch.cat(parts, dim=1)
        x = self.second(self.first(x, edges, types).relu(), edges, types)
        return x[start["loan"] :].log_softmax(dim=1)


def by_relation(data, layer, **options):
    return lambda: nn.HeteroConv({key: layer(key) for key in data.edge_types}, **options)


def mixed(key):
    if key[1] == "pays":
        return nn.GCNConv(6, 6)
    return nn.GINConv(nn.MLP([6, 5, 6])) if "owns" in key[1] else nn.SAGEConv(6, 6, aggr="sum")


def attending(key):
    return nn.GATConv(6, 6, edge_dim=None if "owns" in key[1] else 1, add_self_loops=False)


# How each is built, whether its paths are exact, and the link types that have features.
MODULES = {
    "to_hetero": (lambda d: nn.to_hetero(nn.GraphSAGE((-1, -1), 6, 2, 2), d.metadata()), True, ()),
    "skips": (lambda d: nn.to_hetero(Skips(), d.metadata(), aggr="mean"), True, ()),
    "mixed": (lambda d: Stack(by_relation(d, mixed)), True, ()),
    "one logit": (lambda d: Stack(by_relation(d, lambda _: nn.SAGEConv(6, 6)), 1), True, ()),
    "sgc": (
        lambda d: Stack(
            by_relation(d, lambda k: nn.SGConv(6, 6) if k[1] == "pays" else nn.SAGEConv(6, 6))
        ),
        True,
        (),
    ),
    "rgcn": (lambda d: Relational(), True, ()),
    "rgcn with bases": (lambda d: Relational(num_bases=2, aggr="add"), True, ()),
    "max": (lambda d: Stack(by_relation(d, mixed, aggr="max")), False, ()),
    "link features": (lambda d: Stack(by_relation(d, attending)), False, ("funds", "pays")),
    "hgt": (lambda d: Stack(lambda: nn.HGTConv(6, 6, d.metadata(), heads=2)), False, ()),
}


def direct(module, data):
    with torch.no_grad():
        if isinstance(module, Relational):
            return probabilities(module(data))
        attributes = data.collect("edge_attr", allow_empty=True)
        out = module(data.x_dict, data.edge_index_dict, *([attributes] if attributes else []))
    return probabilities(out["loan"] if isinstance(out, dict) else out)


def built(name, folder):
    build, exact, amounts = MODULES[name]
    bank = Bank(folder, amounts)
    torch.manual_seed(0)
    module = build(bank.data()).eval()
    direct(module, bank.data())
    return bank, module, exact


def population_of(dataset):
    known = dataset.known
    grouping = dataset.groupings[0]
    return ExplainedCases(
        dataset.graph.ids, dataset.labels, known.classes, 1, grouping, dataset.test
    )


@pytest.mark.parametrize("name", MODULES)
def test_outputs_are_the_modules_own_and_paths_are_exact_where_claimed(tmp_path, name):
    bank, module, exact = built(name, tmp_path)
    dataset, submitted = submit(bank.spec(), model=module)
    graph, fast = dataset.graph, submitted.differentiable
    np.testing.assert_allclose(
        submitted.outputs.scores[:40], direct(module, bank.data()), atol=1e-5
    )

    keep = np.random.default_rng(1).random(graph.links.count) < 0.7
    after = submitted.rule.outputs(submitted.predictor.predict(graph.keeping(keep)))
    expected = direct(module, bank.data(graph.links.rows[keep]))
    np.testing.assert_allclose(after.scores[:40], expected, atol=1e-5)

    assert isinstance(fast, Network) == exact
    assert fast.depth == 2
    outputs = (submitted.outputs, after)
    found = explain_paths(
        fast, keep, population_of(dataset), outputs, 3, np.arange(12 if exact else 2)
    )
    assert {each.exact for each in found} == {exact}
    assert not exact or max(each.residual for each in found) < 1e-6
    if exact:
        np.testing.assert_allclose(probabilities(fast.logits(keep))[:40], expected, atol=1e-5)
        assert {path.links[-1] for each in found for path in each.paths} <= {"funds", ""}


@pytest.mark.parametrize("name", ["link features", "hgt", "max"])
def test_a_mask_scales_the_messages_of_its_own_link(tmp_path, name):
    bank, module, _ = built(name, tmp_path)
    model = submit(bank.spec(), model=module)[1].differentiable
    links = model.links
    loan = int(np.argmax(links.degree[:40]))
    mask = torch.ones(links.count, requires_grad=True)
    gradient = torch.autograd.grad(model.soft_logits(mask)[loan, 0], mask)[0].numpy()
    accounts, own = links.senders(loan)
    near = {*own, *(edge for account in accounts for edge in links.senders(account)[1])}
    assert set(np.flatnonzero(gradient)) <= near
    assert gradient[own].all()


@pytest.mark.parametrize("name", ["to_hetero", "link features"])
def test_cases_name_the_types_of_their_nodes_and_links(tmp_path, name):
    bank, module, _ = built(name, tmp_path)
    dataset, submitted = submit(bank.spec(), model=module)
    model, loan = submitted.differentiable, int(np.argmax(dataset.graph.links.degree[:40]))
    assert runs_on_subgraphs(model)
    shared = (model, submitted.rule, population_of(dataset), submitted.outputs)
    (case,) = explain_cases(*shared, [loan], [], dataset.graph).counterfactuals
    at = case.explanation.links.index("funds")
    assert case.explanation.edges[at][0].startswith("account 1")
    assert case.members[0].type == "loan" and case.members[0].decision
    assert {each.decision for each in case.members if each.type != "loan"} == {""}


@pytest.mark.parametrize("saved", [False, True])
def test_a_heterodata_gives_the_modules_own_outputs(tmp_path, saved):
    bank, module, _ = built("link features", tmp_path)
    data = bank.data()
    data["loan"].y = torch.arange(40) % 2
    torch.save(data, tmp_path / "g.pt")
    spec = {"data": {"scored": "loan"} | ({"file": str(tmp_path / "g.pt")} if saved else {})}
    dataset, submitted = submit(spec, model=module, data=None if saved else data)
    assert dataset.graph.links.count == sum(map(len, bank.links.values()))
    np.testing.assert_allclose(submitted.outputs.scores[:40], direct(module, data), atol=1e-5)


def test_the_typed_baseline_is_a_stack_of_stock_rgcn_layers(tmp_path):
    dataset, submitted = submit(Bank(tmp_path).spec(model={"epochs": 5}))
    graph = dataset.graph
    arcs = graph.links.arcs()
    convs = [nn.RGCNConv(graph.features.shape[1], 16, 5), nn.RGCNConv(16, 2, 5)]
    torch.nn.ModuleDict({"convs": torch.nn.ModuleList(convs)}).load_state_dict(
        submitted.weights.tensors()
    )
    edges = (torch.tensor(arcs.ends), torch.tensor(arcs.relation))
    x = torch.tensor(graph.features.toarray())
    expected = probabilities(convs[1](convs[0](x, *edges).relu(), *edges).detach())
    np.testing.assert_allclose(submitted.outputs.scores[:40], expected[:40], atol=1e-5)


def test_through_fetches_the_owners_group_and_makes_their_loans_one_cluster(tmp_path):
    bank = Bank(tmp_path)
    bank.links["owns"] = pd.DataFrame({"a": [0, 1, 2, 3, 0], "b": [0, 1, 2, 2, 3]})
    bank.links["funds"] = pd.DataFrame({"a": [0, 0, 1, 2, 3], "b": [0, 1, 2, 3, 4]})
    groups = [{"by": "sex", "through": ["funds", "owns"]}, {"by": "degree", "links": ["funds"]}]
    dataset = submit(bank.spec(groups=groups, model={"epochs": 1}))[0]
    sex, degree = dataset.groupings
    assert [sex.name_of(loan) for loan in range(6)] == ["f", "f", "m", "mixed", "f", None]
    assert (sex.codes[40:] == NONE).all()
    assert dataset.clusters[:6].tolist() == [0, 0, 1, 2, 0, 3]
    assert degree.degree[:6].tolist() == [1] * 5 + [0]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"by": "sex"}, "is a column of client, and loan is scored"),
        ({"by": "sex", "through": ["owns"]}, "the route has reached loan"),
        ({"by": "sex", "through": ["fund"]}, "Did you mean 'funds'"),
    ],
)
def test_a_route_that_leads_nowhere_is_refused(tmp_path, groups, message):
    with pytest.raises(InputError, match=message):
        submit(Bank(tmp_path).spec(groups=[groups]))


def test_a_protected_type_of_link_is_not_removable(tmp_path):
    spec = Bank(tmp_path).spec(model={"epochs": 1})
    spec["data"]["keep_links"] = ["funds"]
    links = submit(spec)[0].graph.links
    assert (links.removable == (links.link_type != 1)).all()


def test_a_link_within_one_type_is_named_the_way_round_that_it_was_listed(tmp_path):
    bank = Bank(tmp_path)
    bank.links["pays"] = pd.DataFrame({"a": [7], "b": [2]})
    graph = submit(bank.spec(model={"epochs": 1}))[0].graph
    (edge,) = np.flatnonzero(graph.links.link_type == 2)
    assert named_edges(graph.links, [edge], graph.ids) == [("account 107", "account 102")]
    payee, payer = graph.links.edges[:, edge]
    assert relation_names(graph.links, [payee, payer], [edge, edge]) == ["pays", "rev_pays"]
