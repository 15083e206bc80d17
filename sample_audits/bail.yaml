# Schmidt and Witte's North Carolina release cohorts, with the edges of Agarwal et al. 2021.
# Put bail.csv and the gzipped bail_edges.txt, as published with NIFTY, in data/bail/.
title: Bail, by race and sex
about:
  model: Two-layer GCN baseline
  purpose: Predicts whether a released prisoner returns to prison
data:
  nodes: data/bail/bail.csv
  edges: data/bail/bail_edges.txt.gz
  rename: {RECID: outcome, WHITE: race, MALE: sex}
  recode:
    outcome: {0: stays out, 1: returns}
    race: {0: not white, 1: white}
    sex: {0: female, 1: male}
  label: outcome
  favourable: stays out
  exclude: [TIME]  # recorded after the outcome, and gives it away
groups:
  - by: race
    protected: not white
  - by: sex
  - by: [race, sex]
criteria:
  - {metric: statistical_parity, tolerance: 0.05}
  - {metric: equal_opportunity, tolerance: 0.05}
  - {metric: impact_ratio, tolerance: 0.80}
alternatives:
  max_accuracy_loss: 0.04
