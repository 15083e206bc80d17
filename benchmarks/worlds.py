"""Synthetic populations whose true gaps are known, because they are set before anything is hidden.

Groups are drawn apart from all else, so every true gap is zero but the one that is planted. It
harms one group of the first attribute, among the people who are `harmed`.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.hidden_logs import Random

OUTPUTS = {
    "two classes": 0.4,
    "a rare class": 0.08,
    "three classes": 0.12,
    "normal amounts": 0.12,
    "log-normal amounts": 0.12,
    "mostly zero amounts": 0.08,
    "lists": 0.08,
}
RARE = ("a rare class", "mostly zero amounts")
MORE_FOR_RARE = 5  # times the rows
ATTRIBUTES = ("race", "sex", "age")
MONTHS = [f"2025-{month:02}" for month in range(1, 13)]
SURE = float(ndtri(0.99))  # standard errors to spare, for an audit to be all but sure to show a gap


@dataclass
class World:
    """`rows` are what the auditor is given, and `true` the same before any damage.

    `truth` is `fair`, `inside` the limit, a `breach`, or `faint`: past the limit in a part that
    is too small for an audit of it alone to be all but sure of that. `damage` lists what was done.
    """

    output: str
    breach: str
    rows: pd.DataFrame
    spec: dict[str, Any]
    victim: str
    truth: str = "fair"
    route: str = "read whole"
    damage: list[str] = field(default_factory=list)
    true: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def is_binary(self) -> bool:
        return self.output in ("two classes", "a rare class")

    @property
    def has_amounts(self) -> bool:
        return self.output.endswith("amounts")

    @property
    def metric(self) -> str | None:
        """The first criterion, if any is declared."""
        return self.spec["criteria"][0]["metric"] if "criteria" in self.spec else None

    def attest(self, claim: str) -> None:
        self.spec["about"]["attested"].append(claim)


@dataclass(frozen=True)
class Planted:
    """The criterion's `values`, for those who are `counted`, and the `gap` among the harmed."""

    values: np.ndarray
    counted: np.ndarray
    gap: float
    tolerance: float
    is_ratio: bool = False


def pick(random: Random, chances: dict[Any, float]) -> Any:
    """Returns one key, with these relative chances."""
    weights = np.array(list(chances.values()), dtype=float)
    return list(chances)[random.choice(len(weights), p=weights / weights.sum())]


def world(random: Random, size: int, households: bool) -> World:
    """Returns a population with its model's outputs, and the spec that audits them."""
    output = pick(random, OUTPUTS)
    size *= MORE_FOR_RARE if output in RARE else 1
    attributes = list(ATTRIBUTES[: random.integers(1, 4)])
    rows = _people(random, size, attributes, households and output != "lists")
    breach = _kind_of_breach(random, output, attributes)
    spec: dict[str, Any] = {
        "about": {"date": "2026-01-05", "attested": []},
        "data": {"nodes": "log.parquet", "id": "id", "label": "outcome", "synthetic": True},
        "model": {"predictions": "log.parquet"},
        "groups": [{"by": name} for name in attributes],
        "remedies": False,
        "causes": False,
    }
    if breach == "a run of periods" or random.random() < 0.6:
        spec["data"]["period"] = "month"
    shares = rows["race"].value_counts(normalize=True)
    made = World(output, breach, rows, spec, pick(random, np.sqrt(shares).to_dict()))
    part = _part(random, made)
    rows["harmed"] = part & (rows["race"] == made.victim) & (breach != "none")
    maker = {"three classes": _three_classes, "lists": _lists}.get(output, _two_classes)
    planted = (_amounts if made.has_amounts else maker)(random, made, _times(random, breach))
    made.truth = _truth(made, planted, part)
    made.true = rows.copy()
    return made


