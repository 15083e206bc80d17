"""A synthetic bank of customers, accounts and loans, with a team's module, audited to PDF."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from benchmarks.setup import arguments, publish
from benchmarks.timing import whole_audit

LINKS_PER_LOAN = 10
MODULE = """
import torch
from torch_geometric.nn import HeteroConv, SAGEConv

WIDTHS = {"customer": 1, "account": 2, "loan": 2}
RELATIONS = [
    ("customer", "owns", "account"),
    ("account", "funds", "loan"),
    ("account", "pays", "account"),
    ("account", "rev_owns", "customer"),
    ("loan", "rev_funds", "account"),
]


class Bank(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoders = torch.nn.ModuleDict({n: torch.nn.Linear(w, 16) for n, w in WIDTHS.items()})
        convs = (HeteroConv({key: SAGEConv(16, 16) for key in RELATIONS}) for _ in range(2))
        self.convs = torch.nn.ModuleList(convs)
        self.head = torch.nn.Linear(16, 2)

    def forward(self, x_dict, edge_index_dict):
        x = {name: self.encoders[name](each).relu() for name, each in x_dict.items()}
        for conv in self.convs:
            x = {name: each.relu() for name, each in conv(x, edge_index_dict).items()}
        return self.head(x["loan"])
"""
FEATURES = {"customer": ["tenure"], "account": ["balance", "overdrafts"], "loan": ["sum", "months"]}
SPEC = {
    "data": {
        "nodes": {
            name: {"file": f"{name}.parquet", "id": name, "features": own}
            for name, own in FEATURES.items()
        },
        "edges": {
            "owns": {
                "file": "account.parquet",
                "source": "customer.customer",
                "target": "account.account",
            },
            "funds": {"file": "loan.parquet", "source": "account.account", "target": "loan.loan"},
            "pays": {"file": "pays.parquet", "source": "account.payer", "target": "account.payee"},
        },
        "keep_links": ["owns", "funds"],
        "scored": "loan",
        "label": "outcome",
        "favourable": "repaid",
        "synthetic": True,
    },
    "groups": [{"by": "sex", "through": ["funds", "owns"]}],
    "model": {"factory": "bank.py:Bank", "weights": "bank.pt"},
}


def payments(sound: np.ndarray, female: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(2, payments), with payees by a power law. Most stay among the sound or the unsound.

    Sound women pay the unsound more often than sound men do, which is what opens a gap.
    """
    size = len(sound)
    count = (LINKS_PER_LOAN - 2) * size
    payer = random.integers(size, size=int(1.1 * count))
    stays = random.random(len(payer)) < np.where(female & sound, 0.35, 0.9)[payer]
    rank = random.random(len(payer)) ** 3
    of_each = [np.flatnonzero(sound == kind) for kind in (True, False)]
    payee = np.where(sound[payer] == stays, *(at[(rank * len(at)).astype(int)] for at in of_each))
    keys = np.unique((np.minimum(payer, payee) * size + np.maximum(payer, payee))[payer != payee])
    return np.stack(np.divmod(random.permutation(keys)[:count], size))


def tables(size: int, seed: int) -> dict[str, pd.DataFrame]:
    """Each of `size` customers has an account, which funds a loan."""
    random = np.random.default_rng(seed)
    sound = random.random(size) < 0.65
    female = random.random(size) < 0.5
    ids = np.arange(size)
    told = (random.normal(size=(5, size)) + [[0], [0.7], [-0.5], [0.2], [0]] * sound).astype("f4")
    outcome = np.where(sound ^ (random.random(size) < 0.05), "repaid", "defaulted")
    columns = {
        "customer": {"customer": ids, "tenure": told[0], "sex": np.where(female, "female", "male")},
        "account": {"account": ids, "customer": ids, "balance": told[1], "overdrafts": told[2]},
        "loan": {"loan": ids, "account": ids, "sum": told[3], "months": told[4]},
        "pays": dict(zip(("payer", "payee"), payments(sound, female, random), strict=True)),
    }
    columns["loan"]["outcome"] = outcome
    return {name: pd.DataFrame(own) for name, own in columns.items()}


def trained_weights() -> dict[str, torch.Tensor]:
    """The team's module, trained on another and smaller bank."""
    names: dict = {}
    exec(MODULE, names)
    torch.manual_seed(0)
    module = names["Bank"]()
    bank = tables(4000, 100)
    x = {name: torch.tensor(bank[name][own].to_numpy()) for name, own in FEATURES.items()}
    pays = torch.tensor(bank["pays"].to_numpy().T.copy())
    edges = dict.fromkeys(names["RELATIONS"], torch.arange(4000).repeat(2, 1))
    edges["account", "pays", "account"] = torch.hstack([pays, pays.flip(0)])
    repaid = torch.tensor((bank["loan"]["outcome"] == "repaid").to_numpy()).long()
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        cross_entropy(module(x, edges), repaid).backward()
        optimiser.step()
    return module.state_dict()


def write_bank(folder: Path, size: int) -> None:
    for name, table in tables(size, 0).items():
        table.to_parquet(folder / f"{name}.parquet")
    (folder / "bank.py").write_text(MODULE)
    torch.save(trained_weights(), folder / "bank.pt")


if __name__ == "__main__":
    options = arguments(__doc__, loans=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        write_bank(Path(scratch), options.loans)
        run = whole_audit(SPEC, Path(scratch, "spec.yaml"))
        results = json.loads(Path(scratch, "spec-audit/results.json").read_bytes())
    scope = results["scope"]
    gaps = {f["subject"]: 100 * f["value"] for f in reversed(results["findings"])}
    row = {
        "Loans": f"{options.loans:,}",
        "Links": f"{scope['edges']:,}",
        "Cases worked on": f"{scope['sample']['cases']:,}",
        "Remedy": f"`{results['recommendation']['remedy']}`",
        "Gap in points": f"{gaps['submitted']:.1f} to {gaps.get('recommended', np.nan):.1f}",
        "Traced": len(results["paths"]),
        "Peak GiB": f"{run.peak_gib:.1f}",
        "Seconds": f"{run.seconds:.0f}",
    }
    publish("typed-scale", list(row), [list(row.values())], options.write)
