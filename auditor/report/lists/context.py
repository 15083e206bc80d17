"""What a recommender's templates see, and how two of its audits differ."""

from auditor.report.layout.blocks import Section
from auditor.report.lists import annex, body, users
from auditor.report.lists.finding_text import quality
from auditor.report.lists.front_page import ListPage
from auditor.report.lists.one_user import OneUser
from auditor.report.sections.sign_off import SignOff
from auditor.report.sections.task_report import TaskReport
from auditor.results.lists import ListResults, RepresentativeUser

SECTIONS: list[type[Section[ListResults]]] = [
    body.ListModelSection,
    body.ListAffected,
    body.ListCauses,
    users.Users,
    SignOff,
    annex.ListScopeSection,
    annex.ListFindings,
    annex.ListAppendix,
]


def changes(old: ListResults, new: ListResults) -> list[str]:
    """Returns how the lists' quality moved."""
    return [f"List quality: {quality(old.model.ndcg)} before, {quality(new.model.ndcg)} now."]


LIST_REPORT = TaskReport[ListResults, RepresentativeUser](
    page=ListPage,
    sections=SECTIONS,
    names=lambda results: {"tell_user": lambda user: OneUser(results, user)},
    quality=lambda results: quality(results.model.ndcg),
    changes=changes,
    explanation=lambda results, user: OneUser(results, user).text,
    explanation_template="list_node.html",
)
