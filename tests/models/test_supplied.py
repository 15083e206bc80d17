"""Models trained by ordinary PyG code, audited as they are."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

import auditor
from auditor.errors import InputError
from tests.support import FEATURES, MEASURE_ONLY, Files, audit, table

BRIEF = {
    "mitigation": {"candidates": 1, "steps": 25, "max_accuracy_loss": 0.1},
    "explanations": {"counterfactuals": 1, "comparators": 1, "flips": 0},
    "remedies": False,
    "causes": False,
}
FACTORY = """
from torch_geometric import nn

def build(kind="GCN", **options):
    return getattr(nn, kind)(4, 8, 2, 2, **options)
"""


def edge_index(files, edges):
    ids = pd.Index(files.nodes["customer_id"])
    return to_undirected(torch.tensor(np.stack([ids.get_indexer(edges[end]) for end in edges])))


def graph_of(files):
    """Also scales the table's own columns, as the model's owner would have."""
    x = files.nodes[FEATURES].astype(float)
    files.nodes[FEATURES] = x = ((x - x.mean()) / x.std()).round(4).astype(str)
    return Data(
        x=torch.tensor(x.to_numpy(dtype=np.float32)),
        edge_index=edge_index(files, files.edges),
        y=torch.tensor((files.nodes["outcome"] == "repaid").to_numpy(dtype=int)),
    )


def trained(build, data):
    torch.manual_seed(0)
    model = build()
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(40):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(data.x, data.edge_index), data.y).backward()
        optimiser.step()
    return model.eval()


def own_model(source=FACTORY, data=None, **model):
    return {
        "data": {"features": FEATURES} | (data or {}),
        "raw": {"model.py": source},
        "model": {"factory": "model.py:build", "untrained": "weights" not in model} | model,
    }


@pytest.mark.parametrize(("kind", "exact"), [("GCN", True), ("GraphSAGE", True), ("GAT", False)])
def test_probabilities_are_the_models_own_before_and_after_pruning(tmp_path, kind, exact):
    files = Files(tmp_path, 1200)
    data = graph_of(files)
    model = trained(lambda: getattr(nn, kind)(4, 8, 2, 2), data)
    save_file(model.state_dict(), tmp_path / "w.safetensors")
    results = files.run(**own_model(weights="w.safetensors", arguments={"kind": kind}), **BRIEF)

    rows, removed = (
        table(files.out / f"evidence/{n}.csv") for n in ("predictions", "removed_edges")
    )
    kept = pd.concat([files.edges, removed]).drop_duplicates(keep=False)
    assert 0 < len(removed) == len(files.edges) - len(kept)
    for subject, edges in (("submitted", files.edges), ("mitigated", kept)):
        expected = model(data.x, edge_index(files, edges)).softmax(dim=1)[:, 1].detach()
        np.testing.assert_allclose(rows[f"{subject}:repaid"].astype(float), expected, atol=1e-4)
    assert {each.exact for each in results.paths} == {exact}
    assert not exact or max(each.residual for each in results.paths) < 1e-6
    assert results.counterfactuals[0].explanation and results.comparators[0].sides
    assert "may_have_trained" in [doubt.kind for doubt in results.findings[0].doubts]
    assert ("attribution is approximate" in (files.out / "report.html").read_text()) != exact


class Tanh(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.GCNConv(4, 8), nn.GCNConv(8, 2)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).tanh(), edge_index)


@pytest.mark.parametrize(
    ("build", "exact"),
    [
        (lambda: nn.GIN(4, 8, 2, 2), True),
        (lambda: nn.GCN(4, 8, 3, 2, norm="batch_norm"), True),
        (lambda: nn.GraphSAGE(4, 8, 2, 2, aggr="max"), False),
        (Tanh, False),
    ],
)
def test_paths_are_called_exact_only_where_they_are_and_the_module_is_untouched(
    tmp_path, build, exact
):
    data = graph_of(Files(tmp_path, 1200))
    model = trained(build, data).train()
    state = copy.deepcopy(model.state_dict())
    results = auditor.run({"data": {"favourable": 1}, **BRIEF}, data=data, model=model)
    assert {each.exact for each in results.paths} == {exact}
    assert model.training
    assert all(p.requires_grad for p in model.parameters())
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)


def test_a_data_objects_direction_weights_and_self_loops_reach_the_model(files, tmp_path):
    data = graph_of(files)
    one_way = data.edge_index[:, data.edge_index[0] < data.edge_index[1]]
    data.edge_index = torch.cat([torch.arange(9).repeat(2, 1), one_way], dim=1)
    data.edge_weight = torch.linspace(0.2, 3, data.num_edges)
    model = trained(lambda: nn.GCN(4, 8, 2, 2), data)
    results = auditor.run(MEASURE_ONLY, data=data, model=model, out=tmp_path / "out", pdf=False)
    assert results.scope.directed and results.scope.weighted
    expected = model(data.x, data.edge_index, data.edge_weight).softmax(dim=1)[:, 1].detach()
    ours = pd.read_csv(tmp_path / "out/evidence/predictions.csv")["submitted:1"]
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_code_is_not_run_without_trust(files):
    spec = files.spec(**own_model("open(__file__ + '.ran', 'w')"))
    outcome = audit("run", spec)
    assert outcome.exit_code == 2
    assert "--trust-code" in outcome.stderr
    assert audit("check", spec).exit_code == 0
    with pytest.raises(InputError, match="trust"):
        auditor.run(spec)
    assert not (files.folder / "model.py.ran").exists()


BLIND = """
import torch

