"""From users' files to one graph, its labels, its split and its groups."""
