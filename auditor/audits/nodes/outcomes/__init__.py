"""What the chosen candidates do on held-out cases. Nothing here changes a choice."""
