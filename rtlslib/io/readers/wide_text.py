"""A compiled pass over a large wide table, nearly all of whose cells are small whole numbers."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from rtlslib.compiled import compiled

_UNHEARD = 100
_NEWLINE, _MINUS, _POINT, _ZERO, _N, _A = b"\n-.0NA"


def split_signals(
    data: bytes, start: int, mark: str, is_signal: np.ndarray
) -> tuple[np.ndarray, bytes] | None:
    """From the lines after `start`: the signals as columns by rows, and the other cells as text.

    None if a row is empty or of another width, or a signal is not like -56, -56.0, NA or nothing.
    """
    middles = np.linspace(start, len(data), pa.cpu_count(), endpoint=False, dtype=int)[1:]
    cuts = [start, *(data.index(b"\n", middle) + 1 for middle in middles)]
    pieces = np.split(np.frombuffer(data, np.uint8), cuts)[1:]
    rows = np.cumsum([0, *map(_count_lines, pieces)])
    if rows[-1] * len(is_signal) > len(data):
        return None
    signals = np.full((len(is_signal), rows[-1]), _UNHEARD, np.int8)

    def split(text: np.ndarray, first: int, end: int) -> bytes | None:
        rest = np.empty(len(text) + end - first, np.uint8)
        length = _split(text, ord(mark), is_signal, signals, first, end, rest)
        return rest[:length].tobytes() if length >= 0 else None

    with ThreadPoolExecutor() as pool:
        rest = list(pool.map(split, pieces, rows, rows[1:]))
    return None if None in rest else (signals, b"".join(filter(None, rest)))


@compiled
def _count_lines(text: np.ndarray) -> int:
    lines = 0
    for at in range(len(text)):
        lines += text[at] == _NEWLINE
    return lines


@compiled
def _split(
    text: np.ndarray,
    mark: int,
    is_signal: np.ndarray,
    signals: np.ndarray,
    first_row: int,
    end_row: int,
    rest: np.ndarray,
) -> Any:
    """The length that `rest` is filled to, or -1. The text ends in a line break."""
    at, length = np.uint64(0), np.uint64(0)  # unsigned indices are faster
    one, two = np.uint64(1), np.uint64(2)
    for row in range(first_row, end_row):
        first, blank = at, len(is_signal)  # the length of the row, if it is empty
        for column in range(len(is_signal)):
            if not is_signal[column]:
                while text[at] != mark and text[at] != _NEWLINE:
                    rest[length] = text[at]
                    at, length = at + one, length + one
                rest[length] = mark
                length += one
            elif text[at] == _ZERO + 1 and text[at + one] == _ZERO and text[at + two] == _ZERO:
                at += one + two
            elif text[at] == _N and text[at + one] == _A:
                at, blank = at + two, blank + 2
            elif text[at] != mark and text[at] != _NEWLINE:
                sign, value = -1 if text[at] == _MINUS else 1, 0
                start = at = at + np.uint64(sign < 0)
                while _ZERO <= text[at] <= _ZERO + 9 and value < 128:
                    value, at = 10 * value + text[at] - _ZERO, at + one
                if value > 127 or at == start:
                    return -1
                signals[column, row] = sign * value
            if text[at] == _POINT and text[at + one] == _ZERO:
                at += two
            if text[at] != (mark if column < len(is_signal) - 1 else _NEWLINE):
                return -1
            at += one
        if at - first == blank:
            return -1
        rest[length] = _NEWLINE
        length += one
    return np.int64(length)
