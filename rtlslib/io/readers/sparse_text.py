"""A fast way through large wide tables, nearly all of whose cells say "unheard".

Those cells are all of one length, so they can be counted by the bytes that they take up. Only the
others are split off and parsed.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from rtlslib.io.readers.cells import Cells
from rtlslib.io.readers.source import File

_UNHEARD = (b"100", b"", b"NA", b"100.0")
_PIECE = 2**17  # bytes; small enough for the masks to stay in the CPU's cache


def read_sparse(
    file: File, mark: str, skip: int, signals: list[bool], texts: list[bool]
) -> list[Cells] | None:
    """The columns below the first `skip` lines, or None unless the table is large and plain.

    `signals` marks the APs' columns, which get 100 for unheard, and `texts` those that stay text.
    """
    if not skip or len(file.data) < 2**19 or sum(signals) < 20:
        return None
    data, width = file.unix_lines(), len(signals)
    if not data.endswith(b"\n"):
        data += b"\n"
    head = re.match(rb"(?:.*\n){%d}" % skip, data)
    if not head or data.find(b'"', head.end()) >= 0:
        return None
    sample = data[head.end() : head.end() + 2**16].split(mark.encode())
    filler = max(_UNHEARD, key=sample.count)
    if sample.count(filler) < len(sample) / 2:
        return None

    text = np.frombuffer(data, np.uint8)[head.end() - 1 :]  # from the line break before the body
    starts, ends = _other_cells(text, ord(mark), filler)
    skipped = (starts - np.r_[0, ends[:-1]] - 1) // (len(filler) + 1)
    row, column = np.divmod(np.cumsum(skipped + 1) - 1, width)
    rows = np.count_nonzero(first := text[starts - 1] == ord("\n"))
    # The first cell of a line is never skipped, so this holds if each line has the header's width.
    trailing = (len(text) - 1 - ends[-1]) // (len(filler) + 1)
    if not np.array_equal(first, column == 0) or column[-1] + trailing != width - 1:
        return None
    offsets = pa.py_buffer(np.column_stack([starts, ends]).astype(np.int32))
    pieces = pa.Array.from_buffers(
        pa.binary(), 2 * len(row) - 1, [None, offsets, pa.py_buffer(text)]
    )
    heard = np.flatnonzero(np.array(signals)[column] & (ends > starts))
    if row[-1] + 1 != rows or not np.bincount(row, ends > starts).all():
        return None
    with suppress(pa.ArrowInvalid):
        dbm = pieces.take(2 * heard).cast(pa.float64()).to_numpy()
        whole = np.array_equal(dbm, dbm.clip(-128, 127).round())
        matrix = np.full((width, rows), 100, np.int8 if whole else float)
        matrix[column[heard], row[heard]] = dbm
        columns = list(matrix)
        others = np.flatnonzero(~np.array(signals)[column])
        for number in np.flatnonzero(~np.array(signals)):
            index, found = np.full(rows, -1), others[column[others] == number]
            index[row[found]] = 2 * found
            cells = pieces.take(pa.array(index, mask=index < 0)).fill_null(filler).cast(pa.string())
            columns[number] = cells.to_pandas().values if texts[number] else _typed(cells)
        return columns
    return None


def _other_cells(text: np.ndarray, mark: int, filler: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Where the cells start and end that do not hold `filler`, or that begin a line."""
    step = len(filler) + 1
    starts, ends = [], []
    for at in range(0, len(text), _PIECE):
        # Each piece overlaps its neighbours by a cell, and has zeros beyond the text.
        piece = text[max(at - step, 0) : at + _PIECE + step]
        if not at or len(piece) < _PIECE + 2 * step:
            piece = np.pad(piece, (0 if at else step, step))[: _PIECE + 2 * step]
        separator = piece == mark
        boundary = separator | (piece == ord("\n"))
        skipped = separator[:-step] & boundary[step:]
        for offset, letter in enumerate(filler, start=1):
            skipped &= piece[offset : offset - step] == letter
        starts.append(np.flatnonzero(boundary[step:-step] > skipped[step:]) + at + 1)
        ends.append(np.flatnonzero(boundary[step:-step] > skipped[:-step]) + at)
    return np.concatenate(starts)[:-1], np.concatenate(ends)[1:]


def _typed(cells: pa.Array) -> Cells:
    for kind in (pa.int64(), pa.float64(), pa.timestamp("ns")):
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(kind)  # a cast fails slowly, so try a little first
            return cells.cast(kind).to_numpy(zero_copy_only=False)
    return cells.to_pandas().values
