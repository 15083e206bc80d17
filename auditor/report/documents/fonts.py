"""The PDF's fonts. They come with the installation, so its pages are the same on any machine."""

from importlib.util import find_spec
from pathlib import Path

# Each family's package, and its files by weight. matplotlib's has the signs that the first lacks.
FAMILIES = {
    "Audit Sans": (
        "font_source_sans_pro",
        {400: "files/SourceSansPro-Regular.ttf", 700: "files/SourceSansPro-Semibold.ttf"},
    ),
    "Audit Symbols": ("matplotlib", {400: "mpl-data/fonts/ttf/DejaVuSans.ttf"}),
}


def font_faces() -> str:
    """Returns the CSS that defines the families, without importing their packages."""
    rules = []
    for family, (package, files) in FAMILIES.items():
        found = find_spec(package)
        assert found is not None and found.origin is not None
        for weight, file in files.items():
            address = (Path(found.origin).parent / file).as_uri()
            source = f'font-weight: {weight}; src: url("{address}")'
            rules.append(f'@font-face {{ font-family: "{family}"; {source} }}')
    return "\n".join(rules)
