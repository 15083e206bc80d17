# Each item names what would be evidence for it; `owner` and `outside` never come from an audit.
checked: December 2026
clauses:
  - clause: EU AI Act Art. 9(5)
    items: {Residual risk judged acceptable: owner}
  - clause: EU AI Act Art. 9(8)
    items: {Testing against metrics: findings, Thresholds fixed before the test: owner}
  - clause: EU AI Act Art. 10(2)(f)–(h), 10(3)
    items: {Data examined for bias and gaps: scope, Measures against bias: mitigation}
  - clause: EU AI Act Art. 13(3)(b)(ii), (iv), (v)
    items: {Accuracy: model, Means of explaining output: cases, Performance for groups: findings}
  - clause: EU AI Act Art. 15(3), (4)
    items:
      Declared accuracy: model
      Robustness of the finding to other settings: sensitivity
      Feedback loops and security: outside
  - clause: EU AI Act Annex IV 2(b), (d), (g), 3, 4
    items:
      Trade-offs made: mitigation
      Accuracy by group: findings
      Data provenance, signatures and the reasons for these metrics: owner
  - clause: NIST AI RMF MEASURE 2.9, 2.11
    items: {The model is explained: cases, Fairness is evaluated and recorded: findings}
  - clause: NYC Local Law 144, 6 RCNY 5-301
    items:
      Rates and ratios by sex, by race or ethnicity, and by both: demographics
      An independent auditor: outside
  - clause: 29 CFR 1607.4(D)
    items: {The four-fifths ratio with its sample size and significance: four_fifths}
  - clause: US SR 26-2 section V
    items: {Outcomes analysis: findings, Conceptual soundness and ongoing monitoring: owner}
