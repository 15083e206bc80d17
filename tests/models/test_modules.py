"""Modules as teams write, package and save them, against the module called directly."""

import argparse
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric import nn, utils
from torch_geometric.data import Data

from auditor.errors import InputError
from auditor.models.gnn.network import Network
from tests.models.submitting import probabilities, submit

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

SIZE = 60


def graph(*, one_way=False, **fields):
    generator = torch.Generator().manual_seed(0)
    ends = torch.randint(SIZE, (2, 200), generator=generator)
    ends = utils.coalesce(ends[:, ends[0] < ends[1]])
    ends = ends if one_way else utils.to_undirected(ends)
    x = torch.randn(SIZE, 4, generator=generator)
    return Data(**{"x": x, "edge_index": ends, "y": torch.arange(SIZE) % 2} | fields)


class Two(torch.nn.Module):
    """Two rounds of a layer. `before` changes the edges, and `after` the outputs."""

    def __init__(self, layer=nn.SAGEConv, before=None, after=None, outputs=2, **options):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second = layer(4, 6, **options), layer(6, outputs, **options)
        self.before, self.after = before, after

    def forward(self, x, edge_index):
        edge_index = self.before(edge_index) if self.before else edge_index
        out = self.second(self.first(x, edge_index).relu(), edge_index)
        return self.after(out) if self.after else out


class Adjacent(Two):
    def forward(self, x, adj_t):
        return self.second(utils.spmm(adj_t, self.first(x, adj_t)).relu(), adj_t)


class Packed(Two):
    def forward(self, data):
        return super().forward(data.x, data.edge_index)


def on_edges(module, x, ends):
    with torch.no_grad():
        if isinstance(module, Adjacent):
            return module(x, utils.to_torch_csr_tensor(ends.flip(0), size=SIZE))
        return module(Data(x, ends)) if isinstance(module, Packed) else module(x, ends)


# Each module, and whether a mask can be fitted to it.
LAYERS = {
    "gcn": (lambda: Two(nn.GCNConv), True),
    "gcn without loops": (lambda: Two(nn.GCNConv, add_self_loops=False), True),
    "gcn not normalised": (lambda: Two(nn.GCNConv, normalize=False), True),
    "sage max": (lambda: Two(aggr="max"), True),
    "sage mean and std": (lambda: Two(aggr=["mean", "std"]), True),
    "sage lstm": (lambda: Two(aggr="lstm"), True),
    "sage projected": (lambda: Two(project=True, normalize=True), True),
    "gat": (lambda: Two(nn.GATConv, heads=2, concat=False), True),
    "gatv2": (lambda: Two(nn.GATv2Conv), True),
    "transformer": (lambda: Two(nn.TransformerConv), True),
    "cheb": (lambda: Two(nn.ChebConv, K=2), True),
    "tag": (lambda: Two(nn.TAGConv, K=1), True),
    "graph conv": (lambda: Two(nn.GraphConv), True),
    "jumping gin": (lambda: nn.GIN(4, 6, 2, 2, jk="cat", norm="layer_norm"), True),
    "sorts its edges": (lambda: Two(nn.GATConv, before=utils.sort_edge_index), True),
    "takes adj_t": (lambda: Adjacent(), None),
    "takes a Data": (lambda: Packed(), True),
    "half": (lambda: Two().half(), True),
    "bfloat16": (lambda: Two().bfloat16(), True),
    "double": (lambda: Two().double(), True),
    "torchscript": (lambda: torch.jit.script(nn.GraphSAGE(4, 6, 2, 2)), False),
    "compiled": (lambda: Compiled(Two()), True),
}


class Compiled(torch.nn.Module):
    """Wraps a module as torch.compile does, without the compiler."""

    def __init__(self, module):
        super().__init__()
        self._orig_mod = module

    def forward(self, *arguments):
        return self._orig_mod(*arguments)


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_are_the_modules_own_before_and_after_links_are_deleted(name):
    build, masks = LAYERS[name]
    module, data = build().eval(), graph()
    data.edge_index = utils.sort_edge_index(data.edge_index, sort_by_row=False)
    data.x = data.x.to(next(module.parameters()).dtype)
    dataset, submitted = submit({}, model=module, data=data)
    expected = probabilities(on_edges(module, data.x, data.edge_index))
    np.testing.assert_allclose(submitted.outputs.scores, expected, atol=1e-5)

    links = dataset.graph.links
    keep = links.edges.sum(axis=0) % 3 > 0
    kept = data.edge_index[:, data.edge_index.sum(dim=0) % 3 > 0]
    after = probabilities(submitted.predictor.predict(dataset.graph.keeping(keep)))
    np.testing.assert_allclose(after, probabilities(on_edges(module, data.x, kept)), atol=1e-5)
    assert masks in (None, submitted.differentiable is not None)
    assert submitted.differentiable or "no gradient" in submitted.limitation


