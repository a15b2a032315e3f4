"""The cells that a scan may be in, at a scale taken from the survey.

Points and cells are rows of `geometry.stacked`, so other floors are out of reach.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from rtlslib import geometry
from rtlslib.signals import averaging

_STEPS_IN_REACH = 13  # finer cells could not be told apart
_LINKS = 10  # neighbours of a point towards which cells are laid
_LONGEST_LINK = 20  # steps


@dataclass(frozen=True)
class Grid:
    """Surveyed points, at most one to a cell, and the square cells around and between them."""

    points: np.ndarray
    point: np.ndarray  # of each scan
    cells: np.ndarray
    step: float
    reach: float  # see `reach`

    @classmethod
    def around(cls, sites: np.ndarray, position: np.ndarray, level: sparse.csr_array) -> Grid:
        """The grid for scans with these sites, position numbers and levels."""
        positions = _centres(sites, position)
        spacing = np.nan_to_num(geometry.spacing(positions))
        length = max(reach(positions, averaging(position) @ level), spacing) or 1.0
        step = max(spacing / 2, length / _STEPS_IN_REACH)

        origin = np.append(np.quantile(positions[:, :2], 0.5, axis=0, method="lower"), 0)
        scale = np.array([step, step, geometry.APART])
        point = np.unique(np.rint((positions - origin) / scale), axis=0, return_inverse=True)[1]
        points = _centres(sites, point[position])
        cells = _squares((points - origin) / [step, step, 1]) * [step, step, 1] + origin
        return cls(points, point[position], cells, float(step), float(length))


def reach(points: np.ndarray, level: sparse.csr_array) -> float:
    """How fast signals change: the distance from an AP's peak that holds half of its signal."""
    heard = level.maximum(0).tocoo()
    if not heard.nnz:
        return 0.0
    peak = heard.argmax(axis=0)
    distance = np.hypot(*(points[heard.row, :2] - points[peak[heard.col], :2]).T)
    return float(np.quantile(distance, 0.5, weights=heard.data**2, method="inverted_cdf"))


def patches(points: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """The rows in each of some compact groups: `size` of them, or what is left on a floor."""
    pending = list(pd.Series(points[:, 2]).groupby(points[:, 2]).indices.values())
    while pending:
        if len(rows := pending.pop()) <= size:
            yield rows
            continue
        xy = points[rows, :2]
        longer = np.argmax(np.ptp(xy, axis=0) * [1, 0.99])  # so that rounding decides no tie
        half = size * ((len(rows) - 1) // (2 * size) + 1)
        pending += np.split(rows[xy[:, longer].argsort(kind="stable")], [half])


def _centres(sites: np.ndarray, group: np.ndarray) -> np.ndarray:
    first = sites[np.unique(group, return_index=True)[1]]
    return first + averaging(group) @ (sites - first[group])


def _squares(points: np.ndarray) -> np.ndarray:
    """Whole-numbered sites beside each point and on the way to its neighbours, to bridge gaps."""
    distances, rows = KDTree(points).query(points, _LINKS + 1)
    start, link = np.nonzero(distances < _LONGEST_LINK)
    start, end = points[start], points[rows[start, link]]
    sites = [start + sixths / 6 * (end - start) for sixths in (1, 2, 3)]
    sites += [points + (east, north, 0) for east in (-1, 0, 1) for north in (-1, 0, 1)]
    squares = pd.DataFrame(np.rint(np.concatenate(sites)).astype(int)).drop_duplicates()
    return squares.sort_values([2, 1, 0]).to_numpy()
