"""The audited outputs are those of the owner's model, or the audit is refused with the cause."""

import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric import nn

import auditor
from auditor.errors import InputError
from tests.models.submitting import probabilities, submit
from tests.models.test_typed import LINKS, SIZES, Bank, Stack, by_relation, direct
from tests.support import FEATURES, MEASURE_ONLY, Files, table

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


class Numbered(torch.nn.Module):
    """Takes `edge_type`, and relies on its being sorted."""

    def __init__(self):
        super().__init__()
        self.first = nn.RGCNConv(3, 6, 5, is_sorted=True)
        self.second = nn.RGCNConv(6, 2, 5, is_sorted=True)

    def forward(self, x, edge_index, edge_type):
        assert (edge_type.diff() >= 0).all()
        return self.second(self.first(x, edge_index, edge_type).relu(), edge_index, edge_type)


def sage(_):
    return nn.SAGEConv(6, 6)


MODULES = {
    "to_hetero": lambda data: nn.to_hetero(nn.GraphSAGE((-1, -1), 6, 2, 2), data.metadata()),
    "HeteroConv": lambda data: Stack(by_relation(data, sage)),
    "HGTConv": lambda data: Stack(lambda: nn.HGTConv(6, 6, data.metadata(), heads=2)),
    "HANConv": lambda data: Stack(lambda: nn.HANConv(6, 6, data.metadata(), heads=2)),
    "RGCNConv": lambda data: Numbered(),
}


def built(name, bank):
    """The module, and its own probabilities for the loans."""
    torch.manual_seed(0)
    data = bank.data()
    module = MODULES[name](data).eval()
    if name != "RGCNConv":
        return module, direct(module, data)
    merged = data.to_homogeneous()
    with torch.no_grad():
        logits = module(merged.x, merged.edge_index, merged.edge_type)
    return module, probabilities(logits[-SIZES["loan"] :])


def reordered(spec, nodes, links):
    data = spec["data"]
    orders = {"nodes": nodes, "edges": links}
    tables = {key: {name: data[key][name] for name in order} for key, order in orders.items()}
    return spec | {"data": data | tables}


@pytest.mark.parametrize("name", MODULES)
def test_a_whole_audits_evidence_equals_the_module_called_directly(tmp_path, name):
    bank = Bank(tmp_path)
    module, expected = built(name, bank)
    model = {"epochs": 2} | ({"relations": list(LINKS)} if name == "RGCNConv" else {})
    spec = bank.spec(model=model, mitigation={"steps": 2, "candidates": 1}, remedies=False)
    spec = reordered(spec | {"explanations": False}, list(SIZES)[::-1], list(LINKS)[::-1])
    auditor.run(spec, model=module, out=tmp_path / "out", pdf=False)
    rows = table(tmp_path / "out/evidence/predictions.csv")
    np.testing.assert_allclose(rows["submitted:good"].astype(float), expected[:, 1], atol=1e-5)


@settings(max_examples=8)
@given(st.sampled_from(list(MODULES)), st.permutations(list(SIZES)), st.permutations(list(LINKS)))
def test_the_order_of_types_rows_and_columns_changes_no_output(
    tmp_path_factory, name, nodes, links
):
    bank = Bank(tmp_path_factory.mktemp("bank"))
    module, expected = built(name, bank)
    spec = reordered(bank.spec(model={"relations": list(LINKS)}), nodes, links)
    for own in spec["data"]["nodes"].values():
        own["features"] = [each for each in pd.read_csv(own["file"]) if each[0] == "f"]
    for file in bank.folder.glob("*.csv"):
        pd.read_csv(file).sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(file, index=False)
    dataset, submitted = submit(spec, model=module)
    loans = dataset.graph.ids[:40].astype(int) - 100
    np.testing.assert_allclose(submitted.outputs.scores[:40], expected[loans], atol=1e-5)


def test_numbered_relations_are_asked_about_unless_recorded_scores_confirm_them(tmp_path):
    bank = Bank(tmp_path)
    module, expected = built("RGCNConv", bank)
    with pytest.raises(InputError, match=r"under model\.relations"):
        submit(bank.spec(), model=module)
    scores = pd.DataFrame(expected, columns=["bad", "good"]).assign(id=np.arange(40) + 100)
    scores.to_csv(tmp_path / "scores.csv", index=False)
    spec = bank.spec(model={"predictions": str(tmp_path / "scores.csv")})
    assert submit(spec, model=module)[1].reproduced == 40
    with pytest.raises(InputError, match="does not reproduce"):
        submit(reordered(spec, list(SIZES), list(LINKS)[::-1]), model=module)


def test_a_relation_that_either_side_lacks_is_named(tmp_path):
    bank = Bank(tmp_path)
    data = bank.data()
    data["account", "owned_by", "client"].edge_index = data["rev_owns"].edge_index
    del data["rev_owns"]
    module = MODULES["HeteroConv"](data).eval()
    spec = bank.spec()
    with pytest.raises(InputError, match=r"reads the relation \(account, owned_by, client\)"):
        submit(spec, model=module)
    links = spec["data"]["edges"]
    links["owns"]["reverse"] = "owned_by"
    scores = submit(spec, model=module)[1].outputs.scores[:40]
    np.testing.assert_allclose(scores, direct(module, data), atol=1e-5)
    links["pays_twice"] = links["pays"]
    with pytest.raises(InputError, match=r"does not read the relation \(account, pays_twice,"):
        submit(spec, model=module)
    del links["pays"]
    with pytest.raises(InputError, match=r"reads the relation \(account, pays, account\)"):
        submit(spec, model=module)


