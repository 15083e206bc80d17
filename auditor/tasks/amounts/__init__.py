"""The node task for a model that gives amounts."""
