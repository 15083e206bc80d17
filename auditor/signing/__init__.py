"""Signing an audit's PDF, and checking the signatures."""
