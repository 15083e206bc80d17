# ProPublica's Broward County defendants (Angwin et al. 2016). Put their table in data/compas/.
title: COMPAS risk scores, by race
data:
  nodes: data/compas/compas.csv
  label: two_year_recid
  favourable: did not reoffend
  recode: {race: {African-American: Black}, two_year_recid: {0: did not reoffend, 1: reoffended}}
groups: [{by: race, reference: Caucasian}]
model: {predictions: data/compas/compas.csv, score: decile_score, score_class: reoffended,
  cutoff: 5, classes: [did not reoffend, reoffended]}
criteria: [{metric: false_positive_rate, positive: reoffended}]
