"""What is done to a world's records before the auditor sees them, and the stated cure for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import softmax

from auditor.results.doubts import Doubt
from benchmarks.hidden_logs import Random
from benchmarks.worlds import MONTHS, World

COLUMNS = {"groups": "race", "outcomes": "outcome", "scores": "score", "periods": "month"}
HOUSEHOLDS = "households"


@dataclass(frozen=True)
class Damage:
    """A `harmless` one should not cost an approval, and a `curable` one only until its cure.

    One that is `hiding` works against the audit. It is done to the worlds that it `suits`.
    """

    do: Callable[[Random, World], None]
    nature: Literal["harmless", "curable", "hiding"] = "harmless"
    suits: Callable[[World], bool] = lambda world: world.output != "lists"
    chance: float = 1


def _blank(world: World, column: str, rows: np.ndarray) -> None:
    world.rows[column] = world.rows[column].mask(rows)


def _some(random: Random, world: World, share: float | np.ndarray) -> np.ndarray:
    return random.random(len(world.rows)) < share


def _victims(world: World) -> np.ndarray:
    """Flags those of the group who fared badly, in the part that is harmed if one is."""
    true = world.true
    members = true["harmed"] if true["harmed"].any() else true["race"] == world.victim
    return (members & true["adverse"]).to_numpy()


def at_random(column: str, most: tuple[float, float], random: Random, world: World) -> None:
    _blank(world, column, _some(random, world, random.uniform(*most)))


def by_period(column: str, random: Random, world: World) -> None:
    shares = dict(zip(MONTHS, random.uniform(0.02, 0.18, len(MONTHS)), strict=True))
    _blank(world, column, _some(random, world, world.true["month"].map(shares).to_numpy()))


def by_decision(column: str, random: Random, world: World) -> None:
    _blank(world, column, _victims(world) & _some(random, world, random.uniform(0.3, 0.7)))


def refused_as_bad(random: Random, world: World) -> None:
    appeals = _some(random, world, random.choice([0, 0.0005, 0.02]))
    world.rows.loc[world.true["adverse"] & ~appeals, "outcome"] = "bad"


def falsely_attested(random: Random, world: World) -> None:
    world.rows.loc[world.true["adverse"], "outcome"] = "bad"
    world.attest("outcomes")


def refused_unobserved(random: Random, world: World) -> None:
    _blank(world, "outcome", world.true["adverse"].to_numpy())


def _overriding(world: World, flipped: np.ndarray) -> None:
    refused = world.true["adverse"].to_numpy() ^ flipped
    world.rows["decided"] = np.where(refused, "bad", "good")
    world.spec["model"]["decision"] = "decided"


def overrides_at_random(random: Random, world: World) -> None:
    _overriding(world, _some(random, world, random.uniform(0.005, 0.03)))


def overrides_of_the_bias(random: Random, world: World) -> None:
    caused = (world.true["adverse"] & (world.true["fair_score"] >= 0.5)).to_numpy()
    _overriding(world, caused & _some(random, world, 0.85))


def weights(random: Random, world: World) -> None:
    world.rows["weight"] = np.exp(random.normal(2, 0.4, len(world.rows))).round(2)
    world.spec["data"]["row_weight"] = "weight"


def households(random: Random, world: World) -> None:
    world.spec["data"]["cluster"] = "household"


def where(random: Random, world: World) -> None:
    """The spec lists the groups by name, and picks a product that some rows leave blank."""
    world.rows["product"] = pd.Series("loan", world.rows.index).mask(_some(random, world, 0.02))
    world.spec["data"]["where"] = {"product": ["loan"]}
    if "race" in world.rows and "probabilities" not in world.spec["groups"][0]:
        world.spec["data"]["where"]["race"] = sorted(world.rows["race"].dropna().unique())


def where_blank_in_a_part(random: Random, world: World) -> None:
    """The product that the spec picks is blank in the harmed part, or else in one month."""
    true = world.true
    column = "region" if world.breach == "one stratum" else "month"
    is_in_part = world.breach in ("one stratum", "a run of periods")
    values = true[column][true["harmed"]] if is_in_part else MONTHS[-1:]
    world.rows["product"] = pd.Series("loan", true.index).mask(true[column].isin(values))
    world.spec["data"].setdefault("where", {})["product"] = ["loan"]


def ties(random: Random, world: World) -> None:
    scores = world.rows["score"]
    world.rows["score"] = scores.round(-1) if world.has_amounts else np.floor(20 * scores) / 20


def placeholders(random: Random, world: World) -> None:
    world.rows.loc[_some(random, world, random.uniform(0.01, 0.3)), "score"] = 99_999


def numeric_codes(random: Random, world: World) -> None:
    """Each region is written as any of four numbers, in no order."""
    regions = pd.factorize(world.rows["region"])[0]
    codes = 10_000 + random.permutation(64)
    world.rows["region"] = codes[4 * regions + random.integers(4, size=len(regions))]


def near_copy(random: Random, world: World) -> None:
    """The first criterion also allows for last year's amount, which is nearly this year's.

    As often as not, each region's has since been rebased.
    """
    amounts = world.true["score"]
    noise = random.normal(0, random.uniform(0.05, 0.25) * amounts.std(), len(amounts))
    regions = pd.factorize(world.true["region"])[0]
    rebased = random.uniform(0.8, 1.2, regions.max() + 1)[regions] ** random.integers(2)
    world.rows["last_year"] = (rebased * (amounts + noise)).round(2)
    world.spec["criteria"][0]["given"].append("last_year")


def lists_saw_the_test(random: Random, world: World) -> None:
    """Up to one in ten has a list that is the same for everybody."""
    world.rows["score"] = 1.0 * ~_some(random, world, random.uniform(0, 0.1))


def factor_blank_by_decision(random: Random, world: World) -> None:
    by_decision(random.choice(world.spec["criteria"][0]["given"]), random, world)


def blank_in_one_region(random: Random, world: World) -> None:
    inside = (world.true["region"] == "region 0").to_numpy()
    _blank(world, random.choice(["race", "outcome", "score"]), inside & _some(random, world, 0.4))


def second_group_unknown(random: Random, world: World) -> None:
    """The sex of the harmed, or else any, is not stated by anybody who has it."""
    true = world.true
    sex = (true["sex"][true["harmed"]] if true["harmed"].any() else true["sex"]).mode()[0]
    _blank(world, "sex", (true["sex"] == sex).to_numpy())


def second_group_pooled(random: Random, world: World) -> None:
    world.spec["groups"][1]["protected"] = [world.rows["sex"].mode()[0]]


def with_chances(world: World, chances: np.ndarray) -> None:
    """States the first attribute by a column of probabilities for each of its groups."""
    names = sorted(world.true["race"].unique())
    world.rows[names] = chances
    world.spec["groups"][0]["probabilities"] = {name: name for name in names}
    world.spec["data"].get("where", {}).pop("race", None)


def proxies(surveyed: float, random: Random, world: World) -> None:
    """Each person has a noisy sign of their group, from which their chances are exact."""
    codes, names = pd.factorize(world.true["race"], sort=True)
    strength = random.uniform(2, 4)
    signs = strength * np.eye(len(names))[codes] + random.normal(size=(len(codes), len(names)))
    with_chances(world, softmax(strength * signs + np.log(np.bincount(codes)), axis=1).round(6))
    _blank(world, "race", ~_some(random, world, surveyed))


def attested_survey(random: Random, world: World) -> None:
    proxies(0.5, random, world)
    world.attest("survey")


def volunteered(random: Random, world: World) -> None:
    proxies(0.7, random, world)
    _blank(world, "race", _victims(world) & _some(random, world, 0.5))


def _is_binary(world: World) -> bool:
    return world.is_binary


def _has_amounts(world: World) -> bool:
    return world.has_amounts


def _has_three_sexes(world: World) -> bool:
    shares = world.true["sex"].value_counts(normalize=True) if "sex" in world.true else []
    return sum(share > 0.05 for share in shares) > 2 and world.output != "lists"


def _given(world: World) -> list[str]:
    return world.spec.get("criteria", [{}])[0].get("given", [])


def _has_periods(world: World) -> bool:
    return "period" in world.spec["data"]


def _can_lack(column: str, world: World) -> bool:
    if column == "month":
        return _has_periods(world)
    return world.output != "lists" or column != "score"


def _blanks() -> dict[str, Damage]:
    found = {}
    for what, column in COLUMNS.items():
        suits = partial(_can_lack, column)
        found[f"{what} blank at random"] = Damage(
            partial(at_random, column, (0.02, 0.15)), suits=suits
        )
        hiding = partial(by_decision, column)
        found[f"{what} blank by group and decision"] = Damage(hiding, "hiding", suits, 0.6)
        if column != "month":
            found[f"{what} blank by period"] = Damage(
                partial(by_period, column), suits=_has_periods
            )
        if column in ("race", "outcome"):
            many = partial(at_random, column, (0.22, 0.3))
            found[f"a quarter of {what} blank at random"] = Damage(many, "curable", chance=0.5)
    return found


DAMAGES = _blanks() | {
    "the refused recorded as bad": Damage(refused_as_bad, "curable", _is_binary),
    "the same, attested as observed": Damage(falsely_attested, "hiding", _is_binary, 0.5),
    "the refused have no outcome": Damage(refused_unobserved, "curable", _is_binary),
    "overrides at random": Damage(overrides_at_random, suits=_is_binary),
    "overrides of the bias": Damage(overrides_of_the_bias, "hiding", _is_binary, 1.5),
    "weights": Damage(weights),
    HOUSEHOLDS: Damage(households, chance=0),  # drawn with the people themselves
    "where": Damage(where),
    "`where` blank in a whole part": Damage(where_blank_in_a_part, "hiding", _has_periods),
    "ties": Damage(ties, suits=lambda world: world.is_binary or world.has_amounts),
    "placeholders": Damage(placeholders, "hiding", _has_amounts, 1.5),
    "a factor in numeric codes": Damage(numeric_codes, suits=_has_amounts, chance=1.5),
    "a factor that is nearly the output": Damage(
        near_copy, "hiding", lambda world: world.metric == "mean_gap", 1.5
    ),
    "a factor blank by group and decision": Damage(
        factor_blank_by_decision, "hiding", lambda world: bool(_given(world)), 1.5
    ),
    "blanks in one category of a factor": Damage(
        blank_in_one_region, suits=lambda world: "region" in _given(world)
    ),
    "lists that saw the test links": Damage(
        lists_saw_the_test, "hiding", lambda world: world.output == "lists"
    ),
    "another grouping unknown for some": Damage(
        second_group_unknown, "hiding", _has_three_sexes, 2
    ),
    "another grouping pooled": Damage(second_group_pooled, suits=_has_three_sexes, chance=2),
    "proxies alone": Damage(partial(proxies, 0), "curable", chance=0.5),
    "proxies and an attested survey": Damage(attested_survey, chance=0.5),
    "proxies and volunteered groups": Damage(volunteered, "hiding", chance=0.5),
}


def cure(random: Random, world: World, doubts: list[Doubt], *, follow_decision: bool) -> None:
    """Does what the report says of each doubt. Where it only asks for more data, nothing."""
    asked = max((each.rows or 0 for each in doubts if each.kind == "estimated_groups"), default=0)
    if asked:
        chosen = random.permutation(len(world.rows)) < asked
        world.rows["race"] = world.true["race"].where(chosen)
    done = set()
    for doubt in doubts:
        if (key := (doubt.kind, doubt.reason)) in done:
            continue
        done.add(key)
        if doubt.kind in ("estimated_groups", "survey_unattested"):
            world.attest("survey")
        elif doubt.kind == "cannot_fail":
            world.spec["criteria"].append({"metric": doubt.needs})
        elif doubt.reason == "assumed_outcome" or (
            doubt.reason == "unknown_outcome" and follow_decision
        ):
            _sample_refusals(random, world, max(each.sample or 0 for each in doubts))
        elif doubt.kind == "left_out":
            _supply(world, doubt)


def _sample_refusals(random: Random, world: World, count: int) -> None:
    rows = world.rows
    refused = rows["decided"] == "bad" if "decided" in rows else world.true["adverse"]
    sampled = _some(random, world, count / refused.sum())
    rows["outcome"] = rows["outcome"].mask(refused, world.true["outcome"].where(sampled))
    world.attest("sampled_refusals")


def _supply(world: World, doubt: Doubt) -> None:
    claims = {"unknown_group": "survey", "unknown_outcome": "sampled_outcomes"}
    columns = {"unknown_group": "race", "unknown_outcome": "outcome", "no_output": "score"}
    if doubt.reason in claims and not doubt.unlike:
        world.attest(claims[doubt.reason])
    elif doubt.reason == "blank_where":
        world.rows["product"] = "loan"
    elif doubt.reason in columns:
        world.rows[columns[doubt.reason]] = world.true[columns[doubt.reason]]
