title: Degree gaps on Coauthor CS
about:
  model: Two-layer GCN baseline
  purpose: Predicts an author's field
data:
  dataset: coauthor_cs
