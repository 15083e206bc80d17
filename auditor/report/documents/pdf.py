"""Typesetting the HTML as PDF/A-3a and PDF/UA-1, without fetching anything."""

import contextlib
import datetime
import hashlib
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from auditor.errors import InputError

# WeasyPrint styles even what is not displayed, so what is only for the screen is cut out first.
SCREEN_ONLY = re.compile(r"<!--(screen|folded)-->.*?<!--/\1-->", re.DOTALL)
INSTALL_PANGO = {
    "linux": (
        "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (or: sudo dnf"
        " install pango)"
    ),
    "darwin": "brew install pango",
    "win32": "install MSYS2, then: pacman -S mingw-w64-x86_64-pango",
}
# The fonts come with the installation, so that the pages are the same on any machine.
# Each family's package, and its files by weight. matplotlib's has the signs that the first lacks.
FAMILIES = {
    "Audit Sans": (
        "font_source_sans_pro",
        {400: "files/SourceSansPro-Regular.ttf", 700: "files/SourceSansPro-Semibold.ttf"},
    ),
    "Audit Symbols": ("matplotlib", {400: "mpl-data/fonts/ttf/DejaVuSans.ttf"}),
}


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def _typesetting(created: datetime.datetime) -> Iterator[_Log]:
    """Collects WeasyPrint's log, and fixes the date that fontTools stamps on font subsets."""
    log = _Log()
    logger = logging.getLogger("weasyprint")
    earlier = os.environ.get("SOURCE_DATE_EPOCH")
    logger.addHandler(log)
    os.environ["SOURCE_DATE_EPOCH"] = str(max(int(created.timestamp()), 0))
    try:
        yield log
    finally:
        logger.removeHandler(log)
        del os.environ["SOURCE_DATE_EPOCH"]
        os.environ.update({} if earlier is None else {"SOURCE_DATE_EPOCH": earlier})


def _declare_accessible(_: Any, pdf: Any) -> None:
    """Adds PDF/UA's identifier to the metadata, with the schema that PDF/A asks for beside it."""
    declaration = resources.files(__package__).joinpath("pdfua.xml").read_bytes()
    metadata = pdf.objects[int(pdf.catalog["Metadata"].split()[0])]
    metadata.stream = [metadata.stream[0].replace(b"</rdf:RDF>", declaration + b"</rdf:RDF>", 1)]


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


def typeset(html: str, attachments: dict[str, bytes], date: datetime.date) -> bytes | None:
    """Returns the PDF, or None with a warning where Pango is not installed."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its own advice before failing
            import weasyprint
            from weasyprint.text.fonts import FontConfiguration
            from weasyprint.urls import FatalURLFetchingError, URLFetcher
    except (OSError, ImportError):
        advice = INSTALL_PANGO.get(sys.platform, INSTALL_PANGO["linux"])
        warnings.warn(
            "No PDF was written, because Pango is missing. The HTML report is complete. "
            f"To get Pango: {advice}. Then use audit render.",
            stacklevel=1,
        )
        return None
    created = datetime.datetime.combine(date, datetime.time(), datetime.UTC)
    files = [
        weasyprint.Attachment(
            file_obj=io.BytesIO(content),
            name=name,
            description=name,
            created=created,
            modified=created,
            relationship="Source",
        )
        for name, content in attachments.items()
    ]
    fetcher = URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    try:
        with _typesetting(created) as log:
            options = {"pdf_variant": "pdf/a-3a", "attachments": files}
            printed = SCREEN_ONLY.sub("", html)
            fonts = FontConfiguration()
            from_disk = URLFetcher(allowed_protocols={"file"})
            weasyprint.CSS(string=font_faces(), font_config=fonts, url_fetcher=from_disk)
            page = weasyprint.HTML(string=printed, url_fetcher=fetcher)
            document = page.render(font_config=fonts, **options)
            digest = hashlib.sha256(html.encode()).hexdigest()
            document.metadata.keywords = [f"html-sha256:{digest}"]
            pdf: bytes = document.write_pdf(finisher=_declare_accessible, **options)
    except FatalURLFetchingError as error:
        raise InputError(
            f"A report fetches nothing, but a template or the logo tries to: {error}"
        ) from None
    if missing := [m.partition("fonts: ")[2] for m in log.messages if ".notdef" in m]:
        warnings.warn(
            f"No installed font has {', '.join(list(dict.fromkeys(missing))[:5])}, so the PDF shows"
            " boxes there and is not valid PDF/A. Install a font that does, such as Noto, then use"
            " audit render.",
            stacklevel=1,
        )
    if failed := [message for message in log.messages if "Failed to load image" in message]:
        warnings.warn(f"An image is missing from the PDF: {failed[0][-120:]}", stacklevel=1)
    return pdf
