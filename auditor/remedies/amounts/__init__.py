"""Remedies for a model that gives amounts."""
