# Schmidt and Witte's North Carolina release cohorts, with the edges of Agarwal et al. 2021.
# Put bail.csv and the gzipped bail_edges.txt, as published with NIFTY, in data/bail/.
title: Bail, by race and sex
about:
  model: Two-layer GCN baseline
  purpose: Predicts whether a released prisoner returns to prison
data:
  nodes: data/bail/bail.csv
  edges: data/bail/bail_edges.txt.gz
  label: RECID
  favourable: 0
  exclude: [TIME]  # recorded after the outcome, and gives it away
groups:
  - by: WHITE
    protected: 0
  - by: MALE
  - by: [WHITE, MALE]
criteria:
  - {metric: statistical_parity, tolerance: 0.05}
  - {metric: equal_opportunity, tolerance: 0.05}
  - {metric: impact_ratio, tolerance: 0.80}
alternatives:
  max_accuracy_loss: 0.04
