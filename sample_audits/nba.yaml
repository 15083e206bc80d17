# NBA players and their Twitter links (Dai and Wang 2021).
# Put nba.csv and nba_relationship.txt, as published with FairGNN, in data/nba/.
title: NBA salaries, by country
about:
  model: Two-layer GCN baseline
  purpose: Predicts whether a player earns more than the median
data:
  nodes: data/nba/nba.csv
  edges: data/nba/nba_relationship.txt
  id: user_id
  recode:
    SALARY: {0: lower salary, 1: higher salary}
  label: SALARY
  favourable: higher salary
  unlabelled: [-1]
groups:
  - by: country
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: statistical_parity, tolerance: 0.10}
