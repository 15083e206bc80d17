"""The one typed graph that all data becomes: its links, its features, and excerpts of it."""
