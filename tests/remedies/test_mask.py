import numpy as np
import pytest

from tests.support import Files, stored, table

BRIEF = {
    "mitigation": {"candidates": 1, "max_accuracy_loss": 0.05},
    "explanations": False,
    "causes": False,
    "remedies": False,
}


@pytest.mark.parametrize(
    ("protocol", "metric", "same"),
    [
        ("held_out", "equal_opportunity", True),
        ("held_out", "statistical_parity", True),
        ("paper", "equal_opportunity", False),
    ],
)
def test_test_labels_change_nothing_that_is_fitted_or_chosen(tmp_path, protocol, metric, same):
    files, fitted = Files(tmp_path, 1200), []
    keys = BRIEF | {
        "mitigation": BRIEF["mitigation"] | {"protocol": protocol},
        "alternatives": {"budget": 100},
        "criteria": [{"metric": metric}],
        "remedies": {"max_usefulness_loss": 0.05},
    }
    for _ in range(2):
        results = files.run(**keys)
        tried = [(row.removed, row.validation) for row in results.mitigation.trade_offs]
        assert tried[1][0] > 0
        names = ("model.pt", "alternative.pt", "removed_edges.csv")
        saved = {
            f.name: f.read_bytes()
            for f in (files.out / "remedy").iterdir()
            if "edge_mask" not in f.name and f.name != "README.md"  # of whichever finalist passed
        }
        assert {"cutoff.json", "group_cutoffs.json", "retraining.safetensors"} <= set(saved)
        advice = (results.recommendation.finalists, results.recommendation.tried, saved)
        fitted.append(
            [advice, *((files.out / "evidence" / name).read_bytes() for name in names), tried]
        )
        test = table(files.out / "evidence/predictions.csv")["split"] == "test"
        flipped = files.nodes["outcome"].map({"repaid": "defaulted", "defaulted": "repaid"})
        files.nodes["outcome"] = flipped.where(test, files.nodes["outcome"])
    assert [a == b for a, b in zip(*fitted, strict=True)] == [True, True, True, same, same]


def test_the_mask_narrows_the_examples_gap_more_than_random_removal(finished):
    rows = {row["name"]: row for row in stored(finished)["mitigation"]["trade_offs"]}
    chosen = next(row for row in rows.values() if row["chosen"])
    unchanged, random = rows["Change nothing"], rows["Random removal"]
    assert random["removed"] == chosen["removed"] > 0
    assert chosen["test"]["score_gap"] < 0.7 * unchanged["test"]["score_gap"]
    assert chosen["test"]["score_gap"] < random["test"]["score_gap"]
    assert rows["Doubled confidence"]["test"]["decision_gap"] == unchanged["test"]["decision_gap"]


def test_a_criterion_that_needs_no_labels_is_fitted_without_the_test_nodes(files):
    for metric, sees in (("impact_ratio", False), ("equal_opportunity", True)):
        results = files.results(criteria=[{"metric": metric}], **BRIEF)
        assert results.mitigation.sees_test_nodes is sees


def test_class_weights_reach_the_loss(files):
    removed = [
        files.results(**BRIEF | {"mitigation": {"candidates": 1, "class_weights": weights}})
        .mitigation.trade_offs[1]
        .validation.score_gap
        for weights in ({"repaid": 0}, {"repaid": 5})
    ]
    assert removed[1] < removed[0]


def test_repeats_equal_audits_run_with_those_seeds(files):
    spread = files.results(seeds=[3, 4], **BRIEF).sensitivity
    alone = files.results(seed=4, **BRIEF)
    assert [repeat.seed for repeat in spread.repeats] == [3, 4]
    assert spread.repeats[1].submitted.interval == alone.findings[0].interval
    assert spread.repeats[1].removed == alone.mitigation.removed
    assert spread.edge_agreement > spread.edge_agreement_by_chance


@pytest.mark.parametrize("architecture", ["gcn", "sage", "gin", "gat", "sgc"])
def test_every_design_is_mitigated_and_explained_by_an_attribute(tmp_path, architecture):
    files = Files(tmp_path, 800)
    degree = files.edges.stack().value_counts().reindex(files.nodes["customer_id"]).to_numpy()
    files.nodes["tenure"] = np.select([degree < 3, degree < 7], ["new", "settled"], "old")
    results = files.results(
        model={"architecture": architecture, "epochs": 100},
        groups=[{"by": "tenure"}],
        mitigation={"candidates": 1, "max_accuracy_loss": 0.1},
        explanations={"counterfactuals": 1, "comparators": 1},
        remedies={"try": ["link_rule"]},
    )
    assert not results.model.no_better_than_commonest
    assert {each.group for each in results.shift.representatives} == {"new", "settled", "old"}
    assert {each.exact for each in results.paths} == {architecture != "gat"}
    assert results.counterfactuals and results.comparators
