"""A model in another process: what it is sent, and what happens when it misbehaves."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest

from auditor.errors import InputError
from auditor.explanations.cases import runs_on_subgraphs
from auditor.graph.frames import Tabulator
from auditor.graph.matrices import dense
from auditor.models.kinds.command import OverBudget
from auditor.models.queried import Queried
from auditor.population.dataset import prepare, read_source
from auditor.spec.loader import load
from tests.models.submitting import probabilities, submit
from tests.models.test_typed import Bank

SERVER = """
import json, os, random, subprocess, sys, time
import pyarrow, pyarrow.parquet as parquet

open("pids", "a").write(f"{os.getpid()} ")
for line in sys.stdin:
    request = json.loads(line)
    nodes, edges = (parquet.read_table(request[name]).to_pydict() for name in ("nodes", "edges"))
    assert "outcome" not in nodes
    ids, ends = nodes["customer_id"], edges["source"] + edges["target"]
    scores = [(1 + ends.count(each)) / 100 for each in ids]
    print("scoring", len(ids), file=sys.stderr)
    FAULT
    parquet.write_table(pyarrow.table({"customer_id": ids, "score": scores}), request["out"])
    print("done")
"""
WITH_A_CHILD = (
    "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)']);"
    " open('pids', 'a').write(str(child.pid));"
)


@pytest.fixture
def served(files):
    kinds = []

    def start(fault="pass", **keys):
        model = {"command": [sys.executable, "serve.py"], "score_class": "repaid"} | keys
        spec = files.spec(raw={"serve.py": SERVER.replace("FAULT", fault)}, model=model)
        return submit(spec, kinds=kinds)

    yield start
    kinds[0].close()


def running(files):
    pids = map(int, (files.folder / "pids").read_text().split())
    alive = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    alive = psutil.wait_procs([each for each in alive if each.status() != "zombie"], timeout=2)[1]
    return [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]


def test_a_command_starts_once_and_scores_graphs_until_its_budget_is_spent(files, served):
    dataset, submitted = served(calls=10)
    graph = dataset.graph
    np.testing.assert_allclose(submitted.outputs.scores[:, 1], (1 + graph.links.degree) / 100)
    half = graph.keeping(np.arange(graph.links.count) % 2 == 0)
    scores = probabilities(submitted.predictor.predict(half))[:, 1]
    np.testing.assert_allclose(scores, (1 + half.links.degree) / 100)
    assert runs_on_subgraphs(Queried(submitted.predictor, graph))
    assert (submitted.call_budget, submitted.predictor.server.calls) == (8, 5)
    assert submitted.repeats == []
    with pytest.raises(OverBudget, match="called 10 times"):
        for _ in range(6):
            submitted.predictor.predict(graph)
    assert len(running(files)) == 1


def test_a_random_command_is_asked_again(served):
    submitted = served("scores = [random.random() for _ in ids]")[1]
    assert len(submitted.repeats) == 5


@pytest.mark.parametrize(
    ("fault", "message", "keys"),
    [
        (WITH_A_CHILD + "1 / 0", r"(?s)ended with code 1.*ZeroDivisionError", {}),
        (WITH_A_CHILD + "time.sleep(60)", r"(?s)within 4 seconds.*scoring 400", {"timeout": 4}),
        ("ids[2] = 'ghost'", r"(?s)row 3, .*'ghost' is not a node.*scoring 400", {}),
        ("del ids[0], scores[0]", "no row for 1 nodes, such as 'C00001'", {}),
        ("print('done'); continue", "wrote nothing", {}),
    ],
)
def test_a_faulty_command_is_reported_with_its_log_and_stopped(files, served, fault, message, keys):
    with pytest.raises(InputError, match=message):
        served(fault, **keys)
    assert not running(files)


def test_a_command_written_as_for_a_shell_is_explained(served):
    with pytest.raises(InputError, match="No shell is used"):
        served(command="python serve.py")


def tabulator_of(spec):
    request = load(spec)
    source = read_source(request, supplied=False)
    graph = prepare(source, request.spec, 0).graph
    return Tabulator(source, graph, request.spec.data), graph


def test_the_tables_are_the_users_own_without_label_or_split(files):
    files.nodes["fold"] = ["train", "test"] * 200
    files.edges = files.edges.assign(note="x").sample(frac=1, random_state=0)
    files.edges.iloc[::2, :2] = files.edges.iloc[::2, 1::-1].to_numpy()
    files.edges.iloc[5, 1] = files.edges.iloc[5, 0]
    names = {"rename": {"outcome": "y", "sex": "gender"}, "label": "y", "split": "fold"}
    names["recode"] = {"gender": {"female": "woman"}}
    tabulator, graph = tabulator_of(files.spec(names, report={"pseudonymise": True}))
    frames = tabulator.frames(graph)
    nodes = pd.read_csv(files.folder / "nodes.csv").drop(columns=["outcome", "fold"])
    pd.testing.assert_frame_equal(frames.nodes[""], nodes, check_dtype=False)
    edges = pd.read_csv(files.folder / "edges.csv")
    pd.testing.assert_frame_equal(frames.edges[""], edges, check_dtype=False)


def test_changed_features_are_written_in_the_users_units(files):
    tabulator, graph = tabulator_of(files.spec())
    audited = tabulator.frames(graph).nodes[""]
    features = dense(graph.features)[::-1].copy()
    swapped = tabulator.frames(replace(graph, features=features)).nodes[""]
    expected = audited[::-1].reset_index(drop=True).assign(customer_id=audited["customer_id"])
    pd.testing.assert_frame_equal(swapped, expected)
    features[0, graph.feature_names.index("income")] = 0
    income = tabulator.frames(replace(graph, features=features)).nodes[""]["income"]
    assert income[0] == pytest.approx(graph.encoder.columns[1].mean)


def test_typed_tables_keep_parallel_links_and_give_copied_nodes_new_ids(tmp_path):
    bank = Bank(tmp_path, ("funds",))
    tabulator, graph = tabulator_of(bank.spec())
    frames = tabulator.frames(graph)
    assert "status" not in frames.nodes["loan"]
    for name in ("funds", "owns", "pays"):
        pd.testing.assert_frame_equal(frames.edges[name], pd.read_csv(tmp_path / f"{name}.csv"))

    edge = int(np.argmax(graph.links.link_type == 1))
    nodes = np.tile(graph.links.edges[:, edge], 2)
    links = graph.links.copied(nodes, np.array([edge, edge]), np.array([[0, 2], [1, 3]]))
    copies = tabulator.frames(graph.copied(nodes, links))
    assert copies.edges["funds"]["b"].tolist() == [100 + nodes[1], 140] == list(copies.scored_ids)
    assert copies.edges["owns"].empty


MODULE = """
import torch
from torch_geometric.nn import GraphSAGE

