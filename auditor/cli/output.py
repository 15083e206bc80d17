"""Printing users' text so that it cannot act on a terminal."""

import re

import click

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """The text with each control character spelt out as an escape."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", str(text))


def echo(text: object, *, err: bool = False) -> None:
    click.echo(plain(text), err=err)
