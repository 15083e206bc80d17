import numpy as np
import pandas as pd

from auditor.codes import NONE
from tests.support import audit


def grouping(files, **keys):
    return files.dataset(groups=[keys]).groupings[0]


def test_a_ring_has_no_degree_split(files):
    ids = files.nodes["customer_id"].to_numpy()
    files.edges = pd.DataFrame({"source": ids, "target": np.roll(ids, 1)})
    assert "Every node has degree 2, so no degree split exists" in files.refusal()


def test_ties_at_the_median_stay_low_and_the_real_sizes_are_printed(files):
    ids = files.nodes["customer_id"]
    files.edges = pd.DataFrame({"source": ids[0], "target": ids[1:]})
    assert "(low is at most 1): low 399, high 1" in audit("check", files.spec()).stdout


def test_a_blank_attribute_is_unknown(files):
    found = grouping(files, by="sex")
    assert found.names == ["female", "male"]
    assert ((found.codes == NONE) == (files.nodes["sex"] == "")).all()


def test_protected_values_are_set_against_all_others(files):
    found = grouping(files, by="region", protected=["North", "east"])
    assert found.names == ["east or north", "all others"]
    assert ((found.codes == 0) == files.nodes["region"].isin(["north", "east"])).all()


def test_a_band_includes_its_lower_end(files):
    files.nodes["age"] = ["24.9", "25", "60", ""] * 100
    found = grouping(files, by="age", bands=[25, 60])
    assert found.names == ["under 25", "25 to under 60", "60 and over"]
    assert found.codes[:4].tolist() == [0, 1, 2, NONE]


def test_an_intersection_is_unknown_where_any_part_is(files):
    found, nodes = grouping(files, by=["sex", "region"]), files.nodes
    expected = (nodes["sex"] + " & " + nodes["region"]).where(nodes["sex"] != "", "?")
    assert [found.name_of(node) or "?" for node in range(400)] == list(expected)


def test_a_protected_value_that_does_not_occur_is_named(files):
    assert "Did you mean 'female'?" in files.refusal(groups=[{"by": "sex", "protected": "femal"}])


def test_too_many_groups_are_refused(files):
    assert "the limit is 100" in files.refusal(groups=[{"by": "income"}])


def test_a_grouping_column_is_a_feature_only_if_listed(files):
    by_sex = [{"by": "sex"}]
    assert not any("sex" in name for name in files.dataset(groups=by_sex).graph.feature_names)
    listed = files.dataset({"features": ["income", "sex"]}, groups=by_sex)
    assert "sex = female" in listed.graph.feature_names
