"""What `audit init` writes: drafts of specs, and synthetic examples."""
