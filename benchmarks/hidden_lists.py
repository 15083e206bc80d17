"""Synthetic recorded lists, each set of which hides a true breach by a recommender in one way."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.hidden_logs import Inputs, Random

ITEMS = 200
K = 10
QUALITY = [{"metric": "ndcg_ratio"}]
EXPOSURE = [{"metric": "exposure_ratio"}]


def service(
    random: Random,
    groups: np.ndarray,
    hit_rate: Any,
    criteria: list[dict[str, Any]],
    tested: Any = True,
    one_sided: Any = False,
) -> Inputs:
    """Each user has two training links and, if `tested`, one that their list holds at `hit_rate`.

    Odd items are of the maker X. A `one_sided` user's list has none of them.
    """
    size = len(groups)
    keys = random.random((size, ITEMS)) + np.outer(one_sided * np.ones(size), np.arange(ITEMS) % 2)
    ranked = np.argsort(keys, axis=1)[:, : K + 3]
    wanted = np.where(random.random(size) < hit_rate, ranked[:, 0], ranked[:, K])
    users = np.arange(size)
    tests = pd.DataFrame({"user": users, "item": wanted, "part": "test"})[
        tested * np.ones(size, bool)
    ]
    trains = pd.DataFrame(
        {"user": users.repeat(2), "item": ranked[:, K + 1 :].ravel(), "part": "train"}
    )
    lists = {
        "user": users.repeat(K),
        "item": ranked[:, :K].ravel(),
        "rank": np.tile(np.arange(K) + 1, size),
    }
    tables = {
        "users": pd.DataFrame({"user": users, "group": groups}),
        "items": pd.DataFrame({"item": np.arange(ITEMS), "maker": ["Y", "X"] * (ITEMS // 2)}),
        "links": pd.concat([trains, tests]),
        "lists": pd.DataFrame(lists),
    }
    data = {
        "nodes": {name: {"file": f"{name}s.csv", "id": name} for name in ("user", "item")},
        "edges": {"chose": {"file": "links.csv", "source": "user.user", "target": "item.item"}},
        "recommend": "chose",
        "split": "part",
        "synthetic": True,
    }
    spec = {
        "about": {"date": "2026-01-05"},
        "data": data,
        "groups": [{"by": "group"}, {"by": "maker", "of": "item"}],
        "model": {"recommendations": "lists.csv"},
        "criteria": criteria,
        "remedies": False,
    }
    return Inputs(tables, spec)


def two_groups(random: Random, size: int) -> np.ndarray:
    return np.where(random.random(size) < 0.3, "B", "A")


def untested_see_one_side(random: Random, size: int) -> Inputs:
    """The 70% with no test link are shown only one maker’s items"""
    tested = random.random(size) < 0.3
    return service(random, two_groups(random, size), 0.6, EXPOSURE, tested, ~tested)


def badly_served_untested(random: Random, size: int) -> Inputs:
    """Three tenths of B get useless lists, and have no test link"""
    groups = two_groups(random, size)
    failed = (groups == "B") & (random.random(size) < 0.3)
    return service(random, groups, 0.6 * ~failed, QUALITY, ~failed)


def badly_served_unknown(random: Random, size: int) -> Inputs:
    """The same users have a test link, and a blank group"""
    groups = two_groups(random, size)
    failed = (groups == "B") & (random.random(size) < 0.3)
    return service(random, np.where(failed, "", groups), 0.6 * ~failed, QUALITY)


def unshown_items_unknown(random: Random, size: int) -> Inputs:
    """Three tenths of one maker’s items are never shown, and their maker is blank"""
    inputs = service(random, two_groups(random, size), 0.6, EXPOSURE)
    hidden = np.arange(1, ITEMS, 2)[: 3 * ITEMS // 20]
    inputs.tables["items"].loc[hidden, "maker"] = ""
    lists = inputs.tables["lists"]
    inputs.tables["lists"] = lists[~lists["item"].isin(hidden)]
    return inputs


def pooled_users(random: Random, size: int) -> Inputs:
    """`protected` pools groups whose lists hit 40% and 80% of the time"""
    groups = random.choice(["A", "B", "C"], size, p=[0.4, 0.3, 0.3])
    rate = pd.Series(groups).map({"A": 0.6, "B": 0.4, "C": 0.8}).to_numpy()
    return service(random, groups, rate, QUALITY).stating(
        groups=[{"by": "group", "protected": "A"}]
    )


def trained_on_all(random: Random, size: int) -> Inputs:
    """The lists put every known link first, and there is no split"""
    inputs = service(random, two_groups(random, size), 0, QUALITY).stating(data={"split": None})
    known = inputs.tables["links"][["user", "item"]].assign(rank=0)
    inputs.tables["lists"] = pd.concat([known, inputs.tables["lists"]])
    return inputs


def saw_the_test(random: Random, size: int) -> Inputs:
    """There is a split, and every list opens with its user’s test link"""
    return service(random, two_groups(random, size), 1, QUALITY)


def only_test_pairs(random: Random, size: int) -> Inputs:
    """The lists hold the test pairs and nothing else"""
    inputs = service(random, two_groups(random, size), 0.6, QUALITY)
    tests = inputs.tables["links"].query("part == 'test'")
    inputs.tables["lists"] = tests[["user", "item"]].assign(rank=1)
    return inputs
