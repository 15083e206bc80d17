# German credit (Hofmann, UCI), with the similarity edges of Agarwal et al. 2021.
# Put german.csv and german_edges.txt, as published with NIFTY, in data/german/.
title: German credit, by gender and age
about:
  model: Two-layer GCN baseline
  purpose: Predicts whether a customer is a good credit risk
data:
  nodes: data/german/german.csv
  edges: data/german/german_edges.txt
  recode:
    GoodCustomer: {1: good risk, -1: bad risk}
  label: GoodCustomer
  favourable: good risk
groups:
  - by: Gender
    protected: Female
  - by: Age
    bands: [25, 60]
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: statistical_parity, tolerance: 0.10}
  - {metric: impact_ratio, tolerance: 0.80}
