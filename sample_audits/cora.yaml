title: Degree gaps on Cora
about:
  model: Two-layer GCN baseline
  purpose: Predicts a paper's subject
  nouns: {case: paper, link: citation}
data:
  dataset: cora
