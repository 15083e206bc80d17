"""Putting each node in a class."""