def test_repeated_links_are_asked_about_or_read_as_the_recorded_scores_show(tmp_path):
    bank = Bank(tmp_path)
    merged = bank.data()
    bank.links["funds"] = pd.concat([bank.links["funds"], bank.links["funds"][:20]])
    module, kept = built("to_hetero", bank)
    with pytest.raises(InputError, match=r"data\.repeated_links"):
        submit(bank.spec(), model=module)
    for reading, expected in (("keep", kept), ("merge", direct(module, merged))):
        scores = pd.DataFrame(expected, columns=["bad", "good"]).assign(id=np.arange(40) + 100)
        scores.to_csv(tmp_path / "scores.csv", index=False)
        stated = bank.spec()
        stated["data"]["repeated_links"] = reading
        for spec in (stated, bank.spec(model={"predictions": str(tmp_path / "scores.csv")})):
            found = submit(spec, model=module)[1].outputs.scores[:40]
            np.testing.assert_allclose(found, expected, atol=1e-5)


COUNTING = """
import json, sys
import pandas as pd
for line in sys.stdin:
    request = json.loads(line)
    nodes, edges = (pd.read_parquet(request[key]) for key in ("nodes", "edges"))
    rows = edges.iloc[:, :2].stack().value_counts()
    busiest = rows.iloc[0]  # fails with no links
    score = 0.3 + 0.1 * nodes["customer_id"].map(rows).fillna(0).clip(0, 6)
    nodes[["customer_id"]].assign(score=score).to_parquet(request["out"])
    print("done", flush=True)
"""
COMMAND = {"command": [sys.executable, "serve.py"], "score_class": "repaid", "epochs": 2}


def test_a_command_that_fails_with_no_links_keeps_its_findings(tmp_path):
    files = Files(tmp_path, 1500)
    keys = {"explanations": False, "causes": False, "remedies": {"try": ["link_rule"]}}
    results = files.run(raw={"serve.py": COUNTING}, model=COMMAND, **keys)
    assert results.findings[0].verdict == "exceeds"
    assert "The command fails on a request" in str(results.recommendation)


def test_a_command_is_sent_every_repeated_row_if_the_spec_says_so(tmp_path):
    files = Files(tmp_path)
    files.edges = pd.concat([files.edges, files.edges[:200]])
    keys = {"raw": {"serve.py": COUNTING}, "model": COMMAND, **MEASURE_ONLY}
    assert "data.repeated_links" in files.refusal(**keys)
    files.run({"repeated_links": "keep"}, **keys)
    rows = table(files.out / "evidence/predictions.csv")
    counts = rows["node"].map(files.edges.stack().value_counts()).fillna(0).clip(0, 6)
    np.testing.assert_allclose(rows["submitted:repaid"].astype(float), 0.3 + 0.1 * counts)


def test_the_report_says_whether_recorded_scores_were_reproduced(files):
    source = "from torch_geometric.nn import GCN\nbuild = lambda: GCN(4, 4, 1, 2)"
    model = {"factory": "m.py:build", "untrained": True, "epochs": 2}
    files.nodes["income"] = files.nodes["income"].astype(float) / 1e5
    keys = {"data": {"features": FEATURES}, "raw": {"m.py": source}, **MEASURE_ONLY}
    files.run(model=model, **keys)
    assert "No recorded outputs were supplied" in (files.out / "report.html").read_text()
    rows = table(files.out / "evidence/predictions.csv")
    rows = rows.rename(columns={"submitted:repaid": "score"})[["node", "score"]]
    for count, is_doubted in ((20, True), (200, False)):
        rows[:count].to_csv(files.folder / "scores.csv", index=False)
        checked = model | {"predictions": "scores.csv", "score_class": "repaid"}
        doubts = files.run(model=checked, **keys).findings[0].doubts
        assert ("not_reproduced" in [each.kind for each in doubts]) == is_doubted
    assert "recorded outputs on all 200." in (files.out / "report.html").read_text()
    rows.assign(made="defaulted").to_csv(files.folder / "scores.csv", index=False)
    with pytest.raises(auditor.InputError, match="of its decisions differ"):
        files.run(model=checked | {"decision": "made"}, **keys)


def test_one_way_links_are_in_doubt_until_stated_and_a_named_reverse_is_added(tmp_path):
    bank = Bank(tmp_path)
    data = bank.data()
    data["account", "pays", "account"].edge_index = torch.tensor(
        bank.links["pays"][["a", "b"]].to_numpy().T.copy()
    )
    module = MODULES["HeteroConv"](data).eval()
    spec = bank.spec(**MEASURE_ONLY)
    mirrored = auditor.run(spec, model=module, pdf=False, out=tmp_path / "out")
    assert "not_reproduced" in [each.kind for each in mirrored.findings[0].doubts]
    spec["data"]["directed"] = True
    with pytest.raises(InputError, match="name it as that link’s `reverse`"):
        submit(spec, model=module)
    for name in set(LINKS) - {"pays"}:
        spec["data"]["edges"][name]["reverse"] = f"rev_{name}"
    scores = submit(spec, model=module)[1].outputs.scores[:40]
    np.testing.assert_allclose(scores, direct(module, data), atol=1e-5)


def test_stated_relations_are_passed_in_that_order_to_a_module_that_names_its_own(tmp_path):
    bank = Bank(tmp_path)
    module, usual = built("HGTConv", bank)
    data = bank.data()
    backwards = data.edge_types[::-1]
    with torch.no_grad():
        logits = module(data.x_dict, {key: data[key].edge_index for key in backwards})
    spec = bank.spec(model={"relations": [name for _, name, _ in backwards]})
    scores = submit(spec, model=module)[1].outputs.scores[:40]
    np.testing.assert_allclose(scores, probabilities(logits), atol=1e-5)
    assert np.abs(scores - usual).max() > 1e-4
