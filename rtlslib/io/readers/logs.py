"""A phone's log, split into records: lines whose first fields give a time and a kind."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rtlslib.io.readers.source import File

_NUMBER = r"^[+-]?(\d{1,15}\.?\d*|\.\d+)([eE][+-]?\d\d?)?$"


class Log:
    """The records of one file. A record is known by its row; a field may count from the end."""

    def __init__(self, file: File, data: bytes, mark: str, comment: str, start: str = "") -> None:
        """`start` is a pattern for how a record begins, where the line break may be missing."""
        self.file = file
        try:
            lines = pc.split_pattern(pa.array([data]).cast(pa.string()), "\n").values
        except pa.ArrowInvalid:
            file.text()  # raises, naming the line
            raise
        self.length = len(lines) - data.endswith(b"\n")
        self.lines = np.arange(1, len(lines) + 1)
        if start:
            pieces = pc.split_pattern(pc.replace_substring_regex(lines, start, "\n\\0"), "\n")
            lines, self.lines = pieces.values, self.lines[pc.list_parent_indices(pieces)]
        lines = pc.ascii_trim(lines, f" \t{mark}")
        split = pc.split_pattern(lines, mark)
        self._fields, self._starts = split.values, split.offsets.to_numpy()
        self.widths = np.diff(self._starts)
        remark = pc.starts_with(lines, comment)
        self.comments = "\n".join(lines.filter(remark).to_pylist())
        self._rows = np.flatnonzero(~np.asarray(remark) & (np.asarray(pc.binary_length(lines)) > 0))

    def records(self, field: int, form: str, widths: Mapping[str, int]) -> dict[str, np.ndarray]:
        """The rows of each kind in `widths`. Every line's kind, in `field`, must match `form`."""
        rows, cause = self._rows, "is not a record of this log"
        self.refuse(rows, self.widths[rows] < 2, cause)
        kinds = self.texts(rows, field).dictionary_encode()
        names, codes = kinds.dictionary.to_pylist(), kinds.indices.to_numpy()
        self.refuse(
            rows, ~np.asarray(pc.match_substring_regex(kinds.dictionary, form))[codes], cause
        )
        found = {
            kind: rows[codes == (names.index(kind) if kind in names else -1)] for kind in widths
        }
        for kind, each in found.items():
            short = self.widths[each] < widths[kind]
            self.refuse(each, short, f"has fewer than the {widths[kind]} fields of {kind}")
        return found

    def texts(self, rows: np.ndarray, field: int | np.ndarray) -> pa.Array:
        return self._fields.take(self._starts[rows + (field < 0)] + field)

    def numbers(self, rows: np.ndarray, field: int) -> np.ndarray:
        texts = self.texts(rows, field)
        try:
            numbers = texts.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:  # only now is it worth looking at each one
            texts = pc.utf8_trim_whitespace(texts)
            valid = pc.match_substring_regex(texts, _NUMBER)
            numbers = pc.if_else(valid, texts, "nan").cast(pa.float64()).to_numpy()
        where = f"field {field + 1}" if field >= 0 else "its last fields"
        self.refuse(rows, ~(np.abs(numbers) < 1e14), f"has no number in {where}")
        return numbers

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"

    def refuse(self, rows: np.ndarray, wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            row = rows[wrong.argmax()]
            text = " ".join(self._fields[self._starts[row] : self._starts[row + 1]].to_pylist())
            raise self.file.error(f"{text[:80]!r} {cause}", self.place(row))
