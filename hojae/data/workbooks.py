"""Excel and OpenDocument workbooks, and the web pages and text that Korean sites serve under the name .xls."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from hojae.data.delimited import read_delimited
from hojae.data.errors import InputError
from hojae.data.files import OLD_EXCEL_MARK, ZIP_MARK, check_expansion, read_bytes, read_utf8
from hojae.data.frames import cells_of
from hojae.data.headers import OHLCV, columns_named
from hojae.data.layout import NOTES_WITHIN, Header, find_header
from hojae.data.limits import MOST_SHEET_CELLS
from hojae.data.strings import STRING
from hojae.data.table import Request, Table

_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')


def read_workbook(path: Path, request: Request) -> Iterator[Table]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content = read_bytes(path)
    try:
        if content.startswith(ZIP_MARK):
            _check_size(path, content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            about.name: workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in workbook.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise OSError(error) from None
    headers = {name: _header(sheet.to_python(nrows=NOTES_WITHIN), request) for name, sheet in sheets.items()}
    if (name := _best(path, headers)) is not None:
        rows = sheets[name].to_python(preserve_errors=True)
        yield _table(path, rows, headers[name], (sheets[name].start or (0, 0))[0], request)


def read_old_workbook(path: Path, request: Request) -> Iterator[Table]:
    if read_bytes(path, 4) in (ZIP_MARK, OLD_EXCEL_MARK):
        yield from read_workbook(path, request)
    elif (content := bytes(read_utf8(path))).lstrip().startswith(b"<"):
        import lxml.html

        page = lxml.html.fromstring(b"<p></p>" + content, parser=lxml.html.HTMLParser(encoding="utf-8"))
        tables = {
            f"table {number}": [[cell.text_content() for cell in row.xpath("td|th")] for row in table.xpath("tr|*/tr")]
            for number, table in enumerate(page.iter("table"), 1)
        }
        headers = {name: _header(rows, request) for name, rows in tables.items()}
        if (name := _best(path, headers)) is not None:
            yield _table(path, tables[name], headers[name], 0, request)
    else:
        yield from read_delimited(path, request)


def _header(rows: list[list[Any]], request: Request) -> Header:
    return find_header(([*map(_text, row)] for row in rows), request.needed)


def _best(path: Path, headers: dict[str, Header]) -> str | None:
    if len(fitting := [name for name, header in headers.items() if header.fits]) > 1:
        raise InputError(f"{path}: the sheets {', '.join(fitting)} all fit; save the one you mean on its own")
    return max((name for name in headers if headers[name].names), key=lambda name: headers[name].merit, default=None)


def _table(path: Path, rows: list[list[Any]], header: Header, skipped: int, request: Request) -> Table:
    columns = [column[1:] for column in zip_longest(header.names, *rows[header.above :], fillvalue="")]
    places = request.places_in(header.names)
    arrays = [_array(columns[place], header.names[place], request) for place in places]
    return Table(str(path), cells_of(arrays, [header.names[place] for place in places], skipped + header.above + 1))


def _array(cells: Sequence[Any], name: object, request: Request) -> pa.Array:
    if request.optional is not None and not columns_named(name).isdisjoint(OHLCV):
        with suppress(pa.ArrowException):
            return pa.array(cells, pa.float64())
    return pa.array([cell if type(cell) is str else _text(cell) for cell in cells], STRING)


def _text(cell: Any) -> str:
    if isinstance(cell, float):  # Excel keeps no integers, so the headline 2024 would otherwise read 2024.0
        return str(int(cell)) if cell.is_integer() else str(cell)
    return str(getattr(cell, "value", cell))  # an error's value is its name, such as #DIV/0!


def _check_size(path: Path, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_expansion(path, len(content), sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    _check_corner(path, sheet)


def _check_corner(path: Path, sheet: IO[bytes]) -> None:
    """One stray cell far from the rest would take all memory. Formatting alone can stretch the declared size."""
    head = sheet.read(4096)
    if (declared := _DIMENSION.search(head)) and _area(*declared.groups()) <= MOST_SHEET_CELLS:
        return
    column, row = b"A", 1
    for cell in _FILLED_CELL.finditer(head + sheet.read()):
        column, row = max(column, cell[1], key=lambda letters: (len(letters), letters)), max(row, int(cell[2]))
    if _area(column, row) > MOST_SHEET_CELLS:
        raise InputError(
            f"{path} has a sheet that reaches {column.decode()}{row}, over {MOST_SHEET_CELLS:,} cells; "
            "delete stray cells, or save it as CSV"
        )


def _area(column: bytes, row: bytes | int) -> int:
    return int(row) * sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(column)))
