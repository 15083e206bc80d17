"""The audit folder: writing it whole, and checking it later."""