def test_a_mask_follows_its_link_when_the_module_reorders_the_edges():
    data = graph()
    data.edge_index = data.edge_index[:, torch.randperm(data.num_edges)]
    masked = []
    for before in (None, utils.coalesce, utils.sort_edge_index):
        model = submit({}, model=Two(nn.GATConv, before=before), data=data)[1].differentiable
        masked.append(model.soft_logits(torch.linspace(0, 1, model.links.count)))
    torch.testing.assert_close(masked[1:], masked[:1] * 2)


class Renumbers(Two):
    def forward(self, x, edge_index):
        return super().forward(x.flip(0), len(x) - 1 - edge_index).flip(0)


def test_a_module_whose_messages_cannot_be_matched_to_links_gets_no_mask():
    chain = utils.to_undirected(torch.stack([torch.arange(SIZE - 1), torch.arange(1, SIZE)]))
    submitted = submit({}, model=Renumbers(nn.GATConv), data=graph(edge_index=chain))[1]
    assert submitted.predictor is not None and submitted.differentiable is None
    assert "wrong ones" in submitted.limitation


def test_links_are_counted_the_way_that_the_model_sends_messages():
    data = graph(one_way=True)
    usual, expected = submit({}, model=Two(), data=data)
    flipped = graph(edge_index=data.edge_index.flip(0))
    dataset, submitted = submit({}, model=Two(flow="target_to_source"), data=flipped)
    np.testing.assert_array_equal(dataset.graph.links.degree, usual.graph.links.degree)
    np.testing.assert_array_equal(dataset.graph.links.as_listed(), usual.graph.links.edges[::-1])
    np.testing.assert_allclose(submitted.outputs.scores, expected.outputs.scores, atol=1e-6)
    assert isinstance(submitted.differentiable, Network)


def test_a_module_that_makes_its_edges_undirected_is_audited_on_undirected_links():
    both_ways, expected = submit({}, model=Two(nn.GATConv), data=graph())
    module = Two(nn.GATConv, before=utils.to_undirected)
    dataset, submitted = submit({}, model=module, data=graph(one_way=True))
    np.testing.assert_array_equal(dataset.graph.links.degree, both_ways.graph.links.degree)
    mask = torch.linspace(0, 1, dataset.graph.links.count)
    torch.testing.assert_close(*(s.differentiable.soft_logits(mask) for s in (submitted, expected)))


@pytest.mark.parametrize(("score_class", "column"), [(0, 0), (1, 1), (None, 1)])
def test_score_class_names_a_single_output(score_class, column):
    module, data = Two(outputs=1), graph()
    submitted = submit({"model": {"score_class": score_class}}, model=module, data=data)[1]
    expected = on_edges(module, data.x, data.edge_index).sigmoid()[:, 0]
    np.testing.assert_allclose(submitted.outputs.scores[:, column], expected, atol=1e-6)
    np.testing.assert_allclose(
        probabilities(submitted.differentiable.logits())[:, column], expected, atol=1e-5
    )


def test_log_sigmoid_outputs_are_named_and_then_read():
    module, data = Two(outputs=1, after=lambda z: torch.nn.functional.logsigmoid(z)[:, 0]), graph()
    with pytest.raises(InputError, match=r"log-sigmoid.*model.output: log_probabilities"):
        submit({}, model=module, data=data)
    submitted = submit({"model": {"output": "log_probabilities"}}, model=module, data=data)[1]
    expected = on_edges(module, data.x, data.edge_index).exp()
    np.testing.assert_allclose(submitted.outputs.scores[:, 1], expected, atol=1e-6)


def test_logits_that_are_all_negative_are_audited_with_a_note():
    submitted = submit({}, model=Two(outputs=1, after=lambda z: z - 9), data=graph())[1]
    assert "No output is above 0" in submitted.notes[0]


@pytest.mark.parametrize(
    ("after", "key"),
    [
        (lambda z: (z.repeat(1, 3), z), None),
        (lambda z: {"aux": -z, "logits": z, "loss": z.sum()}, None),
        (lambda z: (-z, z), 1),
    ],
)
def test_the_scores_are_found_in_a_tuple_or_a_dictionary(after, key):
    expected = submit({}, model=Two(), data=graph())[1].outputs.scores
    submitted = submit({"model": {"output_key": key}}, model=Two(after=after), data=graph())[1]
    np.testing.assert_array_equal(submitted.outputs.scores, expected)


