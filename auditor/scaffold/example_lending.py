"""A synthetic lending network in which thinly connected customers are at a real disadvantage.

Most links join customers who behave alike, so a GNN learns to trust them. Newcomers have one or
two links, often made through a broker to a stranger who defaults, and are judged by that stranger.
"""

import numpy as np
import pandas as pd

CUSTOMERS = 6_000
SPEC = """\
# A synthetic example: no row describes a real person. Run it with: audit run spec.yaml
version: 1
title: Credit limit model, annual review
about:
  model: Example credit limit GNN
  owner: Retail credit risk (example)
  purpose: Approves a higher limit for customers predicted to repay
  link: two customers who share an address, an employer or a broker
  period: one synthetic year
  use: credit
  auditor: Model risk (example)
  nouns: {case: customer, link: connection}
  decisions: {repaid: approved, defaulted: declined}
data:
  nodes: customers.csv
  edges: links.csv
  id: customer_id
  label: outcome
  favourable: repaid
  synthetic: true
groups:
  - by: degree
  - by: sex
    protected: female
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: impact_ratio, tolerance: 0.80}
stakes: {wrongly_favoured: 1500, wrongly_refused: 1000, currency: EUR, per_year: 50000}
explanations:
  actionable: [utilisation]
alternatives: true
seed: 0
"""


def example_files(customers: int = CUSTOMERS, seed: int = 7) -> dict[str, str]:
    """The two tables and their spec, as text by file name."""
    random = np.random.default_rng(seed)
    repaid = random.random(customers) < 0.65
    ids = np.array([f"C{number:05d}" for number in range(1, customers + 1)])

    def signal(strength: float) -> np.ndarray:
        return strength * (repaid - 0.5) + random.normal(size=customers)

    nodes = pd.DataFrame(
        {
            "customer_id": ids,
            "sex": random.choice(["female", "male", ""], customers, p=[0.485, 0.495, 0.02]),
            "income": np.exp(10.5 + 0.35 * signal(0.7)).round(-2).astype(int),
            "utilisation": (1 / (1 + np.exp(signal(0.9)))).round(2),
            "missed_payments": random.poisson(np.where(repaid, 0.5, 1.2)),
            "years_with_bank": np.exp(1.5 + 0.5 * signal(0.4)).round(1),
            "region": random.choice(["north", "south", "east", "west"], customers),
            "outcome": np.where(repaid, "repaid", "defaulted"),
        }
    )
    source, target = ids[_links(repaid, random)]
    tables = {
        "customers.csv": nodes,
        "links.csv": pd.DataFrame({"source": source, "target": target}),
    }
    files = {name: table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}
    return files | {"spec.yaml": SPEC}


def _links(repaid: np.ndarray, random: np.random.Generator) -> np.ndarray:
    newcomer = random.random(len(repaid)) < 0.45
    made = np.where(
        newcomer, 1 + random.poisson(0.5, len(repaid)), 2 + random.poisson(2, len(repaid))
    )
    source = np.repeat(np.arange(len(repaid)), made)
    alike = repaid[source] == (random.random(len(source)) < 0.92)
    brokered = newcomer[source] & (random.random(len(source)) < 0.5)
    to_repayer = alike & ~brokered
    popularity = random.lognormal(0, 0.6, len(repaid)) * ~newcomer
    target = np.empty_like(source)
    for outcome in (True, False):
        odds = popularity * (repaid == outcome)
        chosen = to_repayer == outcome
        target[chosen] = random.choice(len(repaid), chosen.sum(), p=odds / odds.sum())
    return np.unique(np.sort([source, target], axis=0)[:, source != target], axis=1)
