title: Credit limit model, as its owner trained it
about:
  model: Example credit limit GNN
  owner: Retail credit risk (example)
  auditor: Model risk (example)
  nouns: {case: customer}
  decisions: {repaid: approved, defaulted: declined}
  link: two customers who share an address, an employer or a broker
  period: one synthetic year
  use: credit
data:
  nodes: people.csv
  edges: links.csv
  id: customer_id
  label: outcome
  favourable: repaid
  features: [income, utilisation, missed_payments, years_with_bank]
  split: fold
  synthetic: true
groups:
  - by: degree
  - by: sex
    protected: female
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
stakes: {wrongly_favoured: 1500, wrongly_refused: 1000, currency: EUR, per_year: 50000}
model:
  factory: model.py:build
  weights: model.pt
  classes: [defaulted, repaid]
  predictions: scores.csv  # the owner's own scores, which the audit must reproduce
  score: score
  score_class: repaid
