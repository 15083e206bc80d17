"""The report on a recommender speaks of users, items and lists, and agrees with its results."""

import html
import re

import pytest

from auditor.errors import InputError
from auditor.report.documents.comparison import comparison
from auditor.report.documents.html import report_html, summary_markdown
from auditor.report.lists.finding_text import ListFinding
from auditor.report.lists.front_page import ListPage
from auditor.results import lists
from auditor.results.findings import Change, Estimate, Finding, MeasureWords
from auditor.results.options import Frontier, Option
from auditor.results.remedies import Recommendation
from tests.report.builders import FAIR, OFF, audit_of, changed, section, unchanged

pytestmark = pytest.mark.draws

OF_CLASSIFIERS = re.compile(r"\b([Cc]lass(es)?|[Cc]ases?|approval|outcomes?|cut-off|None|nan)\b")


def near(value):
    return Estimate(value=value, interval=(value - 0.01, value + 0.01))


def finding(metric, by, subject, value, worse_off, change=None):
    verdict = "exceeds" if value < 0.75 else "within" if value > 0.85 else "inconclusive"
    return Finding(
        grouping=by,
        metric=metric,
        subject=subject,
        value=value,
        interval=(value - 0.05, value + 0.05),
        tolerance=0.8,
        verdict=verdict,
        worse_off=worse_off,
        beyond_chance=True,
        comparisons=1,
        change=change and Change(**near(change).model_dump()),
    )


def users(subject, women):
    groups = [
        lists.UserGroup(
            group=name,
            users=100,
            mean_degree=degree,
            ndcg=near(ndcg),
            recall=near(ndcg),
            histogram=[50, *[5] * 10],
        )
        for name, degree, ndcg in (("F", 20, women), ("M", 30, 0.2))
    ]
    return lists.UserGrouping(
        grouping="sex",
        subject=subject,
        threshold=None,
        unknown=3,
        groups=groups,
        equal_activity={"ndcg_ratio": near(0.97)},
    )


def items(subject, slots):
    groups = [
        lists.ItemGroup(group="low", items=800, catalogue=0.8, test_links=0.4, slots=near(slots)),
        lists.ItemGroup(
            group="high", items=200, catalogue=0.2, test_links=0.6, slots=near(1 - slots)
        ),
    ]
    return lists.ItemGrouping(
        grouping="degree", subject=subject, threshold=9, unknown=0, groups=groups
    )


def recommender(women_after=0.18):
    """The less popular four fifths fill a fifth of the lists, and after re-ranking a half."""
    shared = audit_of(FAIR)
    ratio_after = women_after / 0.2
    before = finding("exposure_ratio", "degree", "submitted", 0.0625, "low")
    after = finding("exposure_ratio", "degree", "recommended", 0.25, "low", 0.1875)
    reranking = Option(
        remedy="rerank",
        title="Re-ranking",
        description="Add 1.5 to the scores of the less popular films.",
        before=before,
        after=after,
        quality=0.18,
        quality_change=Change(**near(-0.02).model_dump()),
    )
    paths = [lists.ListPath(item="i1", neighbour="u2", contribution=1.0)]
    suggestion = lists.Suggestion(
        item="i9", score=4, paths=paths, own=0.5, items=0.5, other_paths=2
    )
    results = lists.ListResults(
        **{name: getattr(shared, name) for name in ("audit_id", "about", "style", "provenance")},
        findings=[
            finding("ndcg_ratio", "sex", "submitted", 0.9, "F"),
            before,
            finding(
                "ndcg_ratio", "sex", "recommended", ratio_after, "F", ratio_after - 0.9 or None
            ),
            after,
        ],
        leading=1,
        measures={
            "ndcg_ratio": MeasureWords(
                title="NDCG ratio", meaning="whose lists are good", is_ratio=True
            ),
            "exposure_ratio": MeasureWords(
                title="Exposure ratio", meaning="what is shown", is_ratio=True
            ),
        },
        recommendation=Recommendation(remedy="rerank", reason="It is the best in the budget."),
        scope=lists.ListScope(
            source="ratings.csv",
            synthetic=True,
            link="rated",
            user_type="user",
            item_type="film",
            users=210,
            items=1000,
            split={"train": 5000, "test": 900},
            split_by="time",
            k=10,
            measured=203,
            without_test_link=7,
            notes=[],
        ),
        model=lists.ListModel(
            access="trained",
            design="LightGCN",
            ndcg=near(0.2),
            recall=near(0.2),
            popular_ndcg=near(0.1),
            lead=near(0.1),
            useless=False,
            without_list=0,
            short_lists=0,
            notes=[],
        ),
        user_groupings=[users("submitted", 0.18), users("recommended", women_after)],
        item_groupings=[items("submitted", 0.2), items("recommended", 0.5)],
        spread=[
            lists.Spread(subject=each, coverage=0.3, gini=0.9)
            for each in ("submitted", "recommended")
        ],
        options=[unchanged(before, 0.2), reranking],
        frontier=Frontier(values=[0.0625, 0.25], costs=[0, 0.02], exact=False),
        mitigation=OFF,
        representatives=[
            lists.RepresentativeUser(
                user="u1",
                group="F",
                quantile=0.5,
                degree=20,
                test_links=4,
                ndcg=0.2,
                items=["i9"],
                hits=[True],
                recommended_ndcg=0.1,
                suggestion=suggestion,
            )
        ],
        remarks={},
    )
    return changed(results)


