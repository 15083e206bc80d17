"""What the sections of a recommender's report share."""

from auditor.report.layout.blocks import Section
from auditor.results.lists import ListResults


class ListSection(Section[ListResults]):
    """A section whose template is named for lists."""

    @property
    def template(self) -> str:
        return f"list_{self.id}.html"
