"""The figures' shared style, and turning a drawing into a repeatable SVG."""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from auditor.report.figures.drawing import GREY, INK, svg_picture
from auditor.report.figures.svg import simplified
from auditor.report.layout.blocks import Picture
from auditor.report.text.words import ValueFormat

WIDTH = 6.8
SERIES = (INK, "#6C9BD0", "#8A5FA8", GREY)  # for groups, whose colours mean nothing
MARKERS = "os^DvPX"
STYLE: Any = {
    "svg.hashsalt": "audit",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 8.5,
    "text.color": INK,
    "savefig.transparent": True,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # or else each title is placed by measuring every tick's label
    "axes.titlepad": 4,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.left": False,
    "ytick.major.size": 0,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.2,
}


class Margins(NamedTuple):
    """Inches round the axes. They are fixed, as finding them would draw each figure twice."""

    left: float = 0.6
    right: float = 0.15
    top: float = 0.3
    bottom: float = 0.42


def picture(height: float, margins: Margins, alt: str, draw: Callable[[Figure], None]) -> Picture:
    """Returns what `draw` puts on a figure of the page's width and `height` inches."""
    return svg_picture(_svg(height, margins, draw), alt)


def _svg(height: float, margins: Margins, draw: Callable[[Figure], None]) -> str:
    svg = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own matplotlibrc must not change the report
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        figure = Figure((WIDTH, height))
        figure.subplots_adjust(
            left=margins.left / WIDTH,
            right=1 - margins.right / WIDTH,
            top=1 - margins.top / height,
            bottom=margins.bottom / height,
        )
        draw(figure)
        undated = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=undated)
    return simplified(svg.getvalue())


def title(figure: Figure, text: str) -> None:
    """Puts what the figure shows at its top left."""
    figure.text(0.004, 1 - 0.05 / figure.get_figheight(), text, va="top", weight="bold", size=9)


def axis_label(scale: ValueFormat) -> str:
    """Returns the label of an axis that shows a criterion."""
    if scale.is_ratio:
        return "Ratio (higher is closer to equal)"
    return f"Gap{' in' if scale.unit else ''}{scale.unit} (lower is closer to equal)"
