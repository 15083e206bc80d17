"""A synthetic year of credit scores. From September, a new scorecard marks women down."""

import numpy as np
import pandas as pd

APPLICATIONS = 48_000
FIRST_UNFAIR_MONTH = 9
PENALTY = 35
SPEC = """\
# A synthetic example: no row describes a real person. Run it with: audit run spec.yaml
version: 1
title: Credit scores, a year of applications
about:
  model: Example bureau scorecard
  owner: Retail credit risk (example)
  auditor: Model risk (example)
  purpose: Approves applicants who score 660 or more
  period: January to December 2025
  use: credit
  nouns: {case: applicant}
  decisions: {repaid: approved, defaulted: declined}
data:
  nodes: log.csv
  id: application
  label: outcome
  favourable: repaid
  cluster: household
  period: month
  synthetic: true
groups:
  - {by: sex, protected: female}
model:
  predictions: log.csv
  score: bureau_score
  score_class: repaid
  cutoff: 660
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: statistical_parity, tolerance: 0.10, given: [income_band]}
seed: 0
"""


def log_table(
    applications: int = APPLICATIONS, seed: int = 7, penalty: int = PENALTY
) -> pd.DataFrame:
    """Outcomes are known for everyone, and depend on neither sex nor month."""
    random = np.random.default_rng(seed)
    household = random.integers(int(0.8 * applications), size=applications)
    means = 0.6 * random.normal(size=applications)[household] + 0.8 * random.normal(
        size=applications
    )
    month = np.sort(random.integers(1, 13, applications))
    female = random.random(applications) < 0.48
    marked_down = female & (month >= FIRST_UNFAIR_MONTH)
    score = 690 + 50 * means + 20 * random.normal(size=applications) - penalty * marked_down
    repaid = random.random(applications) < 1 / (1 + np.exp(-2.2 - 1.4 * means))
    income = np.digitize(means + 1.5 * random.normal(size=applications), [-0.8, 0.8])
    ages = ["18 to 39", "40 to 64", "65 to 89", "90 and over"]
    age_band = random.choice(ages, applications, p=[0.42, 0.38, 0.1995, 0.0005])
    return pd.DataFrame(
        {
            "application": np.char.mod("A%07d", np.arange(1, applications + 1)),
            "household": np.char.mod("H%07d", household),
            "month": np.char.mod("2025-%02d", month),
            "sex": np.where(female, "female", "male"),
            "age_band": age_band,
            "income_band": np.array(["low", "middle", "high"])[income],
            "bureau_score": score.clip(300, 850).round().astype(int),
            "outcome": np.where(repaid, "repaid", "defaulted"),
        }
    )


def log_files(applications: int = APPLICATIONS, seed: int = 7) -> dict[str, str]:
    """The log and its spec."""
    text = log_table(applications, seed).to_csv(index=False, lineterminator="\n")
    return {"log.csv": text, "spec.yaml": SPEC}
