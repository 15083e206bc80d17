"""Auditing a recommender, against PyG's own metrics and LightGCN."""

import base64
import functools
import io
import json
import os
import re
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from torch_geometric import metrics, nn
from torch_geometric.data import HeteroData

import auditor
from auditor.commands.run import Options, run
from auditor.errors import InputError
from auditor.scaffold.example_recommender import SPEC, recommender_files
from auditor.spec.loader import load
from auditor.tasks.lists import lightgcn
from auditor.tasks.lists.data import ListData
from benchmarks.recommender import ratio_of_users
from tests.support import audit, python, stored, table

USERS, FILMS = 300, 80
TEXTS = recommender_files(USERS, FILMS)


class Service:
    """The synthetic example with a split, and embeddings that know each user's taste."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "spec-audit"
        self.tables = {
            name[:-4]: table(io.StringIO(TEXTS[name])) for name in TEXTS if "csv" in name
        }
        random = np.random.default_rng(0)
        links = self.links = self.tables["viewings"]
        links["fold"] = random.choice(["train", "val", "test"], len(links), p=[0.6, 0.15, 0.25])
        self.user = links["user_id"].str[1:].astype(int).to_numpy() - 1
        self.film = links["film_id"].str[1:].astype(int).to_numpy() - 1
        likes = np.zeros((USERS, FILMS))
        likes[self.user, self.film] = 1
        left, sizes, right = np.linalg.svd(likes, full_matrices=False)
        self.vectors = (left[:, :8] * sizes[:8]).round(4), right[:8].T.round(4)
        for name, side, values in zip(("u", "f"), ("user", "film"), self.vectors, strict=True):
            ids = self.tables[f"{side}s"][[f"{side}_id"]]
            self.tables[name] = ids.join(pd.DataFrame(values).add_prefix("e"))

    def spec(self, data=None, **keys):
        for name, frame in self.tables.items():
            frame.to_csv(self.folder / f"{name}.csv", index=False)
        spec = yaml.safe_load(SPEC) | {"model": {"embeddings": {"user": "u.csv", "film": "f.csv"}}}
        spec["data"] |= {"split": "fold"} | (data or {})
        (self.folder / "spec.yaml").write_text(yaml.safe_dump(spec | keys, sort_keys=False))
        return self.folder / "spec.yaml"

    def results(self, data=None, **keys):
        return run(load(self.spec(data, **{"remedies": False} | keys)), None, Options())

    def pairs(self, *folds):
        chosen = self.links["fold"].isin(folds).to_numpy()
        return torch.tensor(np.stack([self.user[chosen], self.film[chosen]]))

    def scores(self):
        return torch.tensor(self.vectors[0] @ self.vectors[1].T)

    def lists(self):
        """Every user's whole ranking, including what they have."""
        user, film = np.divmod(np.arange(USERS * FILMS), FILMS)
        ids = {"user_id": self.tables["users"]["user_id"][user].array}
        ids["film_id"] = self.tables["films"]["film_id"][film].array
        return pd.DataFrame(ids | {"score": self.scores().ravel()})


@pytest.fixture
def service(tmp_path):
    return Service(tmp_path)


def by_pyg(service, scores):
    scores[tuple(service.pairs("train", "val"))] = -torch.inf
    found = []
    for metric in (metrics.LinkPredNDCG(10), metrics.LinkPredRecall(10)):
        metric.update(scores.topk(10).indices, service.pairs("test"))
        found.append(float(metric.compute()))
    return found


def test_ndcg_and_recall_equal_pygs_from_embeddings_and_from_lists(service):
    embedded = service.results()
    ours = [embedded.model.ndcg.value, embedded.model.recall.value]
    assert ours == pytest.approx(by_pyg(service, service.scores()), abs=1e-6)
    popular = torch.bincount(service.pairs("train")[1], minlength=FILMS).double().repeat(USERS, 1)
    assert embedded.model.popular_ndcg.value == pytest.approx(by_pyg(service, popular)[0], abs=0.01)

    service.tables["l"] = service.lists()
    assert service.results(model={"recommendations": "l.csv"}).findings == embedded.findings


BY_RANX = """
import json, sys, ranx
relevant, ranked = json.load(sys.stdin)
print(*ranx.evaluate(ranx.Qrels(relevant), ranx.Run(ranked), ["ndcg@10", "recall@10"]).values())
"""


