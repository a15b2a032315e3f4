"""Scans that do not fit their label, as when the surveyor forgot to change the point.

One measure serves `misfits`, which names them, and `screen`, which weighs them for a map: a scan's
Sørensen distance from the others at its point, once each device's offset is taken out.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import geometry, signals
from rtlslib.geometry import neighbouring_points
from rtlslib.prepare.cleaning import repeats
from rtlslib.prepare.devices import device_offsets
from rtlslib.search import Index
from rtlslib.survey import Survey

_FAR = 2.5  # times the usual distance between a scan and its point
_HALF_WEIGHT = 1.5  # times that distance, at which a scan counts half in a map
_FLICKER = 0.2  # the Sørensen distance that two fresh scans at one point may well show
_ANOTHER_DAY = 0.3  # and that two visits to it may


def misfits(survey: Survey) -> np.ndarray:
    """Which scans belong to another surveyed point, or were taken after moving on from theirs."""
    flagged = np.zeros(len(survey), bool)
    usable = (survey.position_ids >= 0) & (survey.heard > 0) & ~repeats(survey)
    survey = survey.take(usable)
    if survey.counts["positions"] < 3:
        return flagged
    values, point = _powed(survey, device_offsets(survey)), survey.position_ids
    means = signals.averaging(point) @ values
    own = _from_own_point(survey, values, means)
    if np.isnan(own).all():
        return flagged
    # Beyond Tukey's outer fence too, as scans with few APs often lie far from their point's mean.
    low, usual, high = np.nanquantile(own, [0.25, 0.5, 0.75])
    far = max(_FAR * usual, _FLICKER, high + 3 * (high - low))

    suspects = np.flatnonzero(own > far)
    distances, nearest = Index(means, "sorensen").nearest(values[suspects], 2)
    elsewhere = np.where(nearest[:, 0] == point[suspects], distances[:, 1], distances[:, 0])
    # Walking about is no fault where the label is a whole room.
    found = _moved_on(survey, values, far) if survey.has("x") else np.zeros(len(survey), bool)
    found[suspects] |= own[suspects] > _FAR * elsewhere
    flagged[usable] = found
    return flagged


def screen(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """Each scan's device offset in dB, and a weight that falls from 1 the worse it fits its label.

    Every scan must have a label and hear an AP.
    """
    offset = device_offsets(survey)
    values = _powed(survey, offset)
    own = _from_own_point(survey, values, signals.averaging(survey.position_ids) @ values)
    usual = max(pd.Series(own).median(), _FLICKER / _FAR)
    return offset, np.nan_to_num(1 / (1 + (own / usual / _HALF_WEIGHT) ** 4), nan=1)


def stands_out(survey: Survey) -> bool:
    """Whether the last scan is unlike the others, all of which were taken at one place."""
    values, first = _powed(survey), np.zeros(len(survey), int)
    apart = _sorensen(values, (signals.averaging(first[:-1]) @ values[:-1])[first])
    return bool(apart[-1] > max(_FAR * np.median(apart[:-1]), _ANOTHER_DAY))


def _from_own_point(
    survey: Survey, values: sparse.csr_array, means: sparse.csr_array
) -> np.ndarray:
    """Each scan's distance from its point's other scans or, if alone, from the points around."""
    point = survey.position_ids
    count = np.bincount(point)[point, None]
    own = _sorensen(
        values, sparse.csr_array((means[point] * count - values) / np.maximum(count - 1, 1))
    )
    alone = count[:, 0] == 1
    own[alone] = np.nan
    if alone.any() and survey.has("x", "y"):
        places = survey.scans.iloc[np.unique(point, return_index=True)[1]]
        around = neighbouring_points(places, 4)[1][point[alone]]
        own[alone] = np.min([_sorensen(values[alone], means[near]) for near in around.T], axis=0)
    return own


def _moved_on(survey: Survey, values: sparse.csr_array, far: float) -> np.ndarray:
    """Scans after a lasting jump in the signals, with no change of label, heading or device."""
    scans = survey.scans.reindex(columns=["device", "heading", "time"])
    scans = scans.assign(
        point=survey.position_ids, heading=geometry.round_heading(scans["heading"].to_numpy())
    )
    scans = scans.sort_values(["device", "time"], kind="stable")
    stance = scans.groupby(["device", "heading", "point"], dropna=False).ngroup()
    run, values = (stance.diff() != 0).cumsum().to_numpy() - 1, values[scans.index.to_numpy()]

    at = np.flatnonzero(run[:-3] == run[3:]) + 2  # has two scans of its run on either side
    jumps = pd.Series(_sorensen(values[at - 2] + values[at - 1], values[at] + values[at + 1]), at)
    largest = jumps.groupby(run[at]).idxmax().reindex(range(run.max() + 1))
    after = np.arange(len(run)) >= largest.to_numpy(float)[run]
    halves = signals.averaging(2 * run + after, groups=2 * len(largest)) @ values
    moved = after & (_sorensen(halves[::2], halves[1::2]) > far)[run]
    return pd.Series(moved, scans.index).sort_index().to_numpy(copy=True)


def _powed(survey: Survey, offset: np.ndarray | None = None) -> sparse.csr_array:
    dbm = survey.matrix()
    if offset is not None:
        dbm.data -= offset[signals.entry_rows(dbm)]
    weakest = min(dbm.data.min() - 1, -100)
    return signals.represent(signals.above(dbm, weakest), "powed", weakest)[0]


def _sorensen(a: sparse.csr_array, b: sparse.csr_array) -> np.ndarray:
    return abs(a - b).sum(axis=1) / (a.sum(axis=1) + b.sum(axis=1))