def test_two_tensors_that_could_be_the_scores_are_not_guessed_between():
    with pytest.raises(InputError, match=r"set model.output_key to one of '0', '1'"):
        submit({}, model=Two(after=lambda z: (z, -z)), data=graph())


def test_a_random_module_is_called_again_and_gives_the_same_audit_twice():
    module = Two(before=lambda ends: utils.dropout_edge(ends, 0.5)[0])
    state = torch.random.get_rng_state()
    first, second = (submit({}, model=module, data=graph())[1] for _ in range(2))
    assert len(first.repeats) == 8 and first.differentiable is None
    assert "The model is random" in first.notes[0]
    assert not np.allclose(first.outputs.scores, first.repeats[0].scores)
    np.testing.assert_array_equal(first.repeats[3].scores, second.repeats[3].scores)
    assert torch.equal(torch.random.get_rng_state(), state)


class Embeds(Two):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(5, 4)

    def forward(self, x, edge_index):
        return super().forward(self.table(x[:, 0]), edge_index)


def test_integer_features_reach_an_embedding_as_integers():
    module, data = Embeds(), graph(x=torch.arange(SIZE)[:, None] % 5)
    expected = probabilities(on_edges(module, data.x, data.edge_index))
    scores = submit({}, model=module, data=data)[1].outputs.scores
    np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_a_trainable_copy_learns_several_classes_and_leaves_the_original_alone():
    data = graph(y=torch.arange(SIZE) % 3)
    dataset, submitted = submit({}, model=Two(outputs=3), data=data)
    copy = submitted.trainable()
    start, optimiser, losses = copy.state(), torch.optim.Adam(copy.parameters, 0.05), []
    for _ in range(10):
        optimiser.zero_grad()
        losses.append(torch.nn.functional.cross_entropy(copy.logits(training=True), data.y))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]
    trained = copy.model(copy.state()).predict(dataset.graph)
    np.testing.assert_allclose(trained, copy.logits(training=False).detach(), atol=1e-6)
    for model in (submitted.predictor, copy.model(start)):
        scores = probabilities(model.predict(dataset.graph))
        np.testing.assert_allclose(scores, submitted.outputs.scores, atol=1e-6)


class Team:
    """A folder of tables and code, as a team would hand it over."""

    def __init__(self, folder, **sources):
        self.folder, self.data = folder, graph(one_way=True)
        self.nodes = (
            pd.DataFrame(self.data.x.double().numpy()).add_prefix("f").assign(y=self.data.y)
        )
        self.edges = pd.DataFrame(self.data.edge_index.T.numpy(), columns=["source", "target"])
        for name, source in sources.items():
            file = folder / f"{name.replace('__', '/', 1)}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source)

    def submit(self, data=None, kinds=None, **model):
        self.nodes.to_csv(self.folder / "nodes.csv", index=False)
        self.edges.to_csv(self.folder / "edges.csv", index=False)
        tables = {"nodes": "nodes.csv", "edges": "edges.csv", "label": "y", "features": ["f*"]}
        model = {"untrained": "weights" not in model} | model
        spec = {"data": tables | (data or {}), "model": {"factory": "model.py:build"} | model}
        (self.folder / "spec.yaml").write_text(str(spec).replace("None", "null"))
        return submit(self.folder / "spec.yaml", kinds=kinds)


NET = """
import torch
from torch_geometric.nn import MessagePassing

class Net(MessagePassing):
    def forward(self, x, edge_index):
        import sign
        return sign.SIGN * self.propagate(edge_index, {0}=x)[:, :2]

    def message(self, {0}_j):
        return {0}_j
"""
USES_NET = "from net import Net\nbuild = Net"


def test_each_audit_runs_its_own_imports_and_lists_them(tmp_path):
    scores, kinds = [], []
    for sign, name in ((1, "x"), (-1, "h")):
        team = Team(tmp_path / name, model=USES_NET, net=NET.format(name), sign=f"SIGN = {sign}")
        scores.append(team.submit(kinds=kinds)[1].outputs.scores)
        assert kinds[-1].code_files() == [team.folder / "net.py", team.folder / "sign.py"]
    np.testing.assert_allclose(scores[0], scores[1][:, ::-1])
    assert "net" not in sys.modules


@pytest.mark.parametrize("factory", ["risk/model.py:build", "risk.model:build"])
def test_a_package_keeps_its_own_imports(tmp_path, factory):
    team = Team(
        tmp_path,
        risk____init__="",
        risk__widths="HIDDEN = 5",
        risk__layers="from torch_geometric.nn import GCN\nfrom risk.widths import HIDDEN",
        risk__model="from .layers import *\nbuild = lambda: GCN(4, HIDDEN, 2, 2)",
    )
    kinds = []
    assert team.submit(kinds=kinds, factory=factory)[1].design == "the owner’s GCN module"
    assert {"widths.py", "layers.py"} <= {file.name for file in kinds[0].code_files()}


