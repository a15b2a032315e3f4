"""Where a scan may be, and how to carry values there from the surveyed points.

A site is a row of three numbers: x, y, and a made-up height that keeps floors out of each
other's reach.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from rtlslib.models.radiomap import constants

_APART = 1e7  # metres between floors
_REACH = 1e4  # metres; no site farther away is a neighbour
_LONGEST_LINK = 10  # times the usual spacing
_NEIGHBOURS = 24
_BATCH = 2048


def sites(places: pd.DataFrame) -> np.ndarray:
    """Without coordinates, each room is a floor of its own with everything at the origin."""
    apart = places.filter(["building", "floor"] + ([] if "x" in places else ["room"]))
    floor = np.zeros(len(places))
    if len(apart.columns):
        floor = apart.groupby(list(apart), dropna=False, observed=True).ngroup().to_numpy()
    xy = places.reindex(columns=["x", "y"], fill_value=0).to_numpy(float)
    return np.column_stack([xy, floor * _APART])


def neighbours(points: np.ndarray, at: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to the k nearest points, and their rows. Those out of reach are infinitely far."""
    ranks = np.arange(1, min(k, len(points)) + 1)
    distances, rows = KDTree(points).query(at, ranks, distance_upper_bound=_REACH)
    return distances, np.where(np.isfinite(distances), rows, 0)


def gaps(points: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The distance from each site to the nearest point."""
    return neighbours(points, at, 1)[0][:, 0]


def spacing(points: np.ndarray) -> float:
    """The usual distance between neighbours; zero if no floor has two points."""
    between = neighbours(points, points, 3)[0][:, 1:]
    return float(np.median(between[np.isfinite(between)])) if np.isfinite(between).any() else 0.0


@dataclass(frozen=True)
class Layout:
    """The surveyed points, and the cells of a square grid that covers them."""

    points: np.ndarray
    cells: np.ndarray
    step: float

    @classmethod
    def around(cls, points: np.ndarray) -> "Layout":
        """Cells beside each point and on the way to its neighbours, so that gaps are bridged."""
        distinct = np.unique(points, axis=0)
        if not (usual := spacing(distinct)):
            return cls(points, distinct, constants.FINEST)
        distances, rows = neighbours(distinct, distinct, constants.LINKS + 1)
        step = max(usual / 2, constants.FINEST)
        scale = np.array([step, step, _APART])
        distinct /= scale
        start, link = np.nonzero(distances < _LONGEST_LINK * usual)
        start, end = distinct[start], distinct[rows[start, link]]
        squares = [start + part * (end - start) for part in np.linspace(0, 0.5, 5)]
        squares += [distinct + side for side in ([1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0])]
        grid = pd.DataFrame(np.rint(np.concatenate(squares)).astype(int)).drop_duplicates()
        return cls(points, grid.sort_values([2, 1, 0]).to_numpy() * scale, step)

    @cached_property
    def plane(self) -> np.ndarray:
        """Each cell's position as x + iy."""
        return self.cells[:, :2] @ [1, 1j]

    @cached_property
    def point_of_cell(self) -> np.ndarray:
        return neighbours(self.points, self.cells, 1)[1][:, 0]


def smoothing(points: np.ndarray, noise: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Weights that average each point's surroundings, the wider the sparser the survey is there.

    The second set leaves each point out of its own average.
    """
    distances, rows = neighbours(points, points, _NEIGHBOURS)
    nearby = np.ma.masked_invalid(distances[:, :5]).mean(axis=1, keepdims=True).filled()
    weights = np.exp(-distances / (constants.BANDWIDTH * nearby + 0.3)) / noise[rows]
    other = rows != np.arange(len(rows))[:, None]
    return _normalised(weights, rows, len(points)), _normalised(weights * other, rows, len(points))


def kriging(
    points: np.ndarray, noise: np.ndarray, at: np.ndarray, skip: int = 0
) -> sparse.csr_array:
    """Weights that predict a value at each site: a Gaussian process on its nearest points.

    All APs share the kernel, so one set of weights serves them all. `noise` is each point's
    variance, as a fraction of the signal's. The `skip` nearest points are left out.
    """
    distances, rows = (found[:, skip:] for found in neighbours(points, at, _NEIGHBOURS))
    plane = points[:, 0] + 1j * points[:, 1]
    weights, diagonal = np.empty(rows.shape), np.arange(rows.shape[1])
    for start in range(0, len(at), _BATCH):
        batch = slice(start, start + _BATCH)
        near, present = plane[rows[batch]], np.isfinite(distances[batch])
        # The added constant stands for the unknown local mean.
        among = 1 + np.exp(-np.abs(near[:, :, None] - near[:, None]) / constants.RANGE)
        among *= present[:, :, None] & present[:, None]
        among[:, diagonal, diagonal] += noise[rows[batch]]
        towards = (1 + np.exp(-distances[batch] / constants.RANGE)) * present
        weights[batch] = np.linalg.solve(among, towards[..., None])[..., 0]
    return _normalised(weights, rows, len(points))


def _normalised(weights: np.ndarray, rows: np.ndarray, width: int) -> sparse.csr_array:
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    site, rank = np.nonzero(np.abs(weights) > 1e-3)
    index = (site.astype(np.int32), rows[site, rank].astype(np.int32))
    return sparse.csr_array((weights[site, rank], index), (len(rows), width), np.float32)
