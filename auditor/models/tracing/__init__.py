"""Recognising a team's module as layers that exact paths can be traced through."""
