"""The report on a recommender. It speaks of users, items and lists."""
