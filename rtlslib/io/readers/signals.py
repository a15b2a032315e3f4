"""Telling signal strengths from the markers that stand for an unheard AP."""

import numpy as np

from rtlslib.io.readers.cells import refuse

WEAKEST, STRONGEST = -130.0, 0.0  # no receiver reports dBm outside this range
_NEVER_SIGNALS = (100, 127, 255, 999, -200, -999, -9999)


def heard(numbers: np.ndarray, unheard: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The cells that hold a reading, and their dBm."""
    rows = np.flatnonzero(numbers != 100 if numbers.dtype.kind == "i" else ~np.isnan(numbers))
    dbm = numbers[rows].astype(float)
    real = np.ones(len(dbm), bool) if unheard is None else dbm != unheard
    if (odd := (dbm < WEAKEST) | (dbm > STRONGEST)).any():
        real &= ~np.isin(dbm, _NEVER_SIGNALS)
        wrong = np.zeros(len(numbers), bool)
        wrong[rows[real & odd]] = True
        refuse(wrong, "is not a signal in dBm; if it marks an unheard AP, name it with --unheard")
    return rows[real], dbm[real]


def hidden_marker(dbm: np.ndarray, unheard_cells: int) -> float | None:
    """0 or a constant floor, in a wide table that has no other way of saying "unheard".

    A few stray blanks do not count as another way: the marker then outnumbers them by far.
    """
    if not len(dbm):
        return None
    floor = dbm.min()
    zeros, at_floor = np.count_nonzero(dbm == 0), np.count_nonzero(dbm == floor)
    if zeros > 5 * unheard_cells:
        return 0.0
    if at_floor <= 5 * unheard_cells:
        return None
    values, counts = np.unique(dbm, return_counts=True)
    stands_apart = len(values) == 1 or values[1] - floor >= 3
    piles_up = at_floor > 3 * counts[1:].max(initial=1)
    if (floor <= -100 and (stands_apart or at_floor == counts.max())) or (
        floor <= -90 and piles_up
    ):
        return float(floor)
    return None
