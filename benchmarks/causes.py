"""Whether planted causes and planted slices are found, and absent ones are not."""

import itertools

import numpy as np

from auditor.causes.shapley import split_gap
from auditor.causes.slice_search import find_slices
from auditor.causes.slices import confirm_slices
from auditor.results.causes import Causes
from benchmarks import planted
from benchmarks.setup import Audited, arguments, audited, publish

STRENGTHS = {"shift": 2.0, "misled": 0.36, "degree": 16}  # so that no cause drowns the others
SLICE_SHARE = 0.05
SLICE_ERRORS = 0.45  # against 0.1 elsewhere


def split(causes: tuple[str, ...], seed: int, size: int = 8_000) -> Causes:
    audit = audited(planted.spec(seed), planted.planted(causes, seed, size, **STRENGTHS))
    held_out = audit.held_out
    finding = held_out.cases.finding(held_out.outputs, held_out.primary)
    return split_gap(audit.system, held_out, held_out.primary, finding)


def causes_row(causes: tuple[str, ...], seeds: range) -> list[str]:
    found = [split(causes, seed) for seed in seeds]
    parts = [{part.source: part for part in each.parts} for each in found]
    gap = f"{100 * np.mean([each.gap for each in found]):.1f}"
    if not causes:
        holds = (
            np.mean([p[c].interval[0] <= 0 <= p[c].interval[1] for p in parts])
            for c in planted.CAUSES
        )
        return [
            "None",
            gap,
            "",
            f"Intervals hold zero in {', '.join(f'{h:.0%}' for h in holds)} of {len(seeds)}",
        ]
    shares = np.array(
        [sum(p[c].value for c in causes) / each.gap for p, each in zip(parts, found, strict=True)]
    )
    if len(causes) == 1:
        outcome = f"80% or more in {(shares >= 0.8).sum()} of {len(seeds)}"
    else:
        outcome = (
            f"Both above zero in {sum(all(p[c].interval[0] > 0 for c in causes) for p in parts)}"
            f" of {len(seeds)}"
        )
    return [
        " and ".join(f"`{c}`" for c in causes),
        gap,
        f"{shares.min():.0%} to {shares.max():.0%}",
        outcome,
    ]


def with_slice(seed: int, errors: float) -> tuple[Audited, np.ndarray]:
    """An audit whose decisions are wrong at random, and more often where two features are high."""
    data = planted.planted((), seed, 16_000)
    audit = audited(planted.spec(seed, model={"architecture": "sgc", "epochs": 1}), data)
    noise = data.x[:, -2:].numpy()
    inside = (noise > np.quantile(noise, 1 - SLICE_SHARE**0.5, axis=0)).all(axis=1)
    wrong = np.random.default_rng([seed, 1]).random(len(inside)) < np.where(inside, errors, 0.1)
    audit.system.outputs.decisions[:] = data.y.numpy() ^ wrong
    return audit, inside


def slice_trial(seed: int, errors: float) -> tuple[bool, bool]:
    """Whether any slice is confirmed, and whether one is that matches the planted one."""
    audit, inside = with_slice(seed, errors)
    found = find_slices(audit.development)
    confirmed = {tuple(s.conditions) for s in confirm_slices(found, audit.held_out) if s.confirmed}
    nodes = np.arange(len(inside))
    members = [
        np.all([c.holds(nodes) for c in each], axis=0)
        for each in found
        if tuple(c.words for c in each) in confirmed
    ]
    return bool(confirmed), any((m & inside).sum() / (m | inside).sum() >= 0.5 for m in members)


if __name__ == "__main__":
    options = arguments(__doc__, seeds=20, first=0)
    seeds = range(options.first, options.first + options.seeds)
    sets = [*itertools.combinations(planted.CAUSES, 1), *itertools.combinations(planted.CAUSES, 2)]
    rows = [causes_row(causes, seeds) for causes in sets]
    rows.append(causes_row((), range(options.first, options.first + 5 * options.seeds)))
    publish(
        "causes", ["Planted", "Gap in points", "Their share of it", "Outcome"], rows, options.write
    )
    found = sum(slice_trial(seed, SLICE_ERRORS)[1] for seed in seeds)
    false = sum(slice_trial(seed, 0.1)[0] for seed in seeds)
    publish(
        "slices",
        ["Seeds", "The planted slice is confirmed", "A slice is confirmed where none was planted"],
        [[len(seeds), found, false]],
        options.write,
    )
