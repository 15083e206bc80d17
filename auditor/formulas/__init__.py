"""`remedy/README.md`: the advice as a formula, for a team to write in any language."""
