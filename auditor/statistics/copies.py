"""Counting where one entry stands for several rows that are alike, as in a long log's tally."""

import numpy as np


def people(size: int, copies: np.ndarray | None) -> np.ndarray:
    """Returns how many rows each of `size` entries stands for."""
    return np.ones(size, dtype=np.int64) if copies is None else copies


def count(flags: np.ndarray, copies: np.ndarray | None) -> int:
    """Returns how many rows the flagged entries stand for."""
    return int(flags.sum() if copies is None else copies[flags].sum())


def counts(
    codes: np.ndarray, copies: np.ndarray | None, among: np.ndarray | None = None, least: int = 0
) -> np.ndarray:
    """Returns the rows with each code, `among` some entries, and for at `least` so many codes."""
    chosen = slice(None) if among is None else among
    own = None if copies is None else copies[chosen]
    return np.bincount(codes[chosen], own, least).astype(np.int64)


def ranked(values: np.ndarray, ranks: np.ndarray | int, copies: np.ndarray | None) -> np.ndarray:
    """Returns the values at these places, from 0, among the rows in sorted order."""
    if copies is None:
        return np.sort(values)[ranks]
    order = np.argsort(values)
    return values[order][np.searchsorted(np.cumsum(copies[order]), ranks, side="right")]


def quantiles(
    values: np.ndarray, levels: np.ndarray | float, copies: np.ndarray | None
) -> np.ndarray:
    """Returns what `np.quantile` would of the rows."""
    if copies is None:
        return np.quantile(values, levels)
    places = np.asarray(levels) * (copies.sum() - 1)
    below, above = ranked(values, np.array([np.floor(places), np.ceil(places)]), copies)
    return below + (above - below) * (places % 1)
