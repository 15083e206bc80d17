title: Degree gaps on Amazon Computers
about:
  model: Two-layer GCN baseline
  purpose: Predicts a product's category
data:
  dataset: amazon_computers
