"""A smooth Wi-Fi map that reaches into the gaps between walks.

A locator answers with places near its survey, but walks leave most of a floor unvisited. Here a
Gaussian process carries each AP's trend out into the gaps, and a scan is matched to it by
cosine, which depends little on the phone's gain.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from rtlslib import signals
from rtlslib.models.walks.plane import LEVEL, Box, Grid, Level, points_of, rows_by_level
from rtlslib.survey import Survey

_RANGE = 18.0  # metres over which signals keep their trend
_NOISE = 0.03  # of one scan, as a share of the field's variance
_REACH = 45.0  # metres that the map extends beyond the walks
_SPACING = 3.0  # metres between the cells at which the map is worked out
_MOST_KNOTS = 800  # on a level; the work grows with their square
_MOST_LEVELS = 3  # that a scan is compared with
_SHARPNESS = 5.0  # the likelihood falls with this power of one less the cosine
_WEAKEST = -97.0  # dBm


def fingerprints(survey: Survey, aps: pd.Index) -> sparse.csr_array:
    """Signal levels with the strong ones stressed, each scan scaled to length one."""
    levels = signals.above(survey.matrix(aps), _WEAKEST)
    scan = signals.entry_rows(levels)
    levels.data = levels.data**2.5 / np.sqrt(np.bincount(scan, levels.data**5))[scan]
    return levels


def learn(survey: Survey) -> dict[str, Any]:
    """The mean fingerprint in each small square that was walked through."""
    points, knot = points_of(survey.scans), np.zeros(len(survey), int)
    for number, rows in enumerate(rows_by_level(survey.scans).values()):
        side = 1.5
        while (square := pd.factorize(np.round(points[rows] / side))[0]).max() >= _MOST_KNOTS:
            side *= 1.2
        knot[rows] = number * _MOST_KNOTS + square
    _, first, knot, count = np.unique(knot, True, True, True)
    mean = signals.averaging(knot)
    knots = survey.scans.filter(LEVEL).iloc[first].reset_index(drop=True)
    return {
        "aps": survey.aps,
        "knots": knots.assign(x=mean @ points.real, y=mean @ points.imag, count=count),
        "prints": (mean @ fingerprints(survey, pd.Index(survey.aps))).astype(np.float32),
    }


class Match(NamedTuple):
    rasters: dict[Level, tuple[Grid, np.ndarray]]  # a scan's log-likelihood on its likely levels
    familiarity: float  # its cosine with the surveyed fingerprint that is most like it


class SignalField:
    def __init__(self, aps: list[str], knots: pd.DataFrame, prints: sparse.csr_array) -> None:
        self.aps, self.prints = pd.Index(aps), prints
        self.rows = rows_by_level(knots)
        self.floors = {
            level: _Floor(knots.iloc[rows], prints[rows]) for level, rows in self.rows.items()
        }

    def matches(self, survey: Survey) -> Iterator[Match | None]:
        """One for each scan; None for a scan too faint to have a fingerprint."""
        heard = fingerprints(survey, self.aps).astype(np.float32)
        for scan in range(len(survey)):
            likeness = self.prints @ heard[[scan]].toarray()[0]
            yield self._match(likeness) if likeness.any() else None

    def _match(self, likeness: np.ndarray) -> Match:
        best = {level: likeness[rows].max() for level, rows in self.rows.items()}
        levels = sorted(best, key=best.__getitem__, reverse=True)[:_MOST_LEVELS]
        floors = {level: (self.floors[level], likeness[self.rows[level]]) for level in levels}
        rasters = {
            level: (floor.grid, floor.match(like)) for level, (floor, like) in floors.items()
        }
        return Match(rasters, float(likeness.max()))


class _Floor:
    def __init__(self, knots: pd.DataFrame, prints: sparse.csr_array) -> None:
        self.knots, self.count, self.prints = points_of(knots), knots["count"].to_numpy(), prints
        self.grid = Box.around(self.knots, _REACH).grid(_SPACING, 120)

    def match(self, likeness: np.ndarray) -> np.ndarray:
        near, weights = self._weights
        cosine = np.zeros(near.shape)
        cosine[near] = np.clip(weights @ likeness, 0, 1)
        return -_SHARPNESS * np.log((1.01 - cosine) / 1.01)

    @cached_property
    def _weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells within reach, and how the knots' fingerprints add up to a unit one in each."""
        from scipy.spatial import KDTree

        cells, knots = self.grid.points, self.knots
        tree = KDTree(np.c_[knots.real, knots.imag])
        near = tree.query(np.dstack([cells.real, cells.imag]))[0] <= _REACH
        among = _matern(np.abs(knots[:, None] - knots)) + np.diag(_NOISE / np.sqrt(self.count))
        offsets = (cells[near] - knots[0]).astype("F")[:, None] - (knots - knots[0]).astype("F")
        towards = _matern(np.abs(offsets))
        weights = towards @ linalg.inv(among).astype(np.float32)
        prints = self.prints.toarray()
        length = np.einsum("ck,ck->c", weights @ (prints @ prints.T), weights)
        # Without the map's own uncertainty, a scan would match the edge of the survey for ever.
        doubt = 1 + _NOISE - np.einsum("ck,ck->c", weights, towards)
        return near, weights / np.sqrt(length + 0.3 * np.maximum(doubt, _NOISE))[:, None]


def _matern(distance: np.ndarray) -> np.ndarray:
    scaled = np.minimum(distance / _RANGE, 25)
    return (1 + scaled + scaled * scaled / 3) * np.exp(-scaled)
