"""Synthetic dated payments, and a supplied model that blocks those of people who send money home.

The model distrusts a payer whose earlier payments went to accounts on a watch list. That catches
frauds, which mules receive. But remittance agents are on the list too, and customers from abroad
pay them. Those customers commit fraud no more often than anybody else.
"""

import numpy as np
import pandas as pd
from safetensors.numpy import save
from scipy.special import expit

ACCOUNTS, PAYMENTS = 2_500, 12_000
# The model's log-odds of fraud: a constant, then the weights of these.
BIAS, OF_SIZE, OF_NIGHT, OF_WATCHED_SHARE = -3.4, 1.1, 1.6, 5.0
SPEC = """\
# A synthetic example: no row describes a real person. Run it with:
#   audit run spec.yaml --trust-code
version: 1
title: Payment fraud model
about:
  model: Example payment screening GNN
  owner: Financial crime analytics (example)
  auditor: Model risk (example)
  purpose: Blocks payments predicted to be fraudulent
  link: one that the payer or the payee had made or received by then
  period: one synthetic year
  nouns: {case: payment, link: earlier payment}
  decisions: {genuine: allowed, fraud: blocked}
data:
  nodes:
    account: {file: accounts.csv, id: account_id, features: [watched], time: opened_on}
  edges:
    pays:
      file: payments.csv
      id: payment_id
      source: account.payer
      target: account.payee
      time: paid_at  # each payment is scored on what was known by then
      features: [size, night, remittance]
  scored: pays
  label: outcome
  favourable: genuine
  split: part
  synthetic: true
model:
  factory: model.py:Screening
  weights: model.safetensors
  predictions: scores.csv  # the owner's own scores, which the audit must reproduce
  score_class: fraud
  cutoff: 0.5
groups:
  - {by: origin, through: [source], protected: abroad}
criteria:
  - {metric: equal_opportunity, tolerance: 0.05}
stakes: {wrongly_favoured: amount, wrongly_refused: 40, currency: EUR, per_year: 2000000}
seed: 0
"""
MODEL = '''\
"""A payment classifier: one round of GINE, then a linear head on each payment and its payer."""

import torch
from torch_geometric.nn import GINEConv


class Screening(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = GINEConv(torch.nn.Linear(1, 1), eps=-1, edge_dim=3, aggr="mean")
        self.head = torch.nn.Linear(4, 1)

    def forward(self, x, edge_index, edge_attr):
        watched_share = self.conv(x, edge_index, edge_attr)
        return self.head(torch.cat([watched_share[edge_index[0]], edge_attr], dim=1))
'''


def fraud_tables(accounts: int, payments: int, seed: int = 7) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the accounts and their payments, in order of time."""
    random = np.random.default_rng(seed)
    role = random.choice(["customer", "shop", "agent", "mule"], accounts, p=[0.6, 0.34, 0.03, 0.03])
    abroad = random.random(accounts) < 0.3
    taken_over = random.random(accounts) < 0.12

    def any_of(kind: str) -> np.ndarray:
        return random.choice(np.flatnonzero(role == kind), payments)

    payer = any_of("customer")
    fraud = random.random(payments) < np.where(taken_over[payer], 0.55, 0.015)
    remittance = ~fraud & (random.random(payments) < np.where(abroad[payer], 0.4, 0.02))
    to_mule = fraud & (random.random(payments) < 0.8)
    payee = np.select([to_mule, remittance], [any_of("mule"), any_of("agent")], any_of("shop"))
    size = (random.normal(size=payments) + 1.5 * fraud).round(2)
    seconds = np.sort(random.choice(365 * 86_400, payments, replace=False))
    ids = np.array([f"A{number:06d}" for number in range(1, accounts + 1)])
    people = {
        "account_id": ids,
        "origin": np.where(abroad, "abroad", "home"),
        "watched": np.isin(role, ["agent", "mule"]).astype(int),
        "opened_on": np.datetime64("2024-12-31") - random.integers(3000, size=accounts),
    }
    rows = {
        "payment_id": [f"P{number:07d}" for number in range(1, payments + 1)],
        "payer": ids[payer],
        "payee": ids[payee],
        "paid_at": np.datetime64("2025-01-01T00:00:00") + seconds,
        "amount": (60 * np.exp(0.8 * size)).round(2),
        "size": size,
        "night": (random.random(payments) < np.where(fraud, 0.5, 0.1)).astype(int),
        "remittance": remittance.astype(int),
        "outcome": np.where(fraud, "fraud", "genuine"),
        "part": np.array(["train", "validation", "test"])[
            np.digitize(np.arange(payments) / payments, [0.4, 0.7])
        ],
    }
    return pd.DataFrame(people), pd.DataFrame(rows)


def owners_scores(accounts: pd.DataFrame, payments: pd.DataFrame) -> pd.Series:
    """Returns the chance of fraud, from running totals, as the owner's own system has it."""
    watched = payments["payee"].map(accounts.set_index("account_id")["watched"])
    so_far = watched.groupby(payments["payer"])
    share = so_far.cumsum() / (so_far.cumcount() + 1)
    own = OF_SIZE * payments["size"] + OF_NIGHT * payments["night"]
    return expit(BIAS + own + OF_WATCHED_SHARE * share)


def fraud_files(accounts: int = ACCOUNTS, payments: int = PAYMENTS) -> dict[str, str | bytes]:
    """The tables, the model with its weights and scores, and the spec."""
    people, rows = fraud_tables(accounts, payments)
    scores = rows[["payment_id"]].assign(score=owners_scores(people, rows).round(6))
    weights = {
        "conv.eps": [-1],
        "conv.nn.weight": [[1]],
        "conv.nn.bias": [0],
        "conv.lin.weight": [[0, 0, 0]],
        "conv.lin.bias": [0],
        "head.weight": [[OF_WATCHED_SHARE, OF_SIZE, OF_NIGHT, 0]],
        "head.bias": [BIAS],
    }
    tables = {"accounts.csv": people, "payments.csv": rows, "scores.csv": scores}
    return {
        **{name: each.to_csv(index=False, lineterminator="\n") for name, each in tables.items()},
        "model.py": MODEL,
        "model.safetensors": save({k: np.array(v, np.float32) for k, v in weights.items()}),
        "spec.yaml": SPEC,
    }
