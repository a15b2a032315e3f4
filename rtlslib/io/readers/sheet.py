"""A table's header and cells, from CSV, a workbook or Parquet, before they have a meaning."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from rtlslib.errors import InputError
from rtlslib.files import check_size
from rtlslib.io.readers.cells import BadCell
from rtlslib.io.readers.columns import usual_role
from rtlslib.io.readers.source import File

_TITLE_ROWS = 50  # how far down the header may be
_WORD = re.compile(r"[^\d\s.,;|-]")
_TEXT_ROLES = ("ap", "ssid", "room", "scan", "id", "given")  # where "007" is not 7
_UNIT_CELL = r"[(\[]?(dbm|db|m|s|ms|mhz|deg|°|utc|-|text|units?)?[)\]]?"
_TOTAL_CELL = r"(grand )?total:?|sum:?"


@dataclass
class Sheet:
    name: str
    headers: list[str]
    table: pd.DataFrame  # rows and columns are numbered from 0
    place: Callable[[int], str]  # a row's place in the file, such as "line 7"
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)

    def parse(self, column: int, parser: Callable[[pd.Series], Any]) -> Any:
        """Apply a parser from `cells`, and say where any cell that it refuses stands."""
        try:
            return parser(self.table[column])
        except BadCell as bad:
            raise self.refusal(bad.row, column, bad) from None

    def refusal(self, row: int, column: int, cause: object) -> InputError:
        where = f"{self.name}, {self.place(row)}, column {self.headers[column]!r}"
        return InputError(f"{where}: {str(self.table[column].iloc[row])!r} {cause}")


def from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    if any(usual_role(str(level)) not in (None, "ignore") for level in frame.index.names):
        frame = frame.reset_index()
    table = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    return Sheet(name, [str(header) for header in frame.columns], table, lambda n: f"row {n + 1}")


def from_parquet(file: File) -> Sheet:
    from pyarrow import parquet

    try:
        layout = parquet.read_metadata(pa.BufferReader(file.data))
        check_size(layout.num_rows * layout.num_columns * 4, file.name)
        table = parquet.read_table(pa.BufferReader(file.data), read_dictionary=layout.schema.names)
    except (pa.ArrowException, OSError) as error:
        raise file.error(f"the Parquet file is damaged ({error})") from None
    return from_frame(table.to_pandas(), file.name)


def from_workbook(file: File, given: Iterable[str]) -> Sheet:
    """The worksheet whose header looks most like a survey's."""
    try:
        book = pd.read_excel(
            io.BytesIO(file.data), None, header=None, dtype=object, na_filter=False
        )
    except Exception as error:  # openpyxl passes on whatever its XML parser raises
        raise file.error(f"the workbook is damaged ({error})") from None
    found = {name: _header(page.head(_TITLE_ROWS).values, given) for name, page in book.items()}
    best = max(found, key=lambda name: (found[name][0], len(book[name])))
    page, start = book[best].astype("str"), found[best][1]
    if page.empty:
        raise file.error("the file is empty")
    body = page.iloc[start + 1 :].reset_index(drop=True)
    sheet = Sheet(file.name, list(page.iloc[start]), body, lambda n: f"row {start + n + 2}")
    sheet.notes += [
        f"Sheet {name!r} is left out; {best!r} is read." for name in book if name != best
    ]
    return _without_filler(sheet)


def from_text(file: File, given: Iterable[str]) -> Sheet:
    top = re.split(r"\r\n|\r|\n", file.text(most=2**18), maxsplit=_TITLE_ROWS)[:_TITLE_ROWS]
    worded = [line if _WORD.search(line) else "" for line in top]
    marks = [mark for mark in ",;\t|" if any(mark in line for line in worded)] or [","]
    found = {mark: _header((_split(line, mark) for line in worded), given) for mark in marks}
    mark = max(found, key=lambda mark: found[mark][0])
    start = found[mark][1]
    headers = [header.strip().lstrip("# ") for header in _split(top[start], mark)]
    while headers and not headers[-1]:
        headers.pop()
    notes: list[str] = []

    def records() -> Iterable[tuple[int, list[str]]]:
        lines = islice(io.StringIO(file.text(), newline=""), start + 1, None)
        reader = csv.reader(lines, delimiter=mark, skipinitialspace=True)
        return ((start + 1 + reader.line_num, row) for row in reader if not _is_remark(row))

    try:
        table = _read_regular(file, headers, mark, start + 1, given)
        if table is None:
            table = _read_ragged(file, list(records()), len(headers), notes)
    except csv.Error as error:
        raise file.error(f"this is not a table ({error})") from None

    def place(record: int) -> str:
        return f"line {next(islice(records(), record, None))[0]}"

    return _without_filler(Sheet(file.name, headers, table, place, mark == ";", notes))


