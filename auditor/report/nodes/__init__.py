"""The report on a model that scores nodes."""
