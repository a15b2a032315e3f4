"""Where a scan may be, and how to carry values there from the surveyed points.

A site is a row of three numbers: x, y, and a made-up height that keeps floors out of each
other's reach.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

_APART = 1e7  # metres between floors
_REACH = 1e4  # metres; no site farther away is a neighbour
_FINEST = 0.75  # metres; Wi-Fi cannot tell closer places apart
_LINKS = 10
_NEIGHBOURS = 20
_RANGE = 20.0  # metres over which signal strength stays correlated
_BATCH = 2048
DISC = 0.5
SMOOTH = 0.4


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


def lay_cells(points: np.ndarray) -> tuple[np.ndarray, float]:
    """A square grid around the points and over the gaps between them, and its step."""
    points = np.unique(points, axis=0)
    distances, rows = neighbours(points, points, _LINKS + 1)
    gaps = distances[:, 1:3][np.isfinite(distances[:, 1:3])]
    if not len(gaps):
        return points, _FINEST
    spacing = float(np.median(gaps))
    step = max(spacing / 2, _FINEST)
    start, link = np.nonzero(distances < 10 * spacing)
    start, end = points[start], points[rows[start, link]]
    scale = np.array([step, step, _APART])
    squares = [(start + part * (end - start)) / scale for part in np.linspace(0, 0.5, 5)]
    around = np.mgrid[-2:3, -2:3, :1].reshape(3, -1).T
    squares += [points / scale + offset for offset in around if np.hypot(*offset[:2]) <= 2 * DISC]
    grid = pd.DataFrame(np.rint(np.concatenate(squares)).astype(int)).drop_duplicates()
    return grid.sort_values([2, 1, 0]).to_numpy() * scale, step


def smoothing(points: np.ndarray, noise: np.ndarray, others: bool = False) -> sparse.csr_array:
    """Weights that average each point's surroundings, the wider the sparser the survey is there.

    With `others` a point is left out of its own average, unless it has no neighbour.
    """
    distances, rows = neighbours(points, points, _NEIGHBOURS)
    nearby = np.ma.masked_invalid(distances[:, :5]).mean(axis=1, keepdims=True).filled()
    weights = np.exp(-distances / (SMOOTH * nearby + 0.3)) / noise[rows]
    if others:
        weights[rows == np.arange(len(rows))[:, None]] *= 1e-9
    return _normalised(weights, rows, len(points))


def kriging(points: np.ndarray, noise: np.ndarray, at: np.ndarray) -> sparse.csr_array:
    """Weights that predict a value at each site: a Gaussian process on its nearest points.

    All APs share the kernel, so one set of weights serves them all. `noise` is each point's
    variance, as a fraction of the signal's.
    """
    distances, rows = neighbours(points, at, _NEIGHBOURS)
    plane = points[:, 0] + 1j * points[:, 1]
    weights, diagonal = np.empty(rows.shape), np.arange(rows.shape[1])
    for start in range(0, len(at), _BATCH):
        batch = slice(start, start + _BATCH)
        near, present = plane[rows[batch]], np.isfinite(distances[batch])
        # The added constant stands for the unknown local mean.
        among = 1 + np.exp(-np.abs(near[:, :, None] - near[:, None]) / _RANGE)
        among *= present[:, :, None] & present[:, None]
        among[:, diagonal, diagonal] += noise[rows[batch]]
        towards = (1 + np.exp(-distances[batch] / _RANGE)) * present
        weights[batch] = np.linalg.solve(among, towards[..., None])[..., 0]
    return _normalised(weights, rows, len(points))


def _normalised(weights: np.ndarray, rows: np.ndarray, width: int) -> sparse.csr_array:
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    site, rank = np.nonzero(np.abs(weights) > 1e-3)
    index = (site.astype(np.int32), rows[site, rank].astype(np.int32))
    return sparse.csr_array((weights[site, rank], index), (len(rows), width), np.float32)
