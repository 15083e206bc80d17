"""The audit of a model that scores nodes."""
