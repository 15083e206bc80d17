"""A synthetic bank of customers, accounts and loans, in which women are judged by strangers.

Most payments join accounts whose owners behave alike, so a GNN learns to trust them. Many women's
accounts also pay rent to collectors' accounts, which look like those of defaulters and say nothing
about the payer. Women repay as often as men, and their own features are drawn in the same way.
"""

import numpy as np
import pandas as pd

CUSTOMERS = 8_000
SPEC = """\
# A synthetic example: no row describes a real person. Run it with: audit run spec.yaml
version: 1
title: Loan approval model on the payments network
about:
  model: Example loan approval GNN
  owner: Retail credit risk (example)
  auditor: Model risk (example)
  purpose: Approves loans predicted to be repaid
  link: a customer owning an account, an account funding a loan, or a payment between accounts
  period: one synthetic year
  use: credit
  nouns: {case: loan applicant}
  decisions: {repaid: approved, defaulted: declined}
data:
  nodes:
    customer: {file: customers.csv, id: customer_id, features: [age]}
    account: {file: accounts.csv, id: account_id, features: [balance, overdrafts]}
    loan: {file: loans.csv, id: loan_id, features: [amount, months]}
  edges:
    owns: {file: accounts.csv, source: customer.customer_id, target: account.account_id}
    funds: {file: loans.csv, source: account.account_id, target: loan.loan_id}
    pays: {file: payments.csv, source: account.payer, target: account.payee}
  keep_links: [owns, funds]  # a remedy may disregard payments only
  scored: loan
  label: outcome
  favourable: repaid
  synthetic: true
groups:
  - {by: sex, through: [funds, owns], protected: female}
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: impact_ratio, tolerance: 0.80}
stakes: {wrongly_favoured: 1500, wrongly_refused: 1000, currency: EUR, per_year: 20000}
seed: 0
"""


def payments_files(customers: int = CUSTOMERS, seed: int = 7) -> dict[str, str]:
    """One account for each customer, and a loan or two for all but the collectors."""
    random = np.random.default_rng(seed)
    female = random.random(customers) < 0.45
    collector = random.random(customers) < 0.03
    sound = (random.random(customers) < 0.65) & ~collector
    people = _ids("C", customers)
    accounts = _ids("A", customers)
    health = 0.9 * (sound - 0.5) - 1.5 * collector + random.normal(size=customers)
    funding = np.repeat(np.arange(customers), (1 + (random.random(customers) < 0.1)) * ~collector)
    repaid = sound[funding] ^ (random.random(len(funding)) < 0.02)
    payer, payee = accounts[_payments(sound, female, collector, random)]
    tables = {
        "customers.csv": {
            "customer_id": people,
            "sex": np.where(female, "female", "male"),
            "age": random.integers(20, 75, customers),
        },
        "accounts.csv": {
            "account_id": accounts,
            "customer_id": people,
            "balance": (3000 + 900 * health).round(-1).astype(int),
            "overdrafts": random.poisson(np.where(sound, 0.6, 1.5) + 2 * collector),
        },
        "loans.csv": {
            "loan_id": _ids("L", len(funding)),
            "account_id": accounts[funding],
            "amount": random.lognormal(9 - 0.1 * repaid, 0.5).round(-2).astype(int),
            "months": random.choice([12, 24, 36, 48], len(funding)),
            "outcome": np.where(repaid, "repaid", "defaulted"),
        },
        "payments.csv": {"payer": payer, "payee": payee},
    }
    files = {
        name: pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")
        for name, columns in tables.items()
    }
    return files | {"spec.yaml": SPEC}


def _ids(letter: str, count: int) -> np.ndarray:
    return np.array([f"{letter}{number:05d}" for number in range(1, count + 1)])


def _payments(
    sound: np.ndarray, female: np.ndarray, collector: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(2, payments) of accounts, with one for each pair."""
    people = np.flatnonzero(~collector)
    payer = np.repeat(people, 1 + random.poisson(1.5, len(people)))
    to_sound = sound[payer] == (random.random(len(payer)) < 0.92)
    payee = np.where(
        to_sound,
        random.choice(np.flatnonzero(sound), len(payer)),
        random.choice(np.flatnonzero(~sound & ~collector), len(payer)),
    )
    renting = people[random.random(len(people)) < np.where(female[people], 0.5, 0.03)]
    tenant = np.repeat(renting, 1 + random.poisson(1.5, len(renting)))
    rent = [tenant, random.choice(np.flatnonzero(collector), len(tenant))]
    pairs = np.hstack([[payer, payee], rent])
    pairs = pairs[:, pairs[0] != pairs[1]]
    return pairs[:, np.unique(np.sort(pairs, axis=0), axis=1, return_index=True)[1]]
