"""What a model is for. A task owns its split, and keeps the held-out outcomes from remedies."""
