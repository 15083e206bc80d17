"""The task of a recommender, which gives each user a list of items."""
