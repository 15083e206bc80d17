"""From tables, saved graphs and public datasets to one graph."""
