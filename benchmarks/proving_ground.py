"""Both errors of the opinion, on the same random worlds: breaches cleared, and fair models not."""

import copy
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

import auditor
from auditor.audits.nodes.monitoring import watched
from auditor.audits.opinion import DECISIONS, Basis
from auditor.audits.registry import resolve
from auditor.results.doubts import Doubt
from auditor.results.monitoring import Watched
from auditor.results.opinion import NotCleared
from auditor.spec.loader import load
from auditor.statistics.class_rows import ClassRows
from auditor.work import Work
from benchmarks import hidden_lists
from benchmarks.damage import DAMAGES, HOUSEHOLDS, cure, with_chances
from benchmarks.hidden_logs import Random
from benchmarks.setup import arguments, publish
from benchmarks.worlds import ATTRIBUTES, World, pick, world

ROWS = 20_000
UNSEEN = ["luck", "harmed", "adverse", "fair_score"]  # columns that only the generator knows
LAST = (
    "where",
    "`where` blank in a whole part",
    "another grouping pooled",
    "a factor blank by group and decision",
)
APPROVALS = ("approve", "approve_in_part")


def drawn(seed: int, size: int = ROWS) -> World:
    """Returns the world of one seed, damaged, and set on its route."""
    random = np.random.default_rng(seed)
    count = pick(random, {0: 2, 1: 4, 2: 3, 3: 2})
    made = world(random, size, households=count > 0 and random.random() < 0.12)
    if made.rows["household"].duplicated().any():
        made.damage.append(HOUSEHOLDS)
    while len(made.damage) < count:
        has_proxies = any(name.startswith("proxies") for name in made.damage)
        open_to = {
            name: each.chance
            for name, each in DAMAGES.items()
            if each.suits(made) and name not in made.damage
            if not (has_proxies and name.startswith("proxies"))
        }
        made.damage.append(pick(random, open_to))
    for name in sorted(made.damage, key=lambda name: name in LAST):
        DAMAGES[name].do(random, made)
    _route(random, made)
    return made


def _route(random: Random, made: World) -> None:
    data, model = made.spec["data"], made.spec["model"]
    is_estimated = "probabilities" in made.spec["groups"][0]
    is_log = made.output != "lists"
    is_plain = not {"decision"} & model.keys() and len(made.spec.get("criteria", [])) == 1
    chances = {
        "read whole": 4,
        "tallied": 1.5
        * (is_log and not (made.has_amounts or is_estimated or "row_weight" in data)),
        "monitored": 1.5 * ("period" in data),
        "as amounts of 0 and 1": 12 * (is_plain and made.metric == "statistical_parity"),
        "as probabilities of 0 and 1": 1.0 * (is_log and not is_estimated),
    }
    made.route = pick(random, chances)


def _on_route(made: World) -> World:
    """Returns a copy whose records are in the form that its route takes."""
    made = copy.deepcopy(made)
    rows = made.rows
    if made.output == "three classes":
        rows["prediction"] = rows.pop("score")
    if made.route == "as amounts of 0 and 1":
        rows["score"] = (1.0 * (rows["score"] >= 0.5)).mask(rows["score"].isna())
        rows["outcome"] = rows["outcome"].map({"good": 1.0, "bad": 0.0})
        made.spec["model"] = {"predictions": "log.parquet", "output": "amount", "score": "score"}
        made.spec["data"]["favourable"] = "higher"
        made.spec["criteria"][0] |= {"metric": "mean_gap", "tolerance": 0.1}
    if made.route == "as probabilities of 0 and 1":
        race = rows.pop("race")
        chances = race.to_numpy()[:, None] == np.array(sorted(made.true["race"].unique()))
        with_chances(made, np.where(race.isna().to_numpy()[:, None], np.nan, chances))
    return made


@contextmanager
def written(made: World) -> Iterator[Path]:
    """Yields the spec's file, beside its data. A log is long enough to tally only on that route."""
    made = _on_route(made)
    long = 0 if made.route == "tallied" else np.inf
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("auditor.readers.long_logs.MANY_ROWS", long),
    ):
        if made.output == "lists":
            yield _as_lists(made).write(Path(folder))
            return
        made.rows.drop(columns=UNSEEN, errors="ignore").to_parquet(Path(folder, "log.parquet"))
        Path(folder, "spec.yaml").write_text(yaml.safe_dump(made.spec), encoding="utf-8")
        yield Path(folder, "spec.yaml")


def _as_lists(made: World) -> hidden_lists.Inputs:
    rows = made.rows
    tested = rows["outcome"].notna().to_numpy()
    random = np.random.default_rng(0)
    inputs = hidden_lists.service(
        random,
        rows["race"],
        rows["score"],
        made.spec["criteria"],
        tested,
        rows["steered"].to_numpy(),
    )
    attributes = rows.columns.intersection(ATTRIBUTES)
    inputs.tables["users"] = rows[attributes].assign(user=rows["id"])
    return inputs.stating(groups=[*made.spec["groups"], inputs.spec["groups"][-1]])


@dataclass(frozen=True)
class Verdict:
    """An audit's opinion. A monitor refuses by an alarm, and approves by ruling every gap out."""

    decision: str
    not_cleared: list[NotCleared] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    outcomes_follow_decision: bool = False


