title: Degree gaps on PubMed
about:
  model: Two-layer GCN baseline
  purpose: Predicts a paper's subject
data:
  dataset: pubmed