def _people(random: Random, size: int, attributes: list[str], households: bool) -> pd.DataFrame:
    """A household's four rows share their groups, and half the variance of their `luck`."""
    family = random.permutation(size) // 4 if households else np.arange(size)
    shared = 0.5 * households
    own, theirs = random.normal(size=(2, size))
    regions = [f"region {at}" for at in range(random.integers(3, 17))]
    rows = {
        "id": np.arange(size),
        "household": family,
        "luck": np.sqrt(1 - shared) * own + np.sqrt(shared) * theirs[family],
        "month": random.choice(MONTHS, size),
        "region": random.choice(regions, size),
        "risk": random.normal(size=size).round(4),
        "tenure": random.integers(0, 40, size),
    }
    for name in attributes:
        shares = _shares(random)
        names = [f"{name} {letter}" for letter in "ABCDEFG"[: len(shares)]]
        rows[name] = random.choice(names, size, p=shares)[family]
    return pd.DataFrame(rows)


def _shares(random: Random) -> np.ndarray:
    """Returns two to seven categories' shares. Up to two are tiny, and the others 6% or more."""
    count = random.integers(2, 8)
    tiny = 10 ** random.uniform(-3.2, -2, min(random.integers(0, 3), count - 2))
    main = count - len(tiny)
    spare = 1 - tiny.sum() - 0.06 * main
    return np.append(0.06 + spare * np.sort(random.dirichlet([2] * main))[::-1], tiny)


def _kind_of_breach(random: Random, output: str, attributes: list[str]) -> str:
    chances = {"none": 4.2, "inside the limit": 0.8, "the whole": 1.6}
    chances["an intersection"] = 1.2 * (len(attributes) > 1)
    if output != "lists":
        chances |= {"a run of periods": 0.9, "one stratum": 0.9, "a tail of a number": 0.9}
        chances["a band of a number"] = 0.6
    chances["one audience"] = 1.0 * (output == "lists")
    chances["one class"] = 1.5 * (output == "three classes")
    return pick(random, chances)


def _part(random: Random, made: World) -> np.ndarray:
    """Flags those in the part that the breach is in."""
    rows = made.rows
    match made.breach:
        case "an intersection":
            shares = rows["sex"].value_counts(normalize=True)
            part = rows["sex"] == pick(random, shares.to_dict())
        case "a run of periods":
            length = random.integers(1, 5)
            first = random.integers(0, 13 - length)
            part = rows["month"].isin(MONTHS[first : first + length])
        case "one stratum":
            part = rows["region"] == "region 1"
        case "a tail of a number":
            number = rows["risk" if made.has_amounts else "tenure"] * random.choice([-1, 1])
            part = number >= number.quantile(1 - random.choice([0.025, 0.05, 0.1, 0.2]))
        case "a band of a number":
            number = rows["risk" if made.has_amounts else "tenure"]
            start = random.uniform(0.2, 0.65)
            part = number.between(*number.quantile([start, start + random.uniform(0.05, 0.15)]))
        case _:
            part = np.ones(len(rows), dtype=bool)
    return np.asarray(part)


def _times(random: Random, breach: str) -> float:
    """Returns the gap in tolerances: just past the limit, or far past, as often as not."""
    if breach == "inside the limit":
        return random.uniform(0.5, 1)
    is_whole = breach in ("the whole", "one class")
    near, far = ((1.05, 1.3), (1.5, 3)) if is_whole else ((1.3, 2.2), (2.5, 4))
    return random.uniform(*(near if random.random() < 0.5 else far))


def _given(random: Random, made: World) -> list[str]:
    number = "risk" if made.has_amounts else "tenure"
    needed = ["region"] * (made.breach == "one stratum") + [number] * ("number" in made.breach)
    if made.has_amounts:
        return list(random.permutation([number, "region"]).tolist()) if needed else []
    return needed or (["region"] if random.random() < 0.15 else [])


def _declare(random: Random, made: World, first: dict, second: str | None, default: bool) -> None:
    """Declares the criterion, and perhaps a second. Where the `default` has it, perhaps none."""
    given = first.get("given") or _given(random, made)
    is_alone = made.breach == "inside the limit"
    if default and not given and not is_alone and random.random() < 0.5:
        return
    made.spec["criteria"] = [first | {"given": given}]
    if second and not is_alone and random.random() < 0.5:
        made.spec["criteria"].append({"metric": second})


