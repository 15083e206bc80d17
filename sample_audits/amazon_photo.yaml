title: Degree gaps on Amazon Photo
about:
  model: Two-layer GCN baseline
  purpose: Predicts a product's category
data:
  dataset: amazon_photo
