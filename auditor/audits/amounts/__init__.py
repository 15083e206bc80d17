"""An audit of amounts: its registration, analyses, evidence and commands."""