GAT = "from torch_geometric.nn import GAT\nbuild = lambda **keys: GAT(4, 6, 2, 2, **keys)\n"


def test_link_features_are_asked_for_and_then_stay_with_their_links(tmp_path):
    team = Team(tmp_path, model=GAT)
    team.edges = pd.concat([team.edges, team.edges[:9]], ignore_index=True)
    values = np.random.default_rng(0).normal(size=(len(team.edges), 2))
    team.edges[["amount", "age"]] = values
    module = nn.GAT(4, 6, 2, 2, edge_dim=2).eval()
    torch.save(module.state_dict(), tmp_path / "w.pt")
    model = {"arguments": {"edge_dim": 2}, "weights": "w.pt"}
    with pytest.raises(InputError, match=r"edge_dim=2.*data.edge_features"):
        team.submit(**model)

    dataset, submitted = team.submit({"edge_features": ["amount", "age"]}, **model)
    links = dataset.graph.links
    assert links.count == len(team.edges)
    for keep in (np.ones(links.count, bool), np.arange(links.count) % 2 == 0):
        rows = links.rows[keep]
        ends = torch.tensor(team.edges[["source", "target"]].to_numpy()[rows].T)
        attributes = torch.tensor(values[rows]).float().repeat(2, 1)
        expected = module(team.data.x, torch.cat([ends, ends.flip(0)], 1), edge_attr=attributes)
        ours = submitted.predictor.predict(dataset.graph.keeping(keep))
        np.testing.assert_allclose(probabilities(ours), probabilities(expected.detach()), atol=1e-5)


def test_double_precision_features_are_not_rounded(tmp_path):
    source = GAT + (
        "class Recent(GAT):\n"
        "    def forward(self, x, edge_index): return super().forward(x - 1.7e9, edge_index)\n"
        "recent = lambda: Recent(4, 6, 2, 2).double()"
    )
    team = Team(tmp_path, model=source)
    expected = team.submit()[1].outputs.scores
    team.nodes.iloc[:, :4] += 1.7e9
    scores = team.submit(factory="model.py:recent")[1].outputs.scores
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_a_preprocessing_function_makes_the_features_and_sees_no_label(tmp_path):
    source = GAT + "def features(t):\n    assert 'y' not in t\n    return t.filter(like='f') / 10"
    team = Team(tmp_path, model=source)
    expected = team.submit()[1].outputs.scores
    team.nodes.iloc[:, :4] *= 10
    team.nodes["town"] = "Brno"
    dataset, submitted = team.submit({"features": None}, preprocess="model.py:features")
    np.testing.assert_allclose(submitted.outputs.scores, expected, atol=1e-6)
    assert dataset.graph.feature_names == ["f0", "f1", "f2", "f3"]


def test_training_on_a_supplied_models_graph_uses_scaled_features(tmp_path):
    team = Team(tmp_path, model=GAT)
    team.nodes["f0"] = 1000 * team.nodes["f0"] + 5000
    dataset = team.submit()[0]
    assert dataset.graph.features[:, 0].mean() > 4000
    assert dataset.training_graph.features[dataset.known.nodes(0), 0].std() == pytest.approx(1)


def prefixed(prefix, state):
    return {prefix + name: tensor for name, tensor in state.items()}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: prefixed("_orig_mod.", state),
        lambda state: prefixed("module.", state),
        lambda state: {"state_dict": prefixed("model.", state), "hparams": argparse.Namespace(a=1)},
        lambda state: {"model": state, "epoch": 3},
        lambda state: {"net": state, "auc": np.float64(0.8), "losses": np.ones(3)},
    ],
)
def test_weights_are_found_however_the_checkpoint_wraps_them(tmp_path, wrap):
    team, module = Team(tmp_path, model=GAT), nn.GAT(4, 6, 2, 2).eval()
    torch.save(wrap(module.state_dict()), tmp_path / "w.pt")
    expected = probabilities(on_edges(module, team.data.x, graph().edge_index))
    np.testing.assert_allclose(team.submit(weights="w.pt")[1].outputs.scores, expected, atol=1e-5)


def test_an_error_with_no_message_is_named_by_its_line(tmp_path):
    with pytest.raises(InputError, match="AssertionError: `assert 1 > 2` in build"):
        Team(tmp_path, model="def build():\n    assert 1 > 2").submit()
