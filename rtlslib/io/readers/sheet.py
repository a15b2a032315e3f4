"""A table's header and cells, before they have a meaning."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rtlslib.errors import InputError
from rtlslib.io.readers.cells import BadCell, Cells, each_distinct
from rtlslib.io.readers.columns import METRES, usual_role
from rtlslib.io.readers.source import NoSurvey

TITLE_ROWS = 50  # how far down the header may be
WORD = re.compile(r"[^\d\s.,;|-]")
_UNIT = re.compile(
    rf"[(\[]?({'|'.join(METRES)}|px|dbm|db|m?s|mhz|deg|rad|°|utc|-|text|units?)?[)\]]?"
)
_TOTAL = re.compile(r"(grand )?total:?|sum:?|average:?|mean:?")


@dataclass
class Sheet:
    name: str
    headers: list[str]
    columns: list[Cells]
    place: Callable[[int], str]  # a row's place in the file, such as "line 7"
    separator: str = ""  # of a text file
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def parse(self, column: int, parser: Callable[[Cells], Any]) -> Any:
        """Apply a parser from `cells`, and say where any cell that it refuses stands."""
        try:
            return parser(self.columns[column])
        except BadCell as bad:
            raise self.refusal(bad.row, column, bad) from None

    def refusal(self, row: int, column: int, cause: object) -> InputError:
        where = f"{self.name}, {self.place(row)}, column {self.headers[column]!r}"
        return InputError(f"{where}: {str(self.columns[column][row])[:80]!r} {cause}")

    def take(self, rows: np.ndarray) -> Sheet:
        columns = [cells[rows] for cells in self.columns]
        return replace(self, columns=columns, place=lambda row: self.place(rows[row]))

    def without_filler(self) -> Sheet:
        """Without empty rows, a row of units, the header where it comes again, and a totals row."""
        filler = np.arange(len(self))
        for header, cells in zip(self.headers, self.columns, strict=True):
            if len(filler):
                filler = filler[_holds_no_data(cells[filler], header)]
        rows, headers = np.delete(np.arange(len(self)), filler), self.headers
        if len(filler) and not filler[0]:
            units = (_UNIT.fullmatch(str(cells[0]).strip().lower()) for cells in self.columns)
            headers = [
                f"{header} ({unit[1]})" if unit and unit[1] in (*METRES, "px", "rad") else header
                for header, unit in zip(headers, units, strict=True)
            ]
        if len(rows) and _TOTAL.fullmatch(str(self.columns[0][rows[-1]]).strip().lower()):
            self.notes.append(f"The totals in {self.place(rows[-1])} are left out.")
            rows = rows[:-1]
        return self if len(rows) == len(self) else replace(self.take(rows), headers=headers)


def _holds_no_data(cells: Cells, header: str) -> np.ndarray:
    if cells.dtype.kind in "iufM":
        return pd.isna(cells)
    return each_distinct(
        lambda texts: np.array(
            [
                text == header or bool(_UNIT.fullmatch(text.lower()))
                for text in map(str.strip, texts)
            ]
        ),
        cells,
    )


def from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    if any(usual_role(str(level)) not in (None, "ignore") for level in frame.index.names):
        frame = frame.reset_index()
    columns = [
        column.to_numpy("datetime64[ms]") if column.dtype.kind == "M" else column.values
        for _, column in frame.items()
    ]
    return Sheet(name, [str(header) for header in frame.columns], columns, lambda n: f"row {n + 1}")


def find_header(rows: Iterable[Sequence[Any]], given: Iterable[str]) -> tuple[tuple[int, int], int]:
    """The first row with the most familiar names: its score, and its number."""
    named = {name.lower() for name in given}
    scores = []
    for row in rows:
        words = {cell for cell in map(str, row) if WORD.search(cell)}
        familiar = (usual_role(w) not in (None, "ignore") or w.lower() in named for w in words)
        scores.append((sum(familiar), len(words)))
    # A long table's rows each hold a MAC too, so a tie goes to the earlier row.
    best = max((score[0] for score in scores), default=0)
    first = next((score for score in scores if score[0] == best), (0, 0))
    winner = first if best else max(scores, default=first)
    return winner, scores.index(winner) if scores else 0


def header_names(row: Iterable[Any], name: str) -> list[str]:
    """The names in a header row, which must not be a row of data."""
    headers = [str(cell).strip().lstrip("#% ") for cell in row]
    while headers and not headers[-1]:
        headers.pop()
    if not WORD.search("".join(headers)) or any(re.fullmatch(r"-\d[\d.,]*", h) for h in headers):
        raise NoSurvey(f"{name}: the header is missing; add a first row that names the columns")
    return headers
