"""Ways to shrink a survey before it is searched."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from rtlslib import signals
from rtlslib.cleaning import repeats
from rtlslib.coverage import neighbouring_points
from rtlslib.search import Index
from rtlslib.survey import Survey

_FAR = 2.5  # times as far from its own point as is usual, and as from the best other point
_ANOTHER_DAY = 0.3  # the Sørensen distance that a second visit to a point may well show


def misfits(survey: Survey) -> np.ndarray:
    """Which scans do not fit their label, as when the surveyor forgot to change the point.

    Such a scan is unusually far from the other scans of its point (or, alone at its point, from
    the points around it), and much nearer to some other point.
    """
    flagged = np.zeros(len(survey), bool)
    usable = (survey.position_ids >= 0) & (survey.heard > 0)
    survey = survey.take(usable)
    point = survey.position_ids
    if point.max(initial=0) < 2:
        return flagged
    values = _powed(survey)
    counts = np.bincount(point)
    sums = sparse.csr_array((np.ones(len(point)), (point, np.arange(len(point))))) @ values
    means = sparse.csr_array(sums / counts[:, None])

    peers = sparse.csr_array((sums[point] - values) / np.maximum(counts[point] - 1, 1)[:, None])
    own = _sorensen(values, peers)
    alone = counts[point] == 1
    own[alone] = np.nan
    if alone.any() and survey.has("x", "y"):
        around = _points_around(survey)[point[alone]]
        own[alone] = np.min([_sorensen(values[alone], means[near]) for near in around.T], axis=0)
    if np.isnan(own).all():
        return flagged

    suspects = np.flatnonzero(own > _FAR * np.nanmedian(own))
    distances, nearest = Index(means, "sorensen").nearest(values[suspects], 2)
    elsewhere = np.where(nearest[:, 0] == point[suspects], distances[:, 1], distances[:, 0])
    flagged[np.flatnonzero(usable)[suspects]] = own[suspects] > _FAR * elsewhere
    return flagged


def stands_out(survey: Survey) -> bool:
    """Whether the last scan is unlike the others, all of which were taken at one place."""
    values = _powed(survey)
    mean = sparse.csr_array(values[:-1].mean(axis=0)[None, :])
    apart = _sorensen(values, mean[np.zeros(len(survey), int)])
    return bool(apart[-1] > max(_FAR * np.median(apart[:-1]), _ANOTHER_DAY))


def _powed(survey: Survey) -> sparse.csr_array:
    weakest = min(survey.readings["dbm"].min() - 1, -100)
    return signals.represent(signals.above(survey.matrix(), weakest), "powed", weakest)[0]


def _sorensen(a: sparse.csr_array, b: sparse.csr_array) -> np.ndarray:
    return abs(a - b).sum(axis=1) / (a.sum(axis=1) + b.sum(axis=1))


def _points_around(survey: Survey) -> np.ndarray:
    places = survey.scans.iloc[np.unique(survey.position_ids, return_index=True)[1]]
    return neighbouring_points(places, 4)[1]


CONDENSERS: dict[str, Callable[[Survey], Survey]] = {
    "none": lambda survey: survey,
    "means": lambda survey: survey.average(by_heading=True),
    "repeats": lambda survey: survey.take(~repeats(survey)),
    "misfits": lambda survey: survey.take(~misfits(survey)),
}
