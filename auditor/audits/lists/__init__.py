"""The audit of a recommender."""
