"""Sentences, figures and documents, from the results alone."""