def _split(line: str, mark: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=mark, skipinitialspace=True))


def _is_remark(row: list[str]) -> bool:
    """An empty line, or a comment, as opposed to a row whose first cell starts with #."""
    return not row or (len(row) == 1 and not row[0].strip()) or row[0].startswith(("# ", "```"))


def _header(rows: Iterable[Sequence[Any]], given: Iterable[str]) -> tuple[tuple[int, int], int]:
    """The first row with the most familiar names: its score, and its number."""
    named = {name.lower() for name in given}
    scores = []
    for row in rows:
        words = [cell for cell in map(str, row) if _WORD.search(cell)]
        familiar = (usual_role(w) not in (None, "ignore") or w.lower() in named for w in set(words))
        scores.append((sum(familiar), len(set(words))))
    # A long table's rows each hold a MAC too, so a tie goes to the earlier row.
    best = max((score[0] for score in scores), default=0)
    first = next((score for score in scores if score[0] == best), (0, 0))
    winner = first if best else max(scores, default=first)
    return winner, scores.index(winner) if scores else 0


def _read_regular(
    file: File, headers: list[str], mark: str, skip: int, given: Iterable[str]
) -> pd.DataFrame | None:
    """Read at Arrow's speed, which takes rows of the header's width and no spaces before quotes."""
    quoted = b'"' in file.data
    if quoted and f'{mark} "'.encode() in file.data:
        return None
    named = {name.lower() for name in given}
    roles = {
        str(column): "given" if header.lower() in named else usual_role(header)
        for column, header in enumerate(headers)
    }
    text = pa.dictionary(pa.int32(), pa.string())
    as_text = {column: text for column, role in roles.items() if role in _TEXT_ROLES}
    as_whole = {column: pa.int16() for column, role in roles.items() if role == "signal"}
    # A few even blocks for each thread, since every block costs a step for every column.
    block = max(2**22, len(file.data) // (2 * pa.cpu_count()) + 2**16)
    # Signals are nearly always whole numbers, and then a quarter of the memory to sift through.
    for types in [as_text | as_whole] * bool(as_whole) + [as_text]:
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.BufferReader(file.data.removeprefix(codecs.BOM_UTF8)),
                arrow_csv.ReadOptions(column_names=list(roles), skip_rows=skip, block_size=block),
                arrow_csv.ParseOptions(
                    delimiter=mark, quote_char=quoted and '"', newlines_in_values=quoted
                ),
                arrow_csv.ConvertOptions(
                    column_types=types, null_values=["", "NA"], true_values=[], false_values=[]
                ),
            )
            if pa.binary() not in table.schema.types:  # else not UTF-8; the slow way says where
                return table.to_pandas().set_axis(range(len(roles)), axis=1)
    return None


def _read_ragged(
    file: File, records: list[tuple[int, list[str]]], width: int, notes: list[str]
) -> pd.DataFrame:
    """Rows may leave out empty cells at their end, but a cut-off last line is no scan."""
    short = [line for line, row in records if len(row) < width]
    if records and short == [records[-1][0]] and not file.data.endswith((b"\n", b"\r")):
        notes.append(file.cut_off(records.pop()[0]))
    for line, row in records:
        if any(cell.strip() for cell in row[width:]):
            raise file.error(f"has {len(row)} cells, but the header names {width}", line)
    rows = [(row + [""] * width)[:width] for _, row in records]
    return pd.DataFrame(rows, columns=range(width), dtype="str")


def _without_filler(sheet: Sheet) -> Sheet:
    """Drop empty rows, a row of units, the header where it comes again, and a totals row."""
    table = sheet.table
    filler = np.arange(len(table))
    for column, header in enumerate(sheet.headers):
        if not len(filler):
            break
        codes, values = pd.factorize(table[column].iloc[filler], use_na_sentinel=False)
        words = pd.Series(np.asarray(values, object)).astype("str").fillna("").str.strip()
        no_data = words.str.lower().str.fullmatch(_UNIT_CELL) | (words == header)
        filler = filler[no_data.to_numpy()[codes]]
    rows = np.delete(np.arange(len(table)), filler)
    if len(rows) and re.fullmatch(_TOTAL_CELL, str(table.iloc[rows[-1], 0]).strip().lower()):
        sheet.notes.append(f"The totals in {sheet.place(rows[-1])} are left out.")
        rows = rows[:-1]
    if len(rows) == len(table):
        return sheet
    table = table.iloc[rows].reset_index(drop=True)
    return replace(sheet, table=table, place=lambda row: sheet.place(rows[row]))