class Model(GraphSAGE):
    def forward(self, x, edge_index):
        return 4 * super().forward(x - x.new_tensor([0.5, 0.7]), edge_index)

def build():
    torch.manual_seed(1)
    return Model(2, 8, 2, 2)

if __name__ == "__main__":
    import json, sys
    import numpy as np, pandas as pd
    model = build()
    for line in sys.stdin:
        request = json.loads(line)
        nodes, edges = pd.read_parquet(request["nodes"]), pd.read_parquet(request["edges"])
        ids = pd.Index(nodes["customer_id"])
        ends = torch.tensor(np.stack([ids.get_indexer(edges[end]) for end in edges]))
        x = torch.tensor(nodes[["utilisation", "missed_payments"]].to_numpy("float32"))
        scores = model(x, torch.cat([ends, ends.flip(0)], 1)).softmax(1).detach()
        nodes["defaulted"], nodes["repaid"] = scores.T.numpy()
        nodes.to_parquet(request["out"])
        print("done")
"""


def test_one_module_gives_the_same_findings_by_factory_and_by_command(files):
    shared = {"data": {"features": ["utilisation", "missed_payments"]}, "raw": {"m.py": MODULE}}
    shared |= {"mitigation": False, "causes": False, "groups": [{"by": "degree"}, {"by": "sex"}]}
    own, served = (
        files.run(
            **shared, model=model | {"epochs": 1}, explanations={"comparators": 1, "flips": 0}
        )
        for model in (
            {"factory": "m.py:build", "untrained": True},
            {"command": [sys.executable, "m.py"]},
        )
    )
    assert own.findings[0].value > 0
    assert served.findings == own.findings
    assert [each.explanation.edges for each in served.counterfactuals] == [
        each.explanation.edges for each in own.counterfactuals
    ]
    assert served.comparators[0].features and served.comparators[0].similarity is None


def test_a_command_that_dies_after_its_first_answers_keeps_its_findings(files):
    fault = f"assert len(ends) == {2 * len(files.edges)}"
    model = {"command": [sys.executable, "s.py"], "score_class": "repaid", "epochs": 1}
    results = files.run(raw={"s.py": SERVER.replace("FAULT", fault)}, model=model)
    assert results.findings[0].interval and "The command fails" in results.flips.reason
    assert not running(files)
