"""The record of each task's results, by the name that `results.json` gives under `task`."""

from auditor.results.audit import Audit, Results
from auditor.results.lists import ListResults

RESULTS_OF: dict[str, type[Audit]] = {"classification": Results, "recommendation": ListResults}