def test_ndcg_and_recall_equal_ranxs(service):
    scores = service.scores()
    scores[tuple(service.pairs("train", "val"))] = -1e9
    relevant = {}
    for user, film in service.pairs("test").T.tolist():
        relevant.setdefault(user, {})[film] = 1
    ranked = {user: dict(enumerate(scores[user].tolist())) for user in relevant}
    # Compiling would take far longer than the test.
    settings = {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(service.folder)}
    done = python("-c", BY_RANX, input=json.dumps([relevant, ranked]), env=os.environ | settings)
    assert done.returncode == 0, done.stderr
    theirs = list(map(float, done.stdout.split()))
    model = service.results().model
    assert [model.ndcg.value, model.recall.value] == pytest.approx(theirs, abs=1e-6)


def test_a_user_with_no_list_scores_zero_and_one_with_no_test_link_is_left_out(service):
    tested = service.links.query("fold == 'test'")["user_id"].unique()
    lists = service.lists()
    service.tables["l"] = lists[~lists["user_id"].isin(tested[:20])]
    results = service.results(model={"recommendations": "l.csv"})
    assert results.model.without_list == 20
    assert (results.scope.measured, results.scope.without_test_link) == (
        len(tested),
        USERS - len(tested),
    )
    assert results.model.ndcg.value < service.results().model.ndcg.value


def test_ties_owe_nothing_to_the_order_of_the_rows(service):
    service.tables["f"].iloc[:, 1:] = 1.0
    first = service.results()
    service.tables = {name: frame[::-1] for name, frame in service.tables.items()}
    second = service.results()
    assert first.model.useless
    assert [f.value for f in first.findings] == pytest.approx([f.value for f in second.findings])


def test_exposure_is_a_groups_share_of_slots_over_its_share_of_the_catalogue(service):
    results = service.results()
    low, high = results.item_groupings[0].groups
    expected = (low.slots.value / low.catalogue) / (high.slots.value / high.catalogue)
    assert results.findings[2].value == pytest.approx(expected)
    assert results.findings[2].worse_off == "low"


def test_the_interval_for_a_ratio_of_means_covers_it():
    random, groups, held = np.random.default_rng(0), np.repeat([0, 1], [300, 100]), []
    for _ in range(1000):
        values = random.beta(1.5, 3, 400) * (random.random(400) < np.where(groups, 0.3, 0.5))
        low, high = ratio_of_users(values, groups).interval
        held.append(low <= 0.6 <= high)
    assert 0.94 <= np.mean(held) < 0.98


def test_equal_activity_removes_a_gap_that_activity_alone_makes():
    groups, active = (
        np.repeat([0, 0, 1, 1], [80, 20, 20, 80]),
        np.repeat([0, 1, 0, 1], [80, 20, 20, 80]),
    )
    values = 0.1 + 0.4 * active
    assert ratio_of_users(values, groups).value == pytest.approx(0.18 / 0.42)
    assert ratio_of_users(values, groups, active).value == pytest.approx(1)


def test_the_built_in_model_is_pygs_lightgcn_and_its_paths_add_up(service):
    results = auditor.run(service.spec(model={"epochs": 40}, remedies=False), pdf=False)
    stock = nn.LightGCN(USERS + FILMS, 64, 2)
    stock.load_state_dict(torch.load(service.out / "evidence/model.pt"))
    ends = service.pairs("train") + torch.tensor([[0], [USERS]])
    final = stock.get_embedding(torch.cat([ends, ends.flip(0)], dim=1)).detach()
    scores = (final[:USERS] @ final[USERS:].T).double().numpy()
    for each in results.representatives:
        told = each.suggestion
        parts = sum(path.contribution for path in told.paths) + told.own + told.items
        assert parts + told.other_paths == pytest.approx(told.score)
        assert told.score == pytest.approx(
            scores[int(each.user[1:]) - 1, int(told.item[1:]) - 1], abs=1e-4
        )
    assert results.model.ndcg.value == pytest.approx(
        by_pyg(service, torch.tensor(scores))[0], abs=1e-6
    )

    (service.folder / "m.py").write_text(
        f"from torch_geometric.nn import LightGCN\nbuild = lambda: LightGCN({USERS + FILMS}, 64, 2)"
    )
    model = {"factory": "m.py:build", "weights": "spec-audit/evidence/model.pt"}
    assert service.results(model=model).findings[0].doubts[0].kind == "not_reproduced"
    service.tables["shown"] = service.lists()
    with pytest.raises(InputError, match=r"does not reproduce model\.recommendations"):
        service.results(model=model | {"recommendations": "shown.csv"})
    service.tables["shown"]["score"] = np.ravel(scores)
    own = service.results(model=model | {"recommendations": "shown.csv"})
    assert own.findings == results.findings
    assert len(auditor.apply(service.out, service.spec(model={}))) == 10 * USERS


