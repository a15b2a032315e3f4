"""A compiled pass over a large wide table, nearly all of whose cells are small whole numbers."""

from typing import Any

import numpy as np

from rtlslib.compiled import compiled

UNHEARD = 100
_NEWLINE, _MINUS, _POINT, _ZERO, _N, _A = b"\n-.0NA"


@compiled
def count_lines(text: np.ndarray) -> int:
    lines = 0
    for at in range(len(text)):
        lines += text[at] == _NEWLINE
    return lines


@compiled
def split_signals(
    text: np.ndarray, mark: int, is_signal: np.ndarray, signals: np.ndarray, rest: np.ndarray
) -> Any:
    """Put the readings in `signals` (columns by rows, full of UNHEARD) and other cells in `rest`.

    The text ends in a line break. Returns the length of `rest`, or 0 at a row that is empty or
    of another width, and at a signal other than -56, -56.0, NA or nothing.
    """
    at, length = np.uint64(0), np.uint64(0)  # unsigned indices are faster
    one, two = np.uint64(1), np.uint64(2)
    for row in range(signals.shape[1]):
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
                    return 0
                signals[column, row] = sign * value
            if text[at] == _POINT and text[at + one] == _ZERO:
                at += two
            if text[at] != (mark if column < len(is_signal) - 1 else _NEWLINE):
                return 0
            at += one
        if at - first == blank:
            return 0
        rest[length] = _NEWLINE
        length += one
    return np.int64(length)