def test_the_report_says_who_by_how_much_why_what_to_do_and_what_it_costs():
    results = recommender()
    page = ListPage(results)
    assert page.colour == "exceeds"
    assert "films with at most 9 links" in page.text.harm.lower()
    assert "80.0% of the catalogue, and fill 20.0% of the places" in page.told.who
    assert page.text.why.endswith("so the lists pass them over more than people themselves do.")
    assert "It takes the ratio from 0.062 to 0.250." in page.text.terms["Fix"]
    assert "1.5 to the scores of the less popular films" in section(results, "remedies").advice
    reason = section(results, "remedies").reason
    assert "to 0.250, an improvement" in reason
    assert "falls from 0.200 to 0.180, or by 10.0%" in reason
    not_assessed = section(results, "affected").not_assessed
    assert "7 users with no test link and 3 users of unknown sex" in not_assessed


def test_a_remedy_that_costs_one_group_of_users_says_so():
    assert len(section(recommender(), "remedies").drawbacks) == 1
    assert section(recommender(women_after=0.12), "remedies").drawbacks[-2:] == [
        "NDCG ratio by sex falls by 0.300, to 0.600.",
        "The lists of users with sex “F” lose most: 33.3% of their quality.",
    ]


def test_a_pass_for_the_users_does_not_hide_a_breach_for_the_items():
    results = changed(recommender(), leading=0)
    page = ListPage(results)
    assert (page.colour, page.primary.metric) == ("exceeds", "exposure_ratio")
    of_users = ListFinding(results.findings[0], results)
    assert "0.180 (100 users), against 0.200 for users with sex “M”" in of_users.who
    assert of_users.why.startswith("About 70% of it comes from how active they are.")
    assert "Among the equally active the ratio is 0.970" in of_users.why


def test_lists_no_better_than_popularity_are_never_a_pass():
    results = recommender()
    page = ListPage(changed(results, model=changed(results.model, useless=True)))
    assert page.text.headline == "Do not approve."
    assert "The lists are not shown to beat" in page.text.terms["Found"]


def bare():
    results = recommender()
    advice = Recommendation(remedy="none", reason="No remedy was tried.")
    remarks = {"representatives": "none was asked for"}
    return changed(
        results,
        recommendation=advice,
        options=results.options[:1],
        frontier=None,
        representatives=[],
        remarks=remarks,
    )


@pytest.mark.parametrize(
    ("build", "told"),
    [(recommender, "The whole score +4.000 100.0%"), (bare, "No remedy was tried.")],
)
def test_the_whole_report_never_speaks_of_classes(build, told):
    page = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", report_html(build()), flags=re.S)
    text = " ".join(html.unescape(page).split())
    assert told in text and "Approve with conditions" in text and "Each group of users" in text
    own_words = re.sub("Clause map This.*?Method", "", text) + summary_markdown(build())
    assert OF_CLASSIFIERS.findall(own_words) == []


def test_audits_are_compared_only_within_one_task():
    assert "worse off: at most 9 links" in comparison(bare(), recommender())
    with pytest.raises(InputError, match="cannot be compared"):
        comparison(audit_of(FAIR), recommender())
