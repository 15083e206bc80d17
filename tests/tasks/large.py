"""The synthetic example as a large graph would come, and some modules for it."""

import numpy as np
import pandas as pd

from tests.support import FEATURES

MODULES = {
    "gcn": "from torch_geometric.nn import GCN\nbuild = lambda: GCN(4, 16, 2, 2)",
    "sage": "from torch_geometric.nn import GraphSAGE\nbuild = lambda: GraphSAGE(4, 8, 2, 2)",
    "gat": "from torch_geometric.nn import GAT\nbuild = lambda: GAT(4, 8, 2, 2)",
    "deep": "from torch_geometric.nn import GCN\nbuild = lambda: GCN(4, 8, 3, 2)",
    "scaling": (
        "from torch_geometric.nn import GCN\n"
        "class Scaling(GCN):\n"
        "    def forward(self, x, edge_index):\n"
        "        return super().forward(x - x.mean(dim=0), edge_index)\n"
        "build = lambda: Scaling(4, 8, 2, 2)"
    ),
}


def in_parquet(files, module="gcn", data=None, **keys):
    """A spec for the tables as Parquet, with whole-number ids out of order and several files."""
    numbers = pd.Series(7 * np.arange(len(files.nodes))[::-1], files.nodes["customer_id"])
    features = files.nodes[FEATURES].astype(float)
    nodes = files.nodes.assign(**(features - features.mean()) / features.std())
    nodes["customer_id"] = numbers.to_numpy()
    (files.folder / "nodes").mkdir(exist_ok=True)
    for at, rows in enumerate(np.array_split(np.arange(len(nodes)), 2)):
        nodes.iloc[rows].to_parquet(
            files.folder / f"nodes/{at}.parquet", index=False, row_group_size=250
        )
    ends = {name: numbers[files.edges[name]].to_numpy() for name in files.edges.columns[:2]}
    pd.DataFrame(ends).to_parquet(files.folder / "edges.parquet")
    data = {"nodes": "nodes", "edges": "edges.parquet", "features": FEATURES} | (data or {})
    if module:
        keys["model"] = {"factory": "m.py:build", "untrained": True} | keys.get("model", {})
    return files.spec(data, {"m.py": MODULES.get(module, "")}, **keys)