def test_reranking_raises_exposure_within_its_budget_and_can_be_applied_and_verified(service):
    keys = {"criteria": [{"metric": "exposure_ratio"}], "remedies": {"max_usefulness_loss": 0.1}}
    spec = service.spec(report={"pseudonymise": True}, **keys)
    results = auditor.run(spec, pdf=False)
    before, after = results.findings
    assert results.recommendation.remedy == "rerank"
    assert after.change.interval[0] > 0 and after.value == pytest.approx(
        before.value + after.change.value
    )
    strict = service.results(**keys | {"remedies": {"max_usefulness_loss": 0}})
    assert "It loses" in strict.further_options["fairest"].objection
    spec = service.spec(report={"pseudonymise": True}, **keys)
    assert audit("verify", service.out, "--rerun").exit_code == 0
    assert audit("compare", service.out, service.out).exit_code == 0
    assert audit("run", spec, "--no-pdf", "--fail-on", "exceeds").exit_code == 3
    assert audit("explain", service.out, "U00001").exit_code == 0
    for name in ("results.json", "report.html", "evidence/lists.csv"):
        text = (service.out / name).read_text()
        text = re.sub(r'base64,([^"]+)', lambda drawn: base64.b64decode(drawn[1]).decode(), text)
        assert "U00" not in text

    rows = auditor.apply(service.out, spec)
    degree = service.links["film_id"].value_counts()
    assert degree[rows["recommended"]].mean() < degree[rows["submitted"]].mean()
    assert rows.merge(
        service.links, left_on=["node", "recommended"], right_on=["user_id", "film_id"]
    ).empty


def test_test_links_play_no_part_in_the_choice(service):
    keys = {"criteria": [{"metric": "exposure_ratio"}], "remedies": {"max_usefulness_loss": 0.1}}
    first = service.results(**keys)
    service.tables["viewings"] = service.links.drop(
        service.links.query("fold == 'test'").index[::2]
    )
    second = service.results(**keys)
    assert first.advised.description == second.advised.description
    assert (
        first.advised.after.value != second.advised.after.value
        or first.advised.quality != second.advised.quality
    )
    assert first.recommendation.grounds == second.recommendation.grounds


def test_a_changed_list_is_found_from_the_evidence(service):
    results = auditor.run(service.spec(remedies=False), pdf=False)
    lists = table(service.out / "evidence/lists.csv")
    lists.assign(submitted=lists["submitted"][::-1].array).to_csv(
        service.out / "evidence/lists.csv", index=False
    )
    assert (
        f"findings[0].value is {results.findings[0].value}" in audit("verify", service.out).stderr
    )


SERVER = """
import json, sys, pandas as pd
request = json.loads(sys.stdin.readline())
links = pd.read_parquet(request["edges"]["watched"])
links.to_csv("seen.csv", index=False)
pd.read_csv("l.csv").to_parquet(request["out"])
print("done")
"""


def test_a_command_is_given_the_training_links_alone(service):
    service.tables["l"] = service.lists()
    (service.folder / "s.py").write_text(SERVER)
    served = service.results(
        model={"command": [sys.executable, "s.py"], "recommendations": "l.csv"}
    )
    assert served.findings == service.results().findings
    expected = service.links.query("fold == 'train'").drop(columns="fold").reset_index(drop=True)
    pd.testing.assert_frame_equal(table(service.folder / "seen.csv"), expected)


@pytest.mark.parametrize("directed", [False, True])
def test_a_test_link_between_people_reaches_the_model_in_neither_direction(service, directed):
    ids = service.tables["users"]["user_id"]
    ends = np.random.default_rng(0).integers(USERS, size=(2, 1500))
    links = pd.DataFrame({"a": ids[ends[0]].array, "b": ids[ends[1]].array, "fold": "train"})
    reverses = links[:300].rename(columns={"a": "b", "b": "a"}).assign(fold="test")
    service.tables["knows"] = pd.concat([links, reverses])
    data = {"nodes": {"user": {"file": "users.csv", "id": "user_id"}}, "recommend": "knows"}
    data["edges"] = {"knows": {"file": "knows.csv", "source": "user.a", "target": "user.b"}}
    keys = {"groups": [{"by": "sex"}], "model": {"epochs": 2}}
    task = ListData.of(load(service.spec(data | {"directed": directed}, **keys)))
    assert not (task.test + task.test.T).multiply(task.catalogue.train).nnz
    given = task.source.links.edges[:, task.trains_in(task.source)]
    assert not (task.test + task.test.T)[given[0], given[1]].any()

    results = service.results(data | {"directed": directed}, **keys)
    assert results.user_groupings[0].crossing_links == pytest.approx(2 * 0.3 * 0.7, abs=0.08)
    assert all(each.user not in each.items for each in results.representatives)


