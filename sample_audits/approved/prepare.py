"""Writes a synthetic year of credit scores that mark nobody down, for the two specs beside it."""

from pathlib import Path

from auditor.scaffold.example_log import log_table

log_table(penalty=0).to_csv(Path(__file__).with_name("log.csv"), index=False)
