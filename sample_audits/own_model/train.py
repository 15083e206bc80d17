"""An ordinary PyG training script, for the synthetic tables that `audit init --example` writes.

Usage: python train.py FOLDER [EPOCHS]. It writes model.pt and the tables, with its split, here.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from model import build
from torch_geometric.utils import to_undirected

FEATURES = ["income", "utilisation", "missed_payments", "years_with_bank"]

source = Path(sys.argv[1])
here = Path(__file__).parent
people = pd.read_csv(source / "customers.csv")
links = pd.read_csv(source / "links.csv")
people["fold"] = np.random.default_rng(0).choice(
    ["train", "validation", "test"], len(people), p=[0.6, 0.2, 0.2]
)
ids = pd.Index(people["customer_id"])
edge_index = to_undirected(torch.tensor(np.stack([ids.get_indexer(links[end]) for end in links])))
x = torch.tensor(people[FEATURES].to_numpy(), dtype=torch.float32)
y = torch.tensor((people["outcome"] == "repaid").to_numpy(), dtype=torch.long)
train = torch.tensor((people["fold"] == "train").to_numpy())

torch.manual_seed(0)
model = build()
optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(int(sys.argv[2]) if sys.argv[2:] else 150):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(model(x, edge_index)[train], y[train]).backward()
    optimiser.step()

torch.save(model.state_dict(), here / "model.pt")
scores = model.eval()(x, edge_index).softmax(dim=1)[:, 1].detach().numpy()
people[["customer_id"]].assign(score=scores).to_csv(here / "scores.csv", index=False)
people.to_csv(here / "people.csv", index=False)
links.to_csv(here / "links.csv", index=False)
