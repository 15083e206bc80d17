"""One sheet of a workbook as a grid of cells, each of the type that it was saved with."""

import re
import zipfile
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from auditor.errors import InputError, suggestion
from auditor.tables.delimited import OPENING_ROWS, title_rows
from auditor.tables.memory import MemoryLimit

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
BYTES_PER_CELL = 100


def read_sheet(
    path: Path, sheet: str | None, memory: MemoryLimit
) -> tuple[pd.DataFrame, list[str]]:
    """The filled rows of the table itself, and any lines of title above them."""
    memory.require_archive(path, growth=4)
    memory.require(BYTES_PER_CELL * _widest_range(path), f"Reading {path.name}")
    is_open_document = path.suffix.lower() == ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            name = _sheet_name(book, path, sheet)
            own = book.get_sheet_by_name(name, load_merged_cells=not is_open_document)
            rows = own.to_python(False)
            merged = [] if is_open_document else own.merged_cell_ranges
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}") from None
    if is_open_document:
        _refuse_merged_rows(path)
    for (top, left), (bottom, _) in merged:  # a cell merged downwards holds for each row
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    grid = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.empty:
        raise InputError(f"{path.name} is empty.")
    opening = [[str(cell).strip() for cell in row] for row in grid.to_numpy()[:OPENING_ROWS]]
    above = title_rows(opening)
    grid = grid.iloc[above:].loc[:, (grid.iloc[above:] != "").any(axis=0)]
    grid.columns = pd.Index([str(position) for position in range(1, grid.shape[1] + 1)])
    return grid, [row[0] for row in opening[:above]]


def _refuse_merged_rows(path: Path) -> None:
    """The reader cannot say which cells of an OpenDocument sheet are merged."""
    with zipfile.ZipFile(path) as archive:
        if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
            raise InputError(f"{path.name} has cells merged over rows. Save it as .xlsx.")


def _sheet_name(book: CalamineWorkbook, path: Path, wanted: str | None) -> str:
    if wanted is not None:
        names = {name.casefold(): name for name in book.sheet_names}
        if wanted.casefold() not in names:
            raise InputError(
                f"{path.name} has no sheet {wanted!r}. {suggestion(wanted, book.sheet_names)}"
            )
        return names[wanted.casefold()]
    shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    widths = {name: book.get_sheet_by_name(name, load_merged_cells=False).width for name in shown}
    # A sheet of one column is a page of notes, as every table here needs two.
    filled = [name for name in shown if widths[name] > 1] or [n for n in shown if widths[n]]
    if len(filled) > 1:
        raise InputError(
            f"{path.name} has the sheets {', '.join(filled[:10])}. "
            f"Name one after the file, as in {path.name}#{filled[0]}."
        )
    return (filled or book.sheet_names)[0]


def _widest_range(path: Path) -> int:
    """The cells in the largest sheet's range. One stray far cell makes the reader hold them all."""
    if not zipfile.is_zipfile(path):
        return 0
    widest = 0
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            filled = re.findall(
                rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]*[^/>]?(?<!/)>', archive.read(name)
            )
            last = max((letters for letters, _ in filled), key=lambda x: (len(x), x), default=b"")
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
            widest = max(widest, columns * max((int(row) for _, row in filled), default=0))
    return widest