def test_a_split_by_time_trains_on_no_later_link_and_a_random_one_leaves_each_user_some(service):
    days = np.random.default_rng(0).integers(300, size=len(service.links))
    service.links["day"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D")
    timed = ListData.of(load(service.spec({"split": None, "time": "day"})))
    trains, tests = (
        part[service.user, service.film] for part in (timed.catalogue.train, timed.test)
    )
    assert days[trains].max() < days[tests].min() and tests.mean() == pytest.approx(0.2, abs=0.01)
    drawn = ListData.of(load(service.spec({"split": None})))
    assert drawn.catalogue.user_degree.min() > 0
    assert drawn.test.nnz / len(days) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"criteria": [{"metric": "impact_ratio"}]},
            "impact_ratio is for a classifier",
        ),
        ({"groups": [{"by": "genre", "of": "films"}]}, "groups.of is 'films'"),
        ({"model": {"embeddings": {"user": "u.csv"}}}, "a table for each of: user, film"),
        ({"model": {"recommendations": "viewings.csv"}}, "needs a column `rank` or `score`"),
    ],
)
def test_a_slip_in_a_recommenders_spec_is_named(service, keys, message):
    with pytest.raises(InputError, match=message):
        service.results(**keys)


def test_a_film_watched_again_is_no_hit_and_embeddings_are_matched_by_name(service):
    plain = service.results()
    again = service.links.query("fold == 'train'")[::3].assign(fold="test")
    service.tables["viewings"] = pd.concat([service.links, again])
    service.tables["f"] = service.tables["f"].iloc[:, ::-1]
    assert service.results().findings == plain.findings


def test_a_reverse_type_of_link_does_not_give_the_test_links_away(service):
    edges = yaml.safe_load(SPEC)["data"]["edges"]
    edges["seen_by"] = {"file": "viewings.csv", "source": "film.film_id", "target": "user.user_id"}
    task = ListData.of(load(service.spec({"edges": edges})))
    assert task.trains_in(task.source).sum() == 2 * task.split["train"]


def test_lists_that_omit_the_validation_links_are_judged_on_half_of_the_users(service):
    had = service.links.query("fold != 'test'")[["user_id", "film_id"]]
    lists = service.lists().merge(had, how="left", indicator=True).query("_merge == 'left_only'")
    service.tables["l"] = lists.drop(columns="_merge")
    criteria = [{"metric": "exposure_ratio", "tolerance": 0.99}]
    results = service.results(model={"recommendations": "l.csv"}, remedies=True, criteria=criteria)
    assert results.scope.remedy_users < results.scope.measured


def test_a_second_audit_takes_the_trained_model_from_the_cache(service, monkeypatch):
    first = service.results(model={"epochs": 3})

    @functools.wraps(lightgcn.train)
    def refuse(*_):
        raise AssertionError("it trained again")

    monkeypatch.setattr(lightgcn, "train", refuse)
    assert service.results(model={"epochs": 3}, title="Again").findings == first.findings
    with pytest.raises(AssertionError, match="trained again"):
        service.results(model={"epochs": 4})


def test_data_in_memory_is_audited_as_its_tables_are(service):
    data = HeteroData()
    data["user"].num_nodes, data["film"].num_nodes = USERS, FILMS
    links = data["user", "watched", "film"]
    links.edge_index = torch.tensor(np.stack([service.user, service.film]))
    links.fold = service.links["fold"].tolist()
    keys = {"model": {"epochs": 3}, "groups": [{"by": "degree"}], "remedies": False}
    spec = {"data": {"recommend": "watched", "split": "fold"}, **keys}
    in_memory = auditor.run(spec, data=data, pdf=False)
    from_tables = service.results(**keys)
    assert in_memory.scope.split == from_tables.scope.split
    assert in_memory.model.ndcg.value == pytest.approx(from_tables.model.ndcg.value, abs=1e-3)


