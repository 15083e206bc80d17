"""The task of a model that gives each node an output: its split, and measuring on it."""
