"""A synthetic insurer, whose model overcharges women through the drivers that they are linked to.

Most links join drivers of like risk, so a GNN learns to lean on them. Half of a woman's links go to
a riskier driver, which says nothing of her own claims. Sex has no effect on claims.
"""

import numpy as np
import pandas as pd

POLICIES = 6_000
SPEC = """\
# A synthetic example: no row describes a real person. Run it with: audit run spec.yaml
version: 1
title: Motor pricing model, annual review
about:
  model: Example motor pricing GNN
  owner: Motor pricing (example)
  auditor: Model risk (example)
  purpose: Quotes the expected cost of a year's claims
  link: two drivers who share a car or an address
  period: one synthetic year
  use: other
  unit: EUR
  nouns: {case: driver}
data:
  nodes: drivers.csv
  edges: links.csv
  id: policy
  label: claims_cost
  favourable: lower
  synthetic: true
groups:
  - by: sex
model: {output: amount}
criteria:
  - {metric: mean_gap, tolerance: 10, given: [risk_score]}
  - {metric: error_ratio}
seed: 0
"""


def pricing_files(policies: int = POLICIES, seed: int = 7) -> dict[str, str]:
    """The two tables and their spec, as text by file name."""
    random = np.random.default_rng(seed)
    risk = np.sort(random.normal(size=policies))
    female = random.random(policies) < 0.5
    source = np.repeat(np.arange(policies), 1 + random.poisson(1.5, policies))
    riskier = female[source] & (random.random(len(source)) < 0.5)
    wanted = risk[source] + random.normal(0, 0.3, len(source)) + 1.2 * riskier
    men = np.flatnonzero(~female)
    among_men = men[np.searchsorted(risk[men], wanted).clip(max=len(men) - 1)]
    target = np.where(riskier, among_men, np.searchsorted(risk, wanted).clip(max=policies - 1))
    crowded = wanted > risk[-policies // 100]  # or all these would go to the one riskiest driver
    target[crowded] = random.choice(men[-policies // 50 :], crowded.sum())
    ids = np.array([f"P{number:05d}" for number in random.permutation(policies) + 1])
    nodes = pd.DataFrame(
        {
            "policy": ids,
            "sex": np.where(female, "female", "male"),
            "risk_score": (50 + 12 * (risk + random.normal(0, 0.25, policies))).round(1),
            "car_age": random.integers(0, 16, policies),
            "region": random.choice(["north", "south", "east", "west"], policies),
            "claims_cost": (400 * np.exp(0.25 * risk) * random.gamma(25, 1 / 25, policies)).round(),
        }
    )
    ends = ids[np.unique(np.sort([source, target], axis=0)[:, source != target], axis=1)]
    links = pd.DataFrame({"source": ends[0], "target": ends[1]}).sort_values(["source", "target"])
    tables = {"drivers.csv": nodes.sort_values("policy"), "links.csv": links}
    files = {name: table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}
    return files | {"spec.yaml": SPEC}
