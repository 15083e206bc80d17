title: Subjects of papers in Cora, by number of citations
about:
  owner: Library indexing (example)
  auditor: Model risk (example)
  purpose: Predicts a paper's subject
  nouns: {case: paper, link: citation}
data:
  dataset: cora
