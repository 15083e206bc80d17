"""Auditing a model that gives each user a list of items."""
