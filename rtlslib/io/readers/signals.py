"""Telling signal strengths from the markers of an unheard AP, and from stray values."""

from collections.abc import Callable

import numpy as np

from rtlslib.io.readers.cells import refuse
from rtlslib.io.readers.source import listing

WEAKEST, STRONGEST = -130.0, 0.0  # no receiver reports dBm outside this range
MARKERS = (100, 127, 255, 999, -999, -9999, -32768, *range(-202, -197))
_USUAL = (-115, -15)  # a reading outside this range needs company to be believed
_COMPANY = 15  # dB


def readings_among(
    values: np.ndarray, place: Callable[[int], str], notes: list[str], unheard: float | None = None
) -> np.ndarray:
    """Which values are readings. Strays are named in `notes`; a mass of them is refused."""
    kept = ~np.isnan(values) if unheard is None else ~np.isnan(values) & (values != unheard)
    odd = np.flatnonzero(kept & ((values < _USUAL[0]) | (values > _USUAL[1])))
    if not len(odd):
        return kept
    kept[odd] = False
    usual, value = values[kept], values[odd].astype(float)
    marker = np.isin(value, MARKERS)
    stray = ~marker & ((value < WEAKEST) | (value > STRONGEST))
    minus_one = (value == -1) & (np.count_nonzero(value == -1) > len(usual) / 20)
    if len(usual) and (others := _few_values(value[stray | minus_one])):
        notes.append(marker_note(others))
        marker |= np.isin(value, others)
        stray &= ~marker
    if stray.sum() > max(1, len(usual) / 10) or (stray.any() and not len(usual)):
        hint = "if it marks an unheard AP, name it with --unheard"
        if lacks_signs(values):
            hint = "a quality cannot be used, and dBm without a minus need a header that says dBm"
        refuse(np.bincount(odd[stray]) > 0, f"is not a signal in dBm; {hint}")
    if len(usual) >= 30:  # such as -5.6 for -56
        apart = (value < float(usual.min()) - _COMPANY) | (value > usual.max() + _COMPANY)
        apart &= ~marker & ~stray & (value != 0)
        stray |= apart & (apart.sum() <= max(1, len(usual) / 1000))
    _name_strays(values, odd[stray], place, notes)
    kept[odd] = ~marker & ~stray
    return kept


def _few_values(impossible: np.ndarray) -> list[float]:
    """The one to three values, if any, that many impossible readings nearly all have."""
    values, counts = np.unique(impossible, return_counts=True)
    often = counts >= 10
    few = often.sum() <= 3 and counts[often].sum() > 0.8 * len(impossible)
    return values[often].tolist() if few else []


def marker_note(markers: list[float]) -> str:
    return f"Read as unheard: {listing(markers, '{:g}'.format)}; --unheard names another marker."


def in_range(values: np.ndarray, place: Callable[[int], str], notes: list[str]) -> np.ndarray:
    """Which values are readings, judging each by itself. Strays are named in `notes`."""
    kept = (values >= WEAKEST) & (values <= STRONGEST)
    if len(odd := np.flatnonzero(~kept & ~np.isnan(values))):
        _name_strays(values, odd[~np.isin(values[odd], MARKERS)], place, notes)
    return kept


def _name_strays(
    values: np.ndarray, strays: np.ndarray, place: Callable[[int], str], notes: list[str]
) -> None:
    if len(strays):
        where = listing(strays, lambda n: f"{values[n]:g} in {place(n)}")
        notes.append(f"Readings left out, as no likely signal in dBm: {where}.")


def lacks_signs(values: np.ndarray) -> bool:
    """Whether the bulk of these would be readings, had they a minus sign."""
    positive = np.count_nonzero((values >= -_USUAL[1]) & (values <= -WEAKEST) & (values != 100))
    return bool(positive > 4 * np.count_nonzero((values < 0) & (values > -100)))


def hidden_markers(dbm: np.ndarray, unheard_cells: int) -> list[float]:
    """0, and spikes at the weak end such as -110, where a wide table means "unheard" by them.

    They must outnumber the cells that say so in another way by far, or be a large part of all.
    """
    least = min(5 * unheard_cells + 1, max(10, len(dbm) / 20))
    values, counts = np.unique(dbm[dbm <= -90].astype(float), return_counts=True)
    spike = _spikes(dbm, values, counts) if counts.max(initial=0) >= least / 3 else counts < 0
    values, counts = np.r_[0, values], np.r_[np.count_nonzero(dbm == 0), counts]
    marker = np.r_[counts[0] >= least, spike & (counts[1:][spike].sum() >= least)]
    return values[marker & (counts > counts[marker].sum() / 20)].tolist()


def _spikes(dbm: np.ndarray, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which of the weakest values stand out from those just above, with next to none below."""
    histogram = np.histogram(dbm, 130, (WEAKEST - 0.5, STRONGEST - 0.5))[0]
    step = np.round(values - WEAKEST).astype(int)
    beside = np.median(histogram[step[:, None] + np.arange(1, 6)], axis=1)
    # Real readings reach -100, so a marker above that must tower over all of them.
    spike = counts > 3 * np.where(values <= -100, beside, histogram[41:].max()).clip(1)
    spike[0] |= values[0] <= -100 and not histogram[step[0] + 1 : step[0] + 3].any()
    return spike & (np.cumsum(counts * ~spike) <= counts / 10 + 1)
