# A synthetic example. First write its data with: audit init demo/log --example --kind log
version: 1
title: Credit scores before September, by sex and age
about:
  model: Example bureau scorecard
  owner: Retail credit risk (example)
  auditor: Model risk (example)
  purpose: Approves applicants who score 660 or more
  period: January to August 2025
  use: credit
  nouns: {case: applicant}
  decisions: {repaid: approved, defaulted: declined}
data:
  nodes: ../demo/log/log.csv
  id: application
  label: outcome
  favourable: repaid
  cluster: household
  period: month
  where: {month: [2025-01, 2025-02, 2025-03, 2025-04, 2025-05, 2025-06, 2025-07, 2025-08]}
  synthetic: true
groups:
  - {by: sex, protected: female}
  - {by: age_band}
model:
  predictions: ../demo/log/log.csv
  score: bureau_score
  score_class: repaid
  cutoff: 660
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: impact_ratio, tolerance: 0.80}
