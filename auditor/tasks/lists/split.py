"""Which links train, which choose, and which are measured."""

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.graph.graph import TEST, TRAIN, UNUSED, VALIDATION
from auditor.graph.link_table import LinkTable
from auditor.population.split import parts_in
from auditor.spec.data import DataSpec
from auditor.tables.column import Column
from auditor.tables.times import read_times

HELD_OUT = {TEST: 0.2, VALIDATION: 0.3}  # each part and those after it, as a share of the links


def split_links(
    listed: LinkTable, spec: DataSpec, pair: np.ndarray, seed: int
) -> tuple[np.ndarray, list[str]]:
    """Each row's part.

    A link that is repeated keeps its earliest part, as the user then already has the item. A link
    and its reverse, which are one `pair`, take the later, so that neither gives the other away.
    """
    table = listed.table.spelled_like([spec.split, spec.time])
    if spec.split:
        parts = parts_in(table.column(spec.split, "data.split"))
    elif spec.time:
        parts = _by_time(table.column(spec.time, "data.time"))
    else:
        parts = _at_random(listed.ends[0], pair, seed)
    used = parts != UNUSED
    link = np.unique(2 * pair + (listed.ends[0] < listed.ends[1]), return_inverse=True)[1]
    earliest = np.full(link.max(initial=0) + 1, TEST)
    np.minimum.at(earliest, link[used], parts[used])
    notes = []
    if repeated := int((used & (earliest[link] != parts)).sum()):
        notes.append(f"Rows not held out, as they repeat a link of an earlier part: {repeated:,}.")
    parts = np.where(used, earliest[link], UNUSED)
    latest = np.full(pair.max(initial=0) + 1, TRAIN)
    np.maximum.at(latest, pair[used], parts[used])
    if moved := int((used & (latest[pair] != parts)).sum()):
        notes.append(f"Rows held out because their reverse is in a later part: {moved:,}.")
    if not (parts == TEST).any():
        raise InputError(f"{table.file}: the split leaves no link for testing.")
    return np.where(used, latest[pair], UNUSED), notes


def _by_time(column: Column) -> np.ndarray:
    """One moment for all users, so that nothing trains on the future. Equal times stay together."""
    times = pd.Series(read_times(column).values)
    return _parts(1 - (times.rank(method="min").to_numpy() - 0.5) / len(times))


def _at_random(user: np.ndarray, pair: np.ndarray, seed: int) -> np.ndarray:
    """70:10:20 of each user's links, rounded at random. Each keeps at least one to train on."""
    random = np.random.default_rng(seed)
    owner = user[np.unique(pair, return_index=True)[1]]
    order = np.lexsort((random.random(len(owner)), owner))
    counts = np.bincount(owner)
    place = np.empty(len(owner))
    place[order] = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner[order]]
    parts = _parts((place + random.random(len(counts))[owner]) / counts[owner])
    return np.where(place == counts[owner] - 1, TRAIN, parts)[pair]


def _parts(from_the_end: np.ndarray) -> np.ndarray:
    return np.select([from_the_end < share for share in HELD_OUT.values()], list(HELD_OUT), TRAIN)