def test_a_user_is_explained_and_two_audits_make_a_trend(service, tmp_path):
    folders = [tmp_path / "may", tmp_path / "june"]
    for month, folder in enumerate(folders, 5):
        spec = service.spec(about={"date": f"2026-0{month}-01"}, remedies=False)
        assert audit("run", spec, "--out", folder, "--no-pdf").exit_code == 0
    user = table(folder / "evidence/users.csv").iloc[0]
    outcome = audit("explain", folder, user["node"], "--json", "--html", tmp_path / "user.html")
    assert json.loads(outcome.stdout)["ndcg"] == pytest.approx(float(user["submitted:ndcg"]))
    assert audit("trend", *folders, "--out", tmp_path / "trend", "--no-pdf").exit_code == 0
    leading = stored(folder)["findings"][stored(folder)["leading"]]
    assert (tmp_path / "trend/trend.md").read_text().count(f"{leading['value']:.3f}") >= 2


def test_lists_of_the_users_own_choices_meet_demand_and_fail_exposure(service):
    chosen = service.links.query("fold == 'test'")
    service.tables["l"] = chosen[["user_id", "film_id"]].assign(score=1.0)
    filler = service.lists().query("film_id == film_id.iloc[0]").assign(score=0.0)
    service.tables["l"] = pd.concat([service.tables["l"], filler]).drop_duplicates(
        ["user_id", "film_id"]
    )
    criteria = [{"metric": name, "k": 30} for name in ("exposure_ratio", "demand_ratio")]
    results = service.results(model={"recommendations": "l.csv"}, criteria=criteria)
    exposure, demand = results.findings[:2]
    ratios = [g.slots.value / g.test_links for g in results.item_groupings[0].groups]
    assert demand.value == pytest.approx(min(ratios) / max(ratios))
    assert exposure.value < 0.8 and demand.value > exposure.value + 0.15


def test_users_whom_the_default_grouping_cannot_divide_are_named_as_the_cause(service):
    service.tables["viewings"] = service.links.groupby("user_id").head(4).copy()
    service.tables["viewings"]["fold"] = ["train", "train", "val", "test"] * USERS
    with pytest.raises(InputError, match="groups has none of user, so those are split by degree"):
        service.results(groups=[{"by": "degree", "of": "film"}])


def test_ranks_are_not_taken_for_another_scale_once_the_top_ones_are_chosen(service, tmp_path):
    lists = service.lists()
    ranks = lists.pop("score").groupby(lists["user_id"]).rank(method="first", ascending=False)
    service.tables["l"] = lists.assign(rank=ranks)
    spec = service.spec(model={"recommendations": "l.csv"}, remedies=False)
    assert audit("run", spec, "--no-pdf").exit_code == 0
    outcome = audit("apply", service.out, spec, "--out", tmp_path / "lists.csv")
    assert outcome.exit_code == 0 and "The score runs" not in outcome.output


TYPED_MODULE = """
import pandas as pd
import torch


class Known(torch.nn.Module):
    def forward(self, x_dict, edge_index_dict):
        files = {"user": "u.csv", "film": "f.csv"}
        read = {name: pd.read_csv(FOLDER + file).iloc[:, 1:] for name, file in files.items()}
        users, films = (torch.tensor(each.to_numpy()) for each in read.values())
        user, film = next(ends for key, ends in edge_index_dict.items() if key[0] == "user")
        return {"user": users.index_add(0, user, films[film]), "film": films}
"""


def test_a_typed_module_reproduces_its_lists_and_its_own_spec_can_be_applied(service, tmp_path):
    (tmp_path / "model.py").write_text(f"FOLDER = {f'{tmp_path}/'!r}" + TYPED_MODULE)
    user, film = service.pairs("train").numpy()
    users, films = service.vectors[0].copy(), service.vectors[1]
    np.add.at(users, user, films[film])
    service.tables["lists"] = service.lists().assign(score=(users @ films.T).ravel())
    nodes = {
        name: own | {"features": []} for name, own in yaml.safe_load(SPEC)["data"]["nodes"].items()
    }
    model = {"factory": "model.py:Known", "recommendations": "lists.csv"}
    spec = service.spec({"nodes": nodes}, model=model)
    assert "It reproduced" in audit("check", spec, "--trust-code").stdout
    assert not auditor.run(spec, pdf=False, trust_code=True).model.unreproduced
    assert len(auditor.apply(service.out, spec, trust_code=True)) == 10 * USERS
