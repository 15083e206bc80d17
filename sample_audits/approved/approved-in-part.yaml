# A synthetic example. First write its data with prepare.py.
version: 1
title: Credit scores, with finer bands of age
about:
  model: Example scorecard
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
  - {by: ethnicity}
  - {by: age_band}
model:
  predictions: log.csv
  score: bureau_score
  score_class: repaid
  cutoff: 660
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: impact_ratio, tolerance: 0.80}
