"""Recommenders: the ratio's coverage, MovieLens 100K, and embeddings at scale.

--movielens names a folder with GroupLens's u.data and u.user.
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import auditor
from auditor.measures.recommendation import EXPOSURE_RATIO, NDCG_RATIO
from auditor.results.findings import Estimate
from auditor.results.lists import ListResults
from auditor.statistics.assess import estimator_of
from auditor.statistics.list_rows import Audience, ItemRows, UserRows
from benchmarks.setup import arguments, publish

DATA = {
    "nodes": {
        "user": {"file": "users.parquet", "id": "user"},
        "film": {"file": "films.parquet", "id": "film"},
    },
    "edges": {"rated": {"file": "links.parquet", "source": "user.user", "target": "film.film"}},
    "recommend": "rated",
}
# Each group's users, and the chance that one of them has any hit.
WORLDS = {
    "670 and 270 users, equal": ([670, 270], [0.7, 0.7]),
    "670 and 270 users, ratio 0.8": ([670, 270], [0.7, 0.56]),
    "2,000 and 40 users, ratio 0.5": ([2000, 40], [0.4, 0.2]),
    "Rare hits, 300 and 300 users": ([300, 300], [0.03, 0.015]),
    "Five groups of 200, ratio 0.75": ([200] * 5, [0.4, 0.4, 0.4, 0.35, 0.3]),
}


def ratio_of_users(
    values: np.ndarray, groups: np.ndarray, strata: np.ndarray | None = None
) -> Estimate | None:
    """The lowest group's mean over the highest's, as an audit of lists estimates it."""
    names = [str(code) for code in range(groups.max() + 1)]
    users = np.arange(len(values))
    rows = UserRows(groups=groups, names=names, clusters=users, strata=strata, values=values * 1.0)
    return estimator_of(rows, NDCG_RATIO).estimate


def coverage(draws: int) -> list[list[str]]:
    random = np.random.default_rng(0)
    rows = []
    for name, (sizes, chances) in WORLDS.items():
        groups = np.repeat(np.arange(len(sizes)), sizes)
        held = []
        for _ in range(draws):
            values = random.beta(1.5, 3, len(groups)) * (
                random.random(len(groups)) < np.take(chances, groups)
            )
            ratio = ratio_of_users(values, groups)
            held.append(
                ratio is not None
                and ratio.interval[0] <= min(chances) / max(chances) <= ratio.interval[1]
            )
        rows.append([name, f"{np.mean(held):.1%}"])
    held = []
    for _ in range(draws):  # a user's slots go together: a few have many less popular items
        rare = random.binomial(10, random.beta(0.2, 3.8, 500))
        # Items 0 to 79 are the less popular four fifths. Only their groups matter here.
        lists = np.where(np.arange(10) < rare[:, None], 0, 80)
        groups = (np.arange(100) >= 80).astype(int)
        rows_of_items = ItemRows(
            groups=groups,
            names=["a", "b"],
            clusters=np.arange(100),
            values=np.zeros(100),
            audience=Audience(lists, sparse.csr_array((500, 100))),
        )
        ratio = estimator_of(rows_of_items, EXPOSURE_RATIO).estimate
        held.append(
            ratio is not None
            and ratio.interval[0] <= (0.05 / 0.8) / (0.95 / 0.2) <= ratio.interval[1]
        )
    return [*rows, ["Exposure, 500 users, 5% of slots", f"{np.mean(held):.1%}"]]


def audited(folder: Path, **keys: Any) -> ListResults:
    (folder / "spec.yaml").write_text(str({"data": DATA, **keys}))
    results = auditor.run(folder / "spec.yaml", pdf=False, cache=False)
    assert isinstance(results, ListResults)
    return results


def movielens(source: Path, folder: Path, seeds: list[int]) -> list[list[Any]]:
    links = pd.read_csv(source / "u.data", sep="\t", usecols=[0, 1], names=["user", "film"])
    users = pd.read_csv(source / "u.user", sep="|", usecols=[0, 2], names=["user", "sex"])
    for name, table in {
        "links": links,
        "users": users,
        "films": links[["film"]].drop_duplicates(),
    }.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    rows = []
    for seed in seeds:
        results = audited(folder, groups=[{"by": "sex"}], seed=seed)
        before, after = results.options
        halving = results.further_options["halving"]
        share = results.item_groupings[0].groups[0].slots.value
        rows.append(
            [
                seed,
                f"{before.quality:.3f}",
                f"{results.model.popular_ndcg.value:.3f}",
                f"{results.findings[0].value:.2f}",
                f"{share:.1%}",
                f"{share + after.moves['low']:.1%}",
                f"{1 - after.quality / before.quality:.1%}",
                "yes" if results.advised else "no",
                f"{1 - halving.quality / before.quality:.0%}",
            ]
        )
    return rows


def _vectors(count: int) -> np.ndarray:
    return np.random.default_rng(count).standard_normal((count, 64), dtype=np.float32)


def _product(users: int, items: int) -> float:
    left = _vectors(users)
    right = np.ascontiguousarray(_vectors(items).T)
    started = time.perf_counter()
    for block in np.array_split(left, 1 + users * items // 2**23):
        np.argpartition(block @ right, -10)[:, -10:]
    return time.perf_counter() - started


def _whole_audit(folder: Path) -> tuple[float, float]:
    started = time.perf_counter()
    audited(
        folder,
        model={"embeddings": {"user": "u.parquet", "film": "f.parquet"}},
        groups=[{"by": "sex"}],
    )
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def scale(folder: Path, users: int, items: int) -> list[str]:
    random = np.random.default_rng(0)
    films = (items * random.random(20 * users) ** 3).astype(int)
    tables = {
        "users": pd.DataFrame({"user": range(users), "sex": random.choice(["f", "m"], users)}),
        "films": pd.DataFrame({"film": range(items)}),
        "links": pd.DataFrame({"user": np.arange(users).repeat(20), "film": films}),
        "u": pd.DataFrame(_vectors(users)).add_prefix("e").assign(user=range(users)),
        "f": pd.DataFrame(_vectors(items) * np.linspace(1.5, 1, items, dtype="f4")[:, None])
        .add_prefix("e")
        .assign(film=range(items)),
    }
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        seconds, memory = fresh.submit(_whole_audit, folder).result()
    bare = _product(users, items)
    return [
        f"{users:,} by {items:,}",
        f"{seconds:.0f} s",
        f"{bare:.0f} s",
        f"{seconds / bare:.2f}",
        f"{memory:.2f} GiB",
    ]


if __name__ == "__main__":
    options = arguments(
        __doc__, movielens="", seeds=[0, 1, 2], draws=2000, users=100_000, items=50_000
    )
    publish("list-coverage", ["World", "Coverage"], coverage(options.draws), options.write)
    with tempfile.TemporaryDirectory() as scratch:
        if options.movielens:
            header = [
                "Seed",
                "NDCG@10",
                "Popularity",
                "NDCG ratio by sex",
                "Less popular slots",
                "Re-ranked",
                "NDCG lost",
                "Advised",
                "Lost to halve the gap",
            ]
            rows = movielens(Path(options.movielens), Path(scratch), options.seeds)
            publish("movielens", header, rows, options.write)
        if options.users:
            header = ["Users by items", "Whole audit", "Product and top 10", "Ratio", "Peak memory"]
            publish(
                "list-scale",
                header,
                [scale(Path(scratch), options.users, options.items)],
                options.write,
            )
