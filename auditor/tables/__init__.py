"""Users' tables, whichever kind of file they came in, and what their columns hold."""
