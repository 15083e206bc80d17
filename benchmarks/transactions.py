"""Dated links: what the future does to an audit of Bitcoin OTC, and a million payments."""

import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import yaml

import auditor
from auditor.graph import neighbourhoods
from auditor.scaffold.example_fraud import SPEC, fraud_tables
from benchmarks.setup import arguments, data_folder, publish
from benchmarks.timing import whole_audit

TWO_HOPS = """
import torch
from torch_geometric.nn import GINEConv


class Screening(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = GINEConv(torch.nn.Linear(1, 8), edge_dim=3, aggr="mean")
        self.second = GINEConv(torch.nn.Linear(8, 1), edge_dim=3, aggr="mean")
        self.watched = GINEConv(torch.nn.Linear(1, 1), eps=-1, edge_dim=3, aggr="mean")
        for each in (self.watched.lin.weight, self.watched.lin.bias, self.watched.nn.bias):
            each.data.zero_()
        self.watched.nn.weight.data.fill_(5)

    def forward(self, x, edge_index, edge_attr):
        further = self.second(self.first(x, edge_index, edge_attr), edge_index, edge_attr)
        risk = self.watched(x, edge_index, edge_attr) + 0.2 * further
        return risk[edge_index[0], 0] + edge_attr @ torch.tensor([1.1, 1.6, 0]) - 3.4
"""


class SeeingTheFuture(neighbourhoods.Growing):
    """Each case is given every other link, with its label, as one static graph would give it."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self._keys = self._keys  # the draw stays each case's own
        self._times = np.full(len(self._times), np.inf)


def ratings(folder: Path, seed: int) -> Path:
    """Writes the spec of a baseline that foretells a bad rating from the ratings before it."""
    rows = pd.read_csv(data_folder() / "bitcoin_otc/ratings.csv")
    rows.assign(bad=1 * (rows["weight"] < 0)).to_csv(folder / "ratings.csv", index=False)
    traders = pd.DataFrame({"id": np.unique(rows[["source", "target"]])})
    traders.to_csv(folder / "traders.csv", index=False)
    link = {"file": "ratings.csv", "source": "trader.source", "target": "trader.target"}
    spec = {
        "title": "Bad ratings on Bitcoin OTC",
        "about": {"nouns": {"case": "rating"}, "decisions": {0: "trusted", 1: "flagged"}},
        "data": {
            "nodes": {"trader": {"file": "traders.csv", "id": "id"}},
            "edges": {"rates": link | {"time": "timestamp", "features": ["bad"]}},
            **{"scored": "rates", "label": "bad", "favourable": 0},
        },
        "groups": [{"by": "degree", "through": ["target"]}],
        "criteria": [{"metric": "equalized_odds"}],
        "seed": seed,
    }
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
    return folder / "spec.yaml"


def on_ratings(folder: Path, seeds: list[int], growing: type) -> list[str]:
    figures = []
    for seed in seeds:
        spec = ratings(folder, seed)
        quiet = {"mitigation": False, "remedies": False, "explanations": False, "causes": False}
        spec.write_text(spec.read_text() + yaml.safe_dump(quiet))
        with mock.patch.object(neighbourhoods, "Growing", growing):
            results = auditor.run(spec, pdf=False, cache=False)  # which cannot see the patch
        model = results.model
        figures.append([model.accuracy.value, model.usefulness.value, results.findings[0].value])
    accuracy, auc, gap = np.array(figures).T
    spread = f"{100 * gap.min():.1f} to {100 * gap.max():.1f}"
    return [f"{accuracy.mean():.1%}", f"{auc.mean():.3f}", f"{100 * gap.mean():.1f} ({spread})"]


def payments(folder: Path, count: int) -> dict:
    """Writes ten payments for each account. A third of those to shops go to a few hubs."""
    accounts, rows = fraud_tables(count // 10, count)
    random = np.random.default_rng(0)
    unwatched = accounts["account_id"][accounts["watched"] == 0]
    hubs = unwatched[~unwatched.isin(rows["payer"])].to_numpy()
    to_hub = rows["payee"].isin(hubs) & (random.random(count) < 1 / 3)
    rows.loc[to_hub, "payee"] = hubs[np.minimum(random.zipf(1.5, to_hub.sum()), len(hubs)) - 1]
    accounts.to_parquet(folder / "accounts.parquet")
    rows.drop(columns="part").to_parquet(folder / "payments.parquet")
    (folder / "model.py").write_text(TWO_HOPS, encoding="utf-8")
    spec = yaml.safe_load(SPEC.replace(".csv", ".parquet"))
    del spec["data"]["split"]
    model = {"factory": "model.py:Screening", "untrained": True, "score_class": "fraud"}
    return spec | {"model": model | {"fanout": [10, 10]}}


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2], payments=1_000_000, only="")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.only != "payments":
            ways = {"As it stood": neighbourhoods.Growing, "With the future": SeeingTheFuture}
            rows = [[name, *on_ratings(folder, options.seeds, way)] for name, way in ways.items()]
            publish("bitcoin", ["Graph", "Accuracy", "AUC", "Gap in points"], rows, options.write)
        if options.only != "ratings":
            counts = (options.payments // 10, options.payments)
            runs = [whole_audit(payments(folder, each), folder / "spec.yaml") for each in counts]
            rows = [
                [f"{count:,}", f"{run.peak_gib:.1f}", f"{run.seconds:.0f}", times]
                for count, run in zip(counts, runs, strict=True)
                for times in [f"{run.seconds / runs[0].seconds:.1f}"]
            ]
            header = ["Payments", "Peak GiB", "Seconds", "Times the smaller"]
            publish("payments-scale", header, rows, options.write)
