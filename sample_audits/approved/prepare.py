"""Writes a synthetic year of credit scores that mark nobody down, for the two specs beside it."""

from pathlib import Path

import numpy as np

from auditor.scaffold.example_log import log_table

log = log_table(penalty=0)
log["age"] = np.where(log["age_band"] == "18 to 39", "under 40", "40 and over")
is_minority = np.random.default_rng(0).random(len(log)) < 0.3
log["ethnicity"] = np.where(is_minority, "minority", "majority")
log.to_csv(Path(__file__).with_name("log.csv"), index=False)
