"""Why the submitted model has its gap, whom else it hits, and what would change a decision."""
