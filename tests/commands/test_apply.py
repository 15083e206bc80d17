"""A saved remedy on the audited graph, and on data that the audit never saw."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import auditor
from benchmarks import planted
from tests.support import Files, audit, table

QUIET = {"explanations": False, "causes": False}


def test_applying_to_the_audited_graph_reproduces_recommended_exactly(tmp_path):
    files = Files(tmp_path, 6000)
    remedies = {"try": "group_cutoffs", "accept": ["false_positive_rate", "impact_ratio"]}
    results = files.run(model={"epochs": 80}, mitigation=False, remedies=remedies, **QUIET)
    assert results.primary("recommended").value < 0.6 * results.findings[0].value
    assert (
        audit("apply", files.out, tmp_path / "spec.yaml", "--out", tmp_path / "out.csv").exit_code
        == 0
    )
    rows = table(tmp_path / "out.csv")
    assert list(rows)[:3] == ["node", "submitted", "recommended"]
    evidence = table(files.out / "evidence/predictions.csv")
    assert rows[list(rows)[:-2]].equals(evidence[list(rows)[:-2]])
    assert rows["group"].equals(evidence["group:degree"])
    reached = rows["submitted:repaid"].astype(float) >= rows["cutoff"].astype(float)
    assert (reached == (rows["recommended"] == "repaid")).all() and rows["cutoff"].nunique() == 2


def test_any_remedy_that_was_tried_can_be_named(finished):
    evidence = table(finished / "evidence/predictions.csv")
    spec = finished.parent / "spec.yaml"
    for remedy, subject in (
        ("edge_mask", "mitigated"),
        ("retraining", "alternative"),
        ("none", "submitted"),
    ):
        assert (
            auditor.apply(finished, spec, remedy=remedy)["recommended"].tolist()
            == evidence[subject].tolist()
        )


def test_a_new_table_is_encoded_as_the_audited_one_was(finished, tmp_path):
    """Without outcomes, shuffled, and beside strangers who would move any mean and add a region."""
    files = Files(tmp_path, 1200)
    strangers = files.nodes[:300].assign(
        customer_id=lambda rows: "N" + rows["customer_id"], income="9000000", region="abroad"
    )
    files.nodes = (
        pd.concat([files.nodes, strangers]).drop(columns="outcome").sample(frac=1, random_state=0)
    )
    files.nodes = files.nodes[files.nodes.columns[::-1]]
    with pytest.warns(UserWarning, match="Every row was used"):
        new = auditor.apply(finished, files.spec(), remedy="link_rule").set_index("node")
    old = auditor.apply(finished, finished.parent / "spec.yaml", remedy="link_rule").set_index(
        "node"
    )
    assert len(new) == 1500 and (old["recommended"] != old["submitted"]).any()
    np.testing.assert_allclose(
        new.loc[old.index, "recommended:repaid"], old["recommended:repaid"], atol=1e-4
    )


def test_what_cannot_be_applied_is_refused_with_the_reason(finished, files):
    def refusal(*options, out=files.folder / "out.csv"):
        outcome = audit("apply", finished, files.spec(), "--out", out, *options)
        assert outcome.exit_code == 2, outcome.output
        return outcome.stderr

    assert "only for the graph that was audited" in refusal("--remedy", "edge_mask")
    assert "Did you mean 'cutoff'" in refusal("--remedy", "cut_off")
    assert "one of the inputs" in refusal(out=files.folder / "nodes.csv")
    assert "one of the inputs" in refusal(out=files.folder / "spec.yaml")
    (files.folder / "notes.csv").write_text("mine")
    assert "did not write it" in refusal(out=files.folder / "notes.csv")
    assert "part of an audit" in refusal(out=finished / "evidence/predictions.csv")
    files.nodes = files.nodes.drop(columns="income")
    assert "income" in refusal()


def gap(rows, data):
    repaid = (data.y == 1).numpy()
    approved = (rows["recommended"] == "1").to_numpy()
    return abs(
        np.subtract(*(approved[repaid & (np.array(data.group) == name)].mean() for name in "ab"))
    )


def test_a_link_rule_narrows_the_gap_on_a_graph_that_it_never_saw_and_reads_no_group(tmp_path):
    spec = planted.spec(0, remedies={"try": ["link_rule"]}, mitigation=False, **QUIET)
    auditor.run(
        spec, data=planted.planted(["neighbours"], 0, 4000), out=tmp_path / "out", pdf=False
    )
    fresh = planted.planted(["neighbours"], 1, 8000)
    bare = Data(x=fresh.x, edge_index=fresh.edge_index)
    before, after = (
        auditor.apply(tmp_path / "out", data=bare, remedy=name) for name in ("none", "link_rule")
    )
    assert gap(after, fresh) < 0.7 * gap(before, fresh)


@pytest.mark.parametrize(
    ("model", "own"), [({}, True), ({"architecture": "gcn", "epochs": 20}, False)]
)
def test_the_teams_own_module_is_retrained_unless_an_architecture_is_named(tmp_path, model, own):
    torch.manual_seed(0)
    module = GraphSAGE(5, 8, 2, 2)
    weights = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    data = planted.planted(["own_features"], 0, 1000)
    data.train_mask = ~(data.val_mask | data.test_mask)
    spec = planted.spec(0, model=model, alternatives={"budget": 40}, mitigation=False, **QUIET)
    results = auditor.run(spec, data=data, model=module, out=tmp_path / "out", pdf=False)
    assert ("GraphSAGE module" in results.alternatives.design) == own
    assert (
        json.loads((tmp_path / "out/remedy/retraining.json").read_bytes())["design"] is None
    ) == own
    assert all(torch.equal(weights[name], tensor) for name, tensor in module.state_dict().items())
    rows = auditor.apply(tmp_path / "out", data=data, model=module, remedy="retraining")
    right = (rows["recommended"].astype(int) == data.y.numpy())[data.test_mask.numpy()].mean()
    (retrained,) = (each for each in results.options if each.remedy == "retraining")
    assert right == pytest.approx(retrained.quality)
