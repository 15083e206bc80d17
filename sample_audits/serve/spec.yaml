# First run: python ../own_model/train.py FOLDER, which writes the tables with their split.
title: Credit limit model, GNN embeddings into boosted trees
about:
  link: two customers who share an address, an employer or a broker
  period: one synthetic year
  use: credit
data:
  nodes: ../own_model/people.csv
  edges: ../own_model/links.csv
  id: customer_id
  label: outcome
  favourable: repaid
  features: [income, utilisation, missed_payments, years_with_bank]
  split: fold
  synthetic: true
groups:
  - by: degree
  - {by: sex, protected: female}
model:
  command: [python, serve.py]
  score_class: repaid
