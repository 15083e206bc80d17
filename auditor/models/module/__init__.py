"""Loading, checking and calling a team's own torch module."""
