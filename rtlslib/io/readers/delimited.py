"""Tables as text, with commas, semicolons, tabs, bars or spaces between the cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from rtlslib.files import check_size
from rtlslib.io.readers.cells import Cells
from rtlslib.io.readers.columns import usual_role
from rtlslib.io.readers.sheet import TITLE_ROWS, WORD, Sheet, find_header, header_names
from rtlslib.io.readers.source import RECIPE, File
lazy from rtlslib.io.readers.wide_text import split_signals

_TEXT_ROLES = ("ap", "ssid", "room", "scan", "id", "given")  # where "007" is not 7
_COMMENT = ("#", "%", "```")
LETTERS = re.compile(r"(?i)\b(?!nan?\b)[^\W\d]")  # of a word, as no number has them
_COMPACT_TIME = re.compile(rb"\b20\d{15}\b")  # has more digits than a float holds
_LARGE, _REPEATED = 2**22, 2**26  # bytes in one wide table, and in all so far, that repay numba
_large_sizes: list[int] = []


def from_text(file: File, given: Iterable[str]) -> Sheet:
    top = re.split(r"\r\n|\r|\n", file.text(most=2**18), maxsplit=TITLE_ROWS)[:TITLE_ROWS]
    worded = [line if WORD.search(line) else "" for line in top]
    marks = [mark for mark in ",;\t|" if any(mark in line for line in worded)]
    found = {mark: find_header((_split(n, mark) for n in worded), given) for mark in marks or " "}
    mark = max(found, key=lambda mark: found[mark][0])
    spaced = find_header((line.split() for line in worded if mark not in line), given)
    if mark != " " and spaced[0][0] > max(found[mark][0][0], 2):  # only a title held the mark
        mark, found[" "] = " ", find_header(map(str.split, worded), given)
    start = found[mark][1]
    headers = header_names(_split(top[start].lstrip("#% "), mark), file.name)
    body = [line for line in top[start + 1 :] if line.strip() and not line.startswith(_COMMENT)]
    if mark == " " or (len(headers) > 2 and body and not any(mark in line for line in body)):
        mark = " "
    return _sheet(file, mark, start + 1, headers, given).without_filler()


def from_headerless(file: File, names: Callable[[int], list[str]]) -> Sheet:
    """A table of numbers whose columns are known by their order; `names` names so many."""
    lines = re.split(r"\r\n|\r|\n", file.text(most=2**18), maxsplit=TITLE_ROWS)[:TITLE_ROWS]
    for skip, line in enumerate(lines):
        if re.search(r"\d", line) and not LETTERS.search(line):
            mark = next((mark for mark in ";\t," if mark in line), " ")
            return _sheet(file, mark, skip, names(len(_split(line.strip(" "), mark))), ())
    raise file.error("holds no rows of numbers")


def _sheet(file: File, mark: str, skip: int, headers: list[str], given: Iterable[str]) -> Sheet:
    if mark == " ":
        lines = file.unix_lines().replace(b"\t", b" ").split(b"\n")
        file = File(file.name, b"\n".join(map(bytes.strip, lines)))
    named = {name.lower() for name in given}
    roles = ["given" if header.lower() in named else usual_role(header) for header in headers]
    text = _Text(file, mark, skip, roles)
    notes: list[str] = []
    try:
        columns = text.regular_columns() or text.ragged_columns(notes)
    except csv.Error as error:
        raise file.error(f"this is not a table ({error}). {RECIPE}") from None
    return Sheet(file.name, headers, columns, text.place, mark, notes)


def _repays_numba(size: int) -> bool:
    _large_sizes.extend([size] if size >= _LARGE else [])
    return size >= _LARGE and sum(_large_sizes) >= _REPEATED


def _split(line: str, mark: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    line = line.replace("\t", " ") if mark == " " else line
    return next(csv.reader([line], delimiter=mark, skipinitialspace=True))


@dataclass
class _Text:
    """The lines below a header."""

    file: File
    mark: str
    skip: int  # lines, the header included
    roles: list[str | None]

    def place(self, row: int) -> str:
        return f"line {self._lines[row]}"

    @cached_property
    def _lines(self) -> list[int]:
        return [line for line, _ in self._records()]

    @cached_property
    def _quoted(self) -> bool:
        """Whether quotes enclose cells. An unclosed one in a full row is part of a name."""
        if b'"' not in self.file.data:
            return False
        odd = [line for line in self.file.data.splitlines()[self.skip :] if line.count(b'"') % 2]
        opening = re.compile(rf'(^|{re.escape(self.mark)}) *"'.encode())
        full = all(line.count(self.mark.encode()) >= len(self.roles) - 1 for line in odd)
        return not (full and any(map(opening.search, odd)))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        lines = islice(io.StringIO(self.file.text(), newline=""), self.skip, None)
        quote = '"' if self._quoted else None
        padded = self._quoted or self.mark == " "
        reader = csv.reader(lines, delimiter=self.mark, quotechar=quote, skipinitialspace=padded)
        for row in reader:
            empty = len(row) < 2 and not "".join(row).strip()
            # A row's first cell may start with #, as in #12.
            if not empty and not (
                row[0].startswith(_COMMENT)
                and (len(row) != len(self.roles) or row[0][1:2] in ("", " "))
            ):
                yield self.skip + reader.line_num, row

    def regular_columns(self) -> list[Cells] | None:
        """The quick way, for rows of the header's width with no comments among them."""
        data = self.file.data
        if b"#" in data and b"\n# " in data or self._quoted and f'{self.mark} "'.encode() in data:
            return None
        if (
            "signal" in self.roles
            and _repays_numba(len(data))
            and (columns := self._wide_columns())
        ):
            return columns
        return self._by_arrow(pa.py_buffer(data), self.skip, self.roles)

    def _wide_columns(self) -> list[Cells] | None:
        data = self.file.unix_lines()
        data += b"" if data.endswith(b"\n") else b"\n"
        head = re.match(rb"(?:.*\n){%d}(?s:(?=.))" % self.skip, data)
        if not head or (self._quoted and data.find(b'"', head.end()) >= 0):
            return None
        is_signal = np.array([role == "signal" for role in self.roles])
        if not (found := split_signals(data, head.end(), self.mark, is_signal)):
            return None
        signals, rest = found
        roles = [role for role in self.roles if role != "signal"]
        others = self._by_arrow(pa.py_buffer(rest), 0, [*roles, None]) if roles else []
        if others is None:
            return None
        other = iter(others)
        return [signals[n] if signal else next(other) for n, signal in enumerate(is_signal)]

    def _by_arrow(self, data: pa.Buffer, skip: int, roles: list[str | None]) -> list[Cells] | None:
        named = {str(number): role for number, role in enumerate(roles)}
        texts = [
            *_TEXT_ROLES,
            *(["time"] if _COMPACT_TIME.search(self.file.data, 0, 2**16) else []),
        ]
        as_text = {n: pa.dictionary(pa.int32(), pa.string()) for n in named if named[n] in texts}
        as_whole = {n: pa.int16() for n in named if named[n] == "signal"}
        # A few even blocks for each thread, since every block costs a step for every column.
        block = min(max(2**22, len(data) // (4 * pa.cpu_count())), 2**24)
        reading = arrow_csv.ReadOptions(column_names=list(named), skip_rows=skip, block_size=block)
        parsing = arrow_csv.ParseOptions(
            delimiter=self.mark, quote_char=self._quoted and '"', newlines_in_values=self._quoted
        )
        # Signals are nearly always whole numbers, and then a quarter of the memory to sift through.
        for types in [as_text | as_whole, as_text] if as_whole else [as_text]:
            converting = arrow_csv.ConvertOptions(
                column_types=types, null_values=["", "NA"], true_values=[], false_values=[]
            )
            with suppress(pa.ArrowInvalid):
                table = arrow_csv.read_csv(data, reading, parsing, converting)
                if pa.binary() in table.schema.types:  # not UTF-8; the slow way says where
                    break
                return [
                    each.to_numpy() if pa.types.is_primitive(each.type) else each.to_pandas().values
                    for each in table.columns
                ]
        return None

    def ragged_columns(self, notes: list[str]) -> list[Cells]:
        """Rows may leave out empty cells at their end, but a cut-off last line is no scan."""
        records, width = list(self._records()), len(self.roles)
        check_size(len(records) * width * 8, self.file.name)
        short = [line for line, row in records if len(row) < width]
        if records and short == [records[-1][0]] and not self.file.data.endswith((b"\n", b"\r")):
            notes.append(self.file.cut_off(records.pop()[0]))
        table = np.full((width, len(records)), "", object)
        for number, (line, row) in enumerate(records):
            if len(row) > width and {"ssid", "dbm"} <= set(self.roles):
                row = self._with_whole_ssid(row)
            if any(cell.strip() for cell in row[width:]):
                hint = "" if {"signal", "dbm"} & set(self.roles) else f". {RECIPE}"
                cause = f"has {len(row)} cells, but the header names {width}{hint}"
                raise self.file.error(cause, line)
            table[: len(row), number] = row[:width]
        return list(table)

    def _with_whole_ssid(self, row: list[str]) -> list[str]:
        """Join the pieces of an SSID that holds the separator, so that the signal is in place."""
        start = self.roles.index("ssid")
        for end in range(start + 1, start + len(row) - len(self.roles) + 2):
            mended = [*row[:start], self.mark.join(row[start:end]), *row[end:]]
            if re.match(r" *-\d", mended[self.roles.index("dbm")]):
                return mended
        return row
