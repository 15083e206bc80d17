import itertools

import pytest
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from auditor.report.figures.point_labels import number_points


@pytest.mark.parametrize(
    ("places", "texts"),
    [
        ([(50, 50), (50, 58)], ["1", "2"]),
        ([(50, 42), (50, 50), (50, 58)], ["1", "2", "3"]),
        ([(50, 50), (51, 51), (50, 50), (50, 59), (57, 50)], ["1,2,3", "4", "5"]),
        ([(50, 50)], ["1"]),
    ],
)
def test_a_label_covers_no_marker_and_no_other_label(places, texts):
    figure = Figure((3, 2.5), dpi=72)
    ax = figure.add_subplot(xlim=(0, 100), ylim=(0, 100))
    number_points(ax, [(number, x, y) for number, (x, y) in enumerate(places, 1)])
    figure.draw_without_rendering()
    labels = [text.get_window_extent() for text in ax.texts]
    markers = [Bbox([at - 2.75, at + 2.75]) for at in ax.transData.transform(places)]
    assert [text.get_text() for text in ax.texts] == texts
    for one, other in [*itertools.combinations(labels, 2), *itertools.product(labels, markers)]:
        assert not one.overlaps(other)
