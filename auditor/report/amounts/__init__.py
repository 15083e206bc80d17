"""The report on a model that gives amounts."""
