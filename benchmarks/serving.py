"""A loaded remedy: on one row beside `auditor.apply`, and on a subgraph beside the model alone."""

import io
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GCN

import auditor
from auditor.graph.matrices import dense
from auditor.scaffold.example_lending import example_files
from benchmarks.setup import GRAPHS, arguments, audited, graph_spec, publish

FEATURES = ["income", "utilisation", "missed_payments", "years_with_bank", "region"]
SUBGRAPH = 5000  # nodes
QUICK = {"explanations": False, "causes": False}


def milliseconds(work: Callable[[], object]) -> float:
    return 1000 * float(np.median(timeit.repeat(work, number=1, repeat=31)))


def compared(name: str, ours: Callable[[], object], other: Callable[[], object]) -> list[str]:
    times = [milliseconds(each) for each in (ours, other)]
    return [name, *(f"{each:.1f}" for each in times), f"{times[0] / times[1]:.2f}"]


def one_row(folder: Path) -> list[list[str]]:
    """The lending example's customers, as a log whose score is by income alone."""
    log = pd.read_csv(io.StringIO(example_files()["customers.csv"]))
    log["score"] = log["income"].rank(pct=True)
    file = str(folder / "row.csv")
    row = log[:1].drop(columns="outcome")
    row.to_csv(file, index=False)
    model = {"score": "score", "score_class": "repaid", "cutoff": 0.3}
    spec = {
        "data": {"label": "outcome", "favourable": "repaid", "features": FEATURES},
        "model": model,
        "groups": [{"by": "sex"}],
        "remedies": {"may_use_group": True},
    }
    auditor.run(spec, data=log, out=folder / "log", pdf=False)
    batch = {"data": {"nodes": file}, "model": model | {"predictions": file}}
    return [
        compared(
            f"`{remedy}`",
            partial(auditor.load_remedy(folder / "log", remedy=remedy), row),
            partial(auditor.apply, folder / "log", batch, remedy=remedy),
        )
        for remedy in ("cutoff", "group_cutoffs", "rescoring")
    ]


def subgraph(folder: Path, name: str) -> list[list[str]]:
    """PyG's GCN with 64 hidden units, on random nodes with the links among them."""
    dataset = audited(graph_spec(name, model={"epochs": 1})).task.dataset
    graph = Data(
        x=torch.tensor(dense(dataset.graph.features)),
        edge_index=torch.tensor(dataset.graph.links.arcs().ends),
        y=torch.tensor(dataset.labels),
    )
    torch.manual_seed(0)
    model = GCN(graph.num_features, 64, 2, int(graph.y.max()) + 1)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(20):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(graph.x, graph.edge_index), graph.y).backward()
        optimiser.step()
    remedies = ["cutoff", "rescoring", "link_rule"]
    spec = QUICK | {"mitigation": False, "remedies": {"try": remedies}}
    auditor.run(spec, data=graph, model=model, out=folder / name, pdf=False)
    part = graph.subgraph(torch.randperm(graph.num_nodes)[:SUBGRAPH])
    return [
        compared(
            f"`{remedy}`, {GRAPHS[name]}",
            partial(auditor.load_remedy(folder / name, model=model, remedy=remedy), part),
            torch.no_grad()(partial(model.eval(), part.x, part.edge_index)),
        )
        for remedy in remedies
    ]


if __name__ == "__main__":
    options = arguments(__doc__, graphs=["amazon_photo", "pubmed"])
    with tempfile.TemporaryDirectory() as scratch:
        header = ["One row", "Loaded, ms", "`auditor.apply`", "Ratio"]
        publish("serving-row", header, one_row(Path(scratch)), options.write)
        rows = [row for name in options.graphs for row in subgraph(Path(scratch), name)]
        header = [f"{SUBGRAPH:,} nodes", "Loaded, ms", "The model alone", "Ratio"]
        publish("serving-graph", header, rows, options.write)
