"""A smooth signal map that reaches into the gaps between walks.

A locator answers with places near its survey, but walks leave most of a floor unvisited. Here a
Gaussian process carries each AP's trend out into the gaps, and a scan is matched to it by
cosine, which depends little on the phone's gain.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import geometry, signals
from rtlslib.survey import Survey

_NOISE = 0.06  # of one scan, as a share of the field's variance
_REACH = 2.5  # length scales by which the map extends beyond the walks
_CELLS = 6  # to a length scale
_MOST_KNOTS = 800  # on a floor; the work grows with their square
_MOST_CELLS = 120  # along a floor's longer side
_CANDIDATES = 300  # cells that have a say in an estimate
_SHARPNESS = 16  # the likelihood falls with this power of one less the cosine
_FLATTENED = 10  # and with this one for the radius, as large errors come from the runners-up
_RADIUS = 1.45  # times the candidates' mean distance from the estimate
_FEW_APS = 2.5  # strong ones, with which a cosine says so little that the radius doubles
_TRUST = 7  # the locator's weight is up to this power of a scan's best cosine with a surveyed one
_WEAKEST = -97.0  # dBm
_BATCH = 256


def fingerprints(survey: Survey, aps: pd.Index) -> sparse.csr_array:
    """Signal levels with the strong ones stressed, each scan scaled to length one."""
    levels = signals.above(survey.matrix(aps), _WEAKEST)
    scan = signals.entry_rows(levels)
    levels.data = levels.data**2.5 / np.sqrt(np.bincount(scan, levels.data**5))[scan]
    return levels


def learn(survey: Survey) -> dict[str, Any]:
    """The knots: the mean position and fingerprint in each small square that was walked through."""
    points, knot = survey.xy @ [1, 1j], np.zeros(len(survey), int)
    level = geometry.stacked(survey.scans)[:, 2]
    for number, rows in enumerate(survey.scans.groupby(level).indices.values()):
        side = survey.spacing
        while (square := pd.factorize(np.round(points[rows] / side))[0]).max() >= _MOST_KNOTS:
            side *= 1.2
        knot[rows] = number * _MOST_KNOTS + square
    _, first, knot, count = np.unique(knot, True, True, True)
    mean = signals.averaging(knot)
    knots = survey.scans.filter(["building", "floor"]).iloc[first].reset_index(drop=True)
    return {
        "aps": survey.aps,
        "knots": knots.assign(x=mean @ points.real, y=mean @ points.imag, count=count),
        "prints": (mean @ fingerprints(survey, pd.Index(survey.aps))).astype(np.float32),
    }


class SignalField:
    """The map, from what `learn` found."""

    def __init__(self, aps: list[str], knots: pd.DataFrame, prints: sparse.csr_array) -> None:
        self.aps, self.knots = pd.Index(aps), knots
        floors = knots.groupby(geometry.stacked(knots)[:, 2]).indices
        self.floors = {z: _Floor(knots.iloc[rows], prints[rows]) for z, rows in floors.items()}

    def refine(self, survey: Survey, found: pd.DataFrame) -> pd.DataFrame:
        """A locator's estimates, and radii, moved towards this map's on the same floor.

        The less a scan resembles any surveyed one, the farther they are moved.
        """
        sites = geometry.stacked(found, self.knots)
        points = sites[:, :2] @ [1, 1j]
        radius = found.reindex(columns=["radius"]).to_numpy(float, copy=True)[:, 0]
        heard = fingerprints(survey, self.aps)
        usable = np.isfinite(points) & (heard.sum(axis=1) > 0)
        for z, floor in self.floors.items():
            here = np.flatnonzero(usable & (sites[:, 2] == z))
            for start in range(0, len(here) if floor.length_scale else 0, _BATCH):
                rows = here[start : start + _BATCH]
                centre, spread, trust = floor.locate(heard[rows])
                # A locator without a radius is a plainer one, and is trusted less.
                trust = np.where(np.isnan(radius[rows]), trust**3, trust)
                points[rows] = centre + trust * (points[rows] - centre)
                radius[rows] = spread * np.nan_to_num(radius[rows] / spread, nan=1) ** trust
        return found.assign(x=points.real, y=points.imag, radius=radius)


class _Floor:
    def __init__(self, knots: pd.DataFrame, prints: sparse.csr_array) -> None:
        self.knots, self.prints = knots[["x", "y"]].to_numpy() @ [1, 1j], prints
        self.count = knots["count"].to_numpy()

    def locate(self, heard: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each fingerprint's position and radius, and the weight that is left to the locator."""
        cells, weights = self._interpolation
        similarity = (heard @ self.prints.T).toarray()
        misfit = 1.01 - (similarity @ weights.T).clip(0, 1)
        best = np.argpartition(misfit, min(_CANDIDATES, len(cells)) - 1)[:, :_CANDIDATES]
        cells, fit = cells[best], misfit.min(1, keepdims=True) / np.take_along_axis(misfit, best, 1)
        step = self.length_scale / _CELLS
        centre = geometry.geometric_median(cells, fit**_SHARPNESS, step, steps=4)
        distances = np.abs(cells - centre[:, None]).clip(step / 2)
        radius = _RADIUS * np.average(distances, axis=1, weights=fit**_FLATTENED)
        widening = 1 + _FEW_APS * heard.power(4).sum(axis=1)
        return centre, radius * widening, similarity.max(axis=1) ** (_TRUST / widening**2)

    @cached_property
    def _similarity(self) -> np.ndarray:
        return (self.prints @ self.prints.T).toarray()

    @cached_property
    def length_scale(self) -> float:
        """How far apart knots lie when half of their similarity has gone; 0 for too few."""
        pairs = np.triu_indices(len(self.knots), 1)
        distances = np.abs(self.knots[:, None] - self.knots)[pairs]
        if len(self.knots) < 10:
            return 0.0
        order = np.argsort(distances)
        bins = np.array_split(self._similarity[pairs][order], 2 * len(self.knots) // 5)
        curve = np.array([values.mean() for values in bins])
        half = np.argmax(curve <= (curve[0] + curve.min()) / 2)
        return float(distances[order[sum(map(len, bins[:half]))]]) if half else 0.0

    @cached_property
    def _interpolation(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells within reach, and how the knots' fingerprints add up to a unit one in each."""
        origin, scale = self.knots.mean(), self.length_scale
        knots = (self.knots - origin) / scale
        step = max(1 / _CELLS, max(np.ptp(knots.real), np.ptp(knots.imag)) / _MOST_CELLS)
        xs, ys = (
            np.arange(axis.min() - _REACH, axis.max() + _REACH, step)
            for axis in (knots.real, knots.imag)
        )
        cells = (xs[:, None] + 1j * ys).ravel()
        distances = np.abs(cells.astype(np.complex64)[:, None] - knots.astype(np.complex64))
        near = distances.min(axis=1) <= _REACH
        among = _matern(np.abs(knots[:, None] - knots)) + np.diag(_NOISE / np.sqrt(self.count))
        towards = _matern(distances[near])
        weights = towards @ np.linalg.inv(among).astype(np.float32)
        # Without the map's own uncertainty, a scan would match the edge of the survey for ever.
        variance = np.maximum(1 + _NOISE - np.vecdot(weights, towards), _NOISE)
        length = np.sqrt(np.vecdot(weights @ self._similarity, weights) + 0.4 * variance)
        return origin + scale * cells[near], (weights / length[:, None]).astype(float)


def _matern(distance: np.ndarray) -> np.ndarray:
    distance = np.minimum(distance, 25)
    return (1 + distance + distance * distance / 3) * np.exp(-distance)
