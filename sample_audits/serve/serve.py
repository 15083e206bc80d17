"""A GNN's embeddings, fed to gradient-boosted trees, behind the audit's `model.command`.

It trains once on start, from the tables that train.py in ../own_model writes. A real one would
load its saved model instead. Only the loop at the end is the audit's protocol.
"""

import json
import sys

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from torch_geometric.nn import GraphSAGE
from torch_geometric.utils import to_undirected

FEATURES = ["income", "utilisation", "missed_payments", "years_with_bank"]

people = pd.read_csv("../own_model/people.csv")
links = pd.read_csv("../own_model/links.csv")
train = (people["fold"] == "train").to_numpy(copy=True)
repaid = (people["outcome"] == "repaid").to_numpy(dtype=np.int64)
mean = people.loc[train, FEATURES].mean()
spread = people.loc[train, FEATURES].std()


def tensors(nodes: pd.DataFrame, edges: pd.DataFrame) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.tensor(((nodes[FEATURES] - mean) / spread).to_numpy(dtype=np.float32))
    ids = pd.Index(nodes["customer_id"])
    ends = np.stack([ids.get_indexer(edges[end]) for end in ("source", "target")])
    return x, to_undirected(torch.tensor(ends))


@torch.no_grad()
def embeddings(x: torch.Tensor, edge_index: torch.Tensor) -> np.ndarray:
    return torch.cat([x, gnn(x, edge_index)], dim=1).numpy()


torch.manual_seed(0)
graph = tensors(people, links)
gnn = GraphSAGE(len(FEATURES), 16, num_layers=2, out_channels=8)
head = torch.nn.Linear(8, 2)
optimiser = torch.optim.Adam([*gnn.parameters(), *head.parameters()], lr=0.01)
for _ in range(60):
    optimiser.zero_grad()
    logits = head(gnn(*graph))
    torch.nn.functional.cross_entropy(logits[train], torch.tensor(repaid[train])).backward()
    optimiser.step()
trees = HistGradientBoostingClassifier(max_iter=60, max_depth=3, random_state=0)
trees.fit(embeddings(*graph)[train], repaid[train])

for line in sys.stdin:
    request = json.loads(line)
    nodes = pd.read_parquet(request["nodes"])
    edges = pd.read_parquet(request["edges"])
    score = trees.predict_proba(embeddings(*tensors(nodes, edges)))[:, 1]
    nodes[["customer_id"]].assign(score=score).to_parquet(request["out"])
    print("done", flush=True)
