"""Local averages over surveyed points."""

import numpy as np
from scipy import sparse
lazy from scipy.spatial import KDTree

from rtlslib.geometry.floors import APART

_NEIGHBOURS = 24
_BANDWIDTH = 0.45  # of the mean distance to a point's four nearest


def smoothers(points: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Weights that average around each row of `stacked`, the wider the sparser the points are.

    The second set leaves each point out of its own average.
    """
    ranks = np.arange(1, min(_NEIGHBOURS, len(points)) + 1)
    distances, rows = KDTree(points).query(points, ranks)
    near = distances < APART / 2
    usual = (distances * near)[:, :5].sum(axis=1) / np.maximum(near[:, 1:5].sum(axis=1), 1)
    weights = near * np.exp(-distances / np.maximum(_BANDWIDTH * usual, 1e-12)[:, None])

    def normalised(weights: np.ndarray) -> sparse.csr_array:
        weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        point, rank = np.nonzero(weights > 1e-3)
        index = point.astype(np.int32), rows[point, rank].astype(np.int32)
        return sparse.csr_array((weights[point, rank], index), (len(points),) * 2)

    return normalised(weights), normalised(weights * (rows != np.arange(len(rows))[:, None]))
