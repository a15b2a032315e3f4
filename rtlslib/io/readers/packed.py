"""Workbooks and Parquet files. Their size is judged before their cells are laid out."""

import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from openpyxl import load_workbook
lazy from pyarrow import parquet

from rtlslib.errors import InputError
from rtlslib.files import check_size
from rtlslib.io.readers.sheet import TITLE_ROWS, Sheet, find_header, from_frame, header_names
from rtlslib.io.readers.source import RECIPE, File, listing

_CELL = 8  # bytes that a cell counts for, apart from its text


def from_parquet(file: File) -> Sheet:
    try:
        layout = parquet.read_metadata(pa.BufferReader(file.data))
        groups = [layout.row_group(number) for number in range(layout.num_row_groups)]
        chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
        size = sum(max(each.num_values * _CELL, each.total_uncompressed_size) for each in chunks)
        check_size(size, file.name)
        reader = parquet.ParquetFile(
            pa.BufferReader(file.data), read_dictionary=layout.schema.names
        )
        table = reader.read()
    except (pa.ArrowException, OSError, KeyError) as error:
        raise file.error(f"the Parquet file is damaged or nested ({error}). {RECIPE}") from None
    for column in table.columns:  # a text is stored once, however many cells hold it
        if pa.types.is_nested(column.type):
            raise file.error(f"has lists or records in its cells. {RECIPE}")
        if pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type):
            lengths = (pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks)
            size += sum(pc.sum(each, min_count=0).as_py() for each in lengths)
    check_size(size, file.name)
    return from_frame(table.to_pandas(), file.name)


def from_workbook(file: File, given: Iterable[str]) -> dict[str, Sheet]:
    """The worksheets whose header looks like a survey's, by name."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = dict(_worksheets(file))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML parser raises
        raise file.error(f"the workbook is damaged ({error})") from None
    if not book:
        raise file.error("the file is empty")
    found = {
        name: find_header(islice(rows.values(), TITLE_ROWS), given) for name, rows in book.items()
    }
    best = max(score for score, _ in found.values())
    sheets = {
        name: _sheet(
            f"{file.name}, sheet {name!r}" if len(book) > 1 else file.name, book[name], start
        )
        for name, (score, start) in found.items()
        if score == best or score[0] > 1
    }
    if others := [name for name in book if name not in sheets]:
        next(iter(sheets.values())).notes.append(
            f"Sheets left out, as no survey: {listing(others)}."
        )
    return sheets


def _worksheets(file: File) -> Iterator[tuple[str, dict[int, list[Any]]]]:
    """Each worksheet's filled rows, by row number."""
    size = 0
    for page in load_workbook(io.BytesIO(file.data), read_only=True, data_only=True).worksheets:
        page.reset_dimensions()  # else one stray cell pads every row out to it
        rows = {}
        for number, row in enumerate(islice(page.values, 2**20), start=1):
            size += len(row) * _CELL
            if row.count(None) < len(row):
                size += sum(len(cell) for cell in row if isinstance(cell, str))
                rows[number] = ["" if cell is None else cell for cell in row]
            check_size(size, file.name)
        if rows:
            yield page.title, rows


def _sheet(name: str, rows: dict[int, list[Any]], start: int) -> Sheet:
    header, *numbers = list(rows)[start:]
    headers = header_names(rows[header], name)
    check_size(len(headers) * len(numbers) * _CELL, name)
    table = np.full((len(headers), len(numbers)), "", object)
    for column, number in enumerate(numbers):
        row = rows[number][: len(headers)]
        table[: len(row), column] = row
    sheet = Sheet(name, headers, list(table), lambda n: f"row {numbers[n]}")
    if beyond := [n for n in numbers if any(cell != "" for cell in rows[n][len(headers) :])]:
        sheet.notes.append(f"Cells under no header are left out, the first in row {beyond[0]}.")
    return sheet.without_filler()
