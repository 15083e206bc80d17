# Each item names what would be evidence for it; `owner` and `outside` never come from an audit.
# An entry with no `where` applies in any jurisdiction, and one with no `use` to any use.
checked: December 2026
clauses:
  - clause: EU AI Act Art. 9(5), 9(8)
    where: [eu]
    items:
      Residual risk judged acceptable: owner
      Testing against metrics: findings
      Thresholds fixed before the test: tolerance
  - clause: EU AI Act Art. 10(2)(f)–(h), 10(3)
    where: [eu]
    items: {Data examined for bias and gaps: scope, Measures against bias: remedies}
  - clause: EU AI Act Art. 13(3)(b)(ii), (iv), (v)
    where: [eu]
    items:
      Accuracy: accuracy
      Means of explaining output: explained
      Performance for groups: findings
  - clause: EU AI Act Art. 15(3), (4)
    where: [eu]
    items:
      Declared accuracy: accuracy
      Robustness of the finding to other settings: sensitivity
      Feedback loops and security: outside
  - clause: EU AI Act Art. 72, 86
    where: [eu]
    note: &unofficial >-
      The rows for AI Act Art. 72 and 86, the GDPR, Regulation B and the FCRA, where listed, rest on
      unofficial copies and commentary, and Art. 72 on its title alone.
    items:
      Monitoring after release: periods
      For Annex III systems, an explanation to the person affected: owner
  - clause: EU AI Act Annex IV 2(b), (d), (g), 3, 4
    where: [eu]
    items:
      Trade-offs made: remedies
      Accuracy by group: group_accuracy
      Data provenance, signatures and the reasons for these metrics: owner
  - clause: GDPR Art. 22, 15(1)(h)
    where: [eu]
    note: *unofficial
    items:
      Human review of solely automated decisions: owner
      Meaningful information on their logic: owner
  - clause: NIST AI RMF MEASURE 2.9, 2.11
    items: {The model is explained: explained, Fairness is evaluated and recorded: findings}
  - clause: NYC Local Law 144, 6 RCNY 5-301
    where: [nyc]
    use: employment
    items:
      Rates and ratios by sex, by race or ethnicity, and by both: demographics
      An independent auditor: outside
  - clause: 29 CFR 1607.3(B), 1607.4(D)
    where: [us, nyc]
    use: employment
    note: 29 CFR 1607.3(B) was checked in its 2006 edition.
    items:
      A search for alternatives with less adverse impact: remedies
      The four-fifths ratio with its sample size and significance: four_fifths
  - clause: US SR 26-2 section V
    where: [us, nyc]
    use: credit
    items:
      Outcomes analysis: group_accuracy
      Ongoing monitoring: periods
      Conceptual soundness: owner
  - clause: ECOA and Regulation B, 12 CFR 1002.4(a), 1002.6(b)(1), 1002.9(b)(2)
    where: [us, nyc]
    use: credit
    note: >-
      By law firms’ notes, the effects test left Regulation B on 21 July 2026. Refer any cut-off by
      a protected attribute to counsel.
    items:
      No use of a prohibited basis, or of an intentional proxy for it: proxies
      Specific reasons for an adverse action: owner
  - clause: FCRA, 15 USC 1681m(a)(2)
    where: [us, nyc]
    use: credit
    note: *unofficial
    items:
      The key factors of a credit score in an adverse action, which this report’s cases are not: owner
