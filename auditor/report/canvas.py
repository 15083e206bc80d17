"""The figures' shared style, and turning a drawing into a repeatable SVG."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

WIDTH = 6.8
# Okabe and Ito's colours. Shape or dash always repeats the colour's meaning, for greyscale.
INK, GREY, PALE, BLUE, ORANGE, GREEN = (
    "#1B2430",
    "#6B7480",
    "#DDE2E8",
    "#0072B2",
    "#D55E00",
    "#009E73",
)
MARKERS = "os^DvPX"
FONT = "'Liberation Sans', Arial, Helvetica, sans-serif"
STYLE: Any = {
    "svg.hashsalt": "audit",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 8,
    "text.color": INK,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.2,
}


@dataclass(frozen=True)
class Picture:
    source: str
    alt: str


def picture(height: float, alt: str, draw: Callable[[Figure], None]) -> Picture:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own matplotlibrc must not change the report
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # text stays text, in the viewer's fonts
        figure, svg = Figure((WIDTH, height), layout="constrained"), io.StringIO()
        draw(figure)
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    text = svg.getvalue()
    text = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text[text.index("<svg") :]).replace(
        "'DejaVu Sans'", FONT
    )
    return Picture("data:image/svg+xml;base64," + base64.b64encode(text.encode()).decode(), alt)