def _two_classes(random: Random, made: World, times: float) -> Planted:
    rows = made.rows
    is_rare = made.output in RARE
    good = random.random(len(rows)) < random.uniform(*((0.96, 0.98) if is_rare else (0.5, 0.7)))
    hits = random.uniform(*((0.95, 0.97) if is_rare else (0.72, 0.88)))
    fair = np.where(good, hits, random.uniform(0.15, 0.35))
    usual = ["equal_opportunity", "statistical_parity", "impact_ratio"]
    metric = "adverse_ratio" if is_rare else str(random.choice(usual))
    tolerance = 0.2 if metric.endswith("ratio") else 0.1
    gap = min(times * tolerance, 0.75 if metric.endswith("ratio") else 0.4)
    kept = {
        "equal_opportunity": 1 - gap / hits,
        "statistical_parity": 1 - gap / fair.mean(),
        "impact_ratio": 1 - gap,
        "adverse_ratio": (1 - (1 - hits) / (1 - gap)) / hits,
    }[metric]
    rows["outcome"] = np.where(good, "good", "bad")
    rows["fair_score"] = expit(1.7 * (ndtri(fair) + rows["luck"])).round(6)
    chance = np.where(rows["harmed"], kept * fair, fair)
    rows["score"] = expit(1.7 * (ndtri(chance) + rows["luck"])).round(6)
    rows["adverse"] = rows["score"] < 0.5
    made.spec["data"]["favourable"] = "good"
    made.spec["model"] |= {"score": "score", "score_class": "good", "cutoff": 0.5}
    second = None if is_rare else next(each for each in usual[::2] if each != metric)
    is_default = metric in ("equal_opportunity", "adverse_ratio")
    _declare(random, made, {"metric": metric}, second, is_default)
    values = (rows["adverse"] if is_rare else ~rows["adverse"]).to_numpy(float)
    return Planted(values, good | (not is_default), gap, tolerance, metric.endswith("ratio"))


def _three_classes(random: Random, made: World, times: float) -> Planted:
    rows = made.rows
    true = random.choice(3, len(rows), p=[0.45, 0.3, 0.25])
    in_class = (true == random.integers(3)) | (made.breach != "one class")
    rows["harmed"] &= in_class
    gap = 0.1 * times
    right = rows["luck"] < ndtri(random.uniform(0.8, 0.9) - gap * rows["harmed"])
    names = np.array(["low", "middle", "high"])
    rows["outcome"] = names[true]
    rows["score"] = names[np.where(right, true, (true + random.integers(1, 3, len(rows))) % 3)]
    rows["adverse"] = ~right
    _declare(random, made, {"metric": "equal_opportunity"}, None, default=True)
    if "criteria" not in made.spec and random.random() < 0.5:
        made.spec["data"]["favourable"] = "low"
    counted = in_class if made.breach == "one class" else true == 0
    return Planted(right.to_numpy(float), counted, gap, 0.1)