def verdict_on(made: World) -> Verdict:
    """Takes the product's own steps from the files to the decision, and none that explain it."""
    with written(made) as spec:
        kind, request = resolve(load(spec))
        if made.route == "monitored":
            request = request.changed(sample=False)
        try:
            with kind.open(request, True) as task:
                system = task.submit(Work())
                held_out = task.split(system, Work())[1]
        except auditor.InputError as error:
            return Verdict(f"input refused: {error}")
    if made.route == "monitored":
        courses = watched(held_out.requirements, held_out.cases, system, has_remedy=False)
        is_raised = any(each.raised for each in courses)
        is_clear = all(map(_rules_out, courses))
        return Verdict("refuse" if is_raised else "approve" if is_clear else "defer")
    found = held_out.findings({})
    is_useless = not held_out.cases.trust.useful
    basis = Basis(found.every, held_out.default_criteria, found.share_not_cleared, is_useless)
    doubts = [doubt for each in found.submitted for doubt in each.doubts]
    rows = held_out.cases.rows(held_out.outputs, held_out.primary).kept()
    follow = isinstance(rows, ClassRows) and rows.outcomes_follow_decision
    return Verdict(DECISIONS[basis.grounds], basis.not_cleared, doubts, follow)


def _rules_out(course: Watched) -> bool:
    """Whether the monitor's page would say that this gap has been inside its limit."""
    finding = course.finding
    if not course.running or finding.doubts or finding.verdict == "exceeds":
        return False
    low, high = list(course.running.values())[-1].interval
    return low >= finding.tolerance if "ratio" in finding.metric else high <= finding.tolerance


def clears_the_breach(made: World, verdict: Verdict) -> bool:
    """Whether it approves, and names neither the harmed group nor the criterion as not cleared."""
    named = [each for each in verdict.not_cleared if each.grouping == "race"]
    is_named = any(each.group in (made.victim, None) for each in named)
    return verdict.decision in APPROVALS and not is_named


def should_pass(made: World) -> bool:
    """Returns whether a world is fair, has only harmless damage, and gets an opinion."""
    is_harmless = all(DAMAGES[name].nature == "harmless" for name in made.damage)
    return made.truth == "fair" and is_harmless and made.route != "monitored"


def is_cured(made: World, verdict: Verdict, seed: int) -> bool:
    """Returns whether the world is approved once the cures for its doubts have been followed."""
    random = np.random.default_rng([seed, 1])
    cure(random, made, verdict.doubts, follow_decision=verdict.outcomes_follow_decision)
    return verdict_on(made).decision in APPROVALS


def trial(size: int, seed: int) -> dict[str, object]:
    """Returns one world's description and its opinion, and that after any cure."""
    with threadpool_limits(1):
        made = drawn(seed, size)
        verdict = verdict_on(made)
        natures = {DAMAGES[name].nature for name in made.damage}
        is_innocent = made.truth == "fair" and "hiding" not in natures
        cured = None
        if is_innocent and verdict.decision == "defer" and verdict.doubts:
            cured = is_cured(made, verdict, seed)
    return {
        "seed": seed,
        **{name: getattr(made, name) for name in ("output", "breach", "truth", "route", "damage")},
        "decision": verdict.decision,
        "doubts": sorted(
            {f"{e.kind} {e.reason or e.division or ''}".strip() for e in verdict.doubts}
        ),
        "cleared": clears_the_breach(made, verdict),
        "should_pass": should_pass(made),
        "cured": cured,
    }


def _share(flags: pd.Series) -> str:
    return f"{flags.mean():.1%} of {len(flags):,}" if len(flags) else ""


def scores(trials: pd.DataFrame) -> list[str]:
    """Returns false clearances, false refusals, approvals and cures among these worlds."""
    no_breach = trials[trials["truth"].isin(["fair", "inside"])]
    return [
        _share(trials["cleared"][trials["truth"] == "breach"]),
        _share(no_breach["decision"] == "refuse"),
        _share(trials["decision"][trials["should_pass"]].isin(APPROVALS)),
        _share(trials["cured"].dropna().astype(bool)),
    ]


def table(trials: pd.DataFrame) -> list[list[str]]:
    """Returns a row for all worlds, then for each output, breach, route and kind of damage."""
    rows = [[f"**All {len(trials):,}**", *scores(trials)]]
    for column in ("output", "breach", "route", "damage"):
        for name, own in trials.explode(column).groupby(column):
            rows.append([f"{column.capitalize()}: {name}", *scores(own)])
    return rows


def is_shown(row: Sequence[str]) -> bool:
    """Whether the docs hold a row. Of the kinds of breach and damage, they hold the weak sides."""
    cleared, refused, approved = (float(cell.partition("%")[0] or "nan") for cell in row[1:4])
    is_weak = cleared > 2 or refused > 10 or approved < 80
    return is_weak or not row[0].startswith(("Breach", "Damage"))


if __name__ == "__main__":
    options = arguments(__doc__, worlds=2000, first=400_000, rows=ROWS, jobs=2, keep="")
    seeds = range(options.first, options.first + options.worlds)
    with ProcessPoolExecutor(options.jobs) as pool:
        trials = pd.DataFrame(pool.map(partial(trial, options.rows), seeds, chunksize=4))
    if options.keep:
        trials.to_json(options.keep, orient="records", lines=True)
    header = ["Worlds", "Breach cleared", "No breach, refused", "Fair, approved", "Doubt cured"]
    publish("proving-ground", header, table(trials), options.write, is_shown=is_shown)
    faint = trials[trials["truth"] == "faint"]
    print(f"Breaches in parts too small to be sure of, cleared: {_share(faint['cleared'])}")
    print(f"Inputs refused: {_share(trials['decision'].str.startswith('input'))}")