class build(torch.nn.Linear):
    def __init__(self):
        super().__init__(4, 2)

    def forward(self, x, edge_index):
        return super().forward(x)
"""
READS_EDGE_ATTR = """
import torch
from torch_geometric.nn import GCNConv

class build(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = GCNConv(4, 2)

    def forward(self, data):
        return self.layer(data.x, data.edge_index, data.edge_attr)
"""


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (own_model(arguments={"cached": True}), "cached=True"),
        (own_model(BLIND), "does not change when every edge is removed"),
        (
            own_model(data={"weight": "w"}, arguments={"kind": "GraphSAGE"}),
            "from edge_attr, list their column under data.edge_features",
        ),
        (own_model(READS_EDGE_ATTR, data={"weight": "w"}), "under data.edge_features"),
        (own_model(output="probabilities"), "Are they logits?"),
        (own_model(weights="nodes.csv"), "nothing else is unpickled"),
        (own_model("def build(): 1 / 0"), "raised ZeroDivisionError"),
        (own_model("def built(): ..."), "Did you mean 'built'?"),
        (own_model(data={"features": FEATURES[:3]}), "The model's forward raised"),
        (own_model(classes=["repaid", "defaulted", "other"]), "2 outputs, but the labels have 3"),
    ],
)
def test_a_model_that_cannot_be_audited_is_refused_before_any_work(files, keys, message):
    graph_of(files)
    files.edges["w"] = 2
    assert message in files.refusal(**keys)


def test_the_owners_scores_must_be_reproduced(files):
    data = graph_of(files)
    model = trained(lambda: nn.GCN(4, 8, 2, 2), data)
    torch.save(model.state_dict(), files.folder / "w.pt")
    score = model(data.x, data.edge_index).softmax(dim=1)[:, 1].detach().numpy()
    files.nodes[["customer_id"]].assign(score=score).to_csv(files.folder / "s.csv", index=False)
    keys = own_model(weights="w.pt", predictions="s.csv", score_class="repaid")
    assert "reproduced all 400" in audit("check", files.spec(**keys), "--trust-code").stdout
    keys["data"]["features"] = FEATURES[::-1]
    assert "does not reproduce" in files.refusal(**keys)
