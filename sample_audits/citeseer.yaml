title: Degree gaps on Citeseer
about:
  model: Two-layer GCN baseline
  purpose: Predicts a paper's subject
data:
  dataset: citeseer
