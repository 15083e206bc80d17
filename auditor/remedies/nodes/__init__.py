"""The remedies for a model that scores nodes."""
