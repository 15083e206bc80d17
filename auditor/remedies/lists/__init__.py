"""The remedy for a recommender."""
