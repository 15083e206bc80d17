"""Built-in, supplied and recorded models."""
