title: Subjects of papers in Cora, by number of citations
about:
  model: Subject classifier
  purpose: Predicts a paper's subject
  nouns: {case: paper, link: citation}
data:
  dataset: cora