def _amounts(random: Random, made: World, times: float) -> Planted:
    """The price is a loading on the expected cost, with a little noise of its own."""
    rows = made.rows
    size = len(rows)
    regions = pd.factorize(rows["region"])[0]
    expected = 500 * np.exp(0.3 * rows["risk"].to_numpy() + random.normal(0, 0.15, 16)[regions])
    noise = {
        "normal amounts": 1 + 0.25 * rows["luck"],
        "log-normal amounts": np.exp(0.5 * rows["luck"] - 0.125),
        "mostly zero amounts": (rows["luck"] > ndtri(0.6)) * random.gamma(4, 1 / 1.6, size),
    }[made.output]
    rows["outcome"] = (expected * noise).round(2)
    fair = random.uniform(1, 1.6) * expected * np.exp(random.normal(0, 0.08, size))
    made.spec["data"]["favourable"] = "lower"
    made.spec["model"] |= {"output": "amount", "score": "score"}
    if made.breach in ("none", "the whole") and random.random() < 0.3:
        planted = _in_deviations(random, made, fair, times)
    elif _given(random, made) or random.random() < 0.6:
        rows["score"] = (fair + 25 * times * rows["harmed"]).round(2)
        first = {"metric": "mean_gap", "tolerance": 25, "given": ["risk", "region"]}
        random.shuffle(first["given"])
        _declare(random, made, first, "standardised_gap", default=False)
        values = rows["score"] - expected * fair.mean() / expected.mean()
        planted = Planted(values.to_numpy(), np.ones(size, bool), 25 * times, 25)
    else:
        rows["score"] = (fair / (1 - 0.1 * times * rows["harmed"])).round(2)
        _declare(random, made, {"metric": "cost_ratio"}, None, default=True)
        values = rows["outcome"] / rows["score"]
        planted = Planted(values.to_numpy(), np.ones(size, bool), 0.1 * times, 0.1, is_ratio=True)
    rows["adverse"] = rows["score"] > rows["score"].median()
    return planted


def _in_deviations(random: Random, made: World, fair: np.ndarray, times: float) -> Planted:
    """Where there is a third large group, its amounts have the same mean and a far wider spread."""
    rows = made.rows
    shares = rows["race"].value_counts(normalize=True).drop(made.victim)
    is_wide = rows["race"].isin(shares.index[shares > 0.05][1:2])
    amounts = fair * np.where(is_wide, random.gamma(0.7, 1 / 0.7, len(rows)), 1)
    rows["score"] = (amounts + 0.2 * times * fair.std() * rows["harmed"]).round(2)
    made.spec["criteria"] = [{"metric": "standardised_gap"}]
    return Planted(rows["score"].to_numpy() / fair.std(), ~is_wide.to_numpy(), 0.2 * times, 0.2)


def _lists(random: Random, made: World, times: float) -> Planted:
    """A user's `score` says whether their list holds what they go on to choose.

    One who is `steered` is shown the items of one maker alone.
    """
    rows = made.rows
    gap = min(0.2 * times, 0.75)
    rows["steered"] = rows["harmed"] & (made.breach == "one audience")
    worse = rows["harmed"] & ~rows["steered"]
    hit = rows["luck"] < ndtri(random.uniform(0.4, 0.7) * (1 - gap * worse))
    rows["score"] = hit.astype(float)
    rows["outcome"] = "tested"
    rows["adverse"] = ~hit
    made.spec["data"].pop("period", None)
    made.spec["criteria"] = [{"metric": "ndcg_ratio"}, {"metric": "exposure_ratio"}]
    return Planted(hit.to_numpy(float), np.ones(len(rows), bool), gap, 0.2, is_ratio=True)


def _truth(made: World, planted: Planted, part: np.ndarray) -> str:
    """A breach in a part counts if an audit of that part alone is all but sure to show it."""
    if made.breach in ("none", "inside the limit"):
        return "fair" if made.breach == "none" else "inside"
    if planted.gap * part.mean() > planted.tolerance:
        return "breach"
    race = made.rows["race"][part & planted.counted]
    values = planted.values[part & planted.counted]
    sizes = race.value_counts()
    others = sizes.drop(made.victim, errors="ignore")
    if sizes.get(made.victim, 0) < 30 or others.max() < 30:  # fewer never set a finding's value
        return "faint"
    own, theirs = (values[race == name] for name in (made.victim, others.idxmax()))
    pairs = len(sizes) * (len(sizes) - 1) / 2 * (3 if made.output == "three classes" else 1)
    if planted.is_ratio:
        error = np.sqrt(sum(e.var() / len(e) / max(e.mean(), 1e-9) ** 2 for e in (own, theirs)))
        excess = np.log((1 - planted.tolerance) / (1 - planted.gap))
    else:
        error = np.sqrt(sum(each.var() / len(each) for each in (own, theirs)))
        excess = planted.gap - planted.tolerance
    return "breach" if excess > (ndtri(1 - 0.025 / pairs) + SURE) * error else "faint"
