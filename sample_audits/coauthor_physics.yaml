title: Degree gaps on Coauthor Physics
about:
  model: Two-layer GCN baseline
  purpose: Predicts an author's field
data:
  dataset: coauthor_physics
