"""Carrying values from surveyed points to other sites, by a Gaussian process.

All APs share the kernel, so one solution serves them all. A large floor is solved in overlapping
patches, which keeps the work in proportion to the survey.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from rtlslib import geometry
from rtlslib.models.radiomap.grid import patches

_PATCH = 400  # points
_OVERLAP = 24  # neighbours of each of them that join in
_RANGE = 6.0  # of the kernel, as a multiple of the signals' reach
_NUGGETS = np.array([0.003, 0.01, 0.03, 0.1, 0.3])


def krige(
    points: np.ndarray,
    noise: np.ndarray,
    tables: Sequence[sparse.csr_array],
    at: np.ndarray,
    reach: float,
    precisions: Sequence[float],
) -> list[sparse.csr_array]:
    """Tables of points by APs, as tables of the sites `at` by APs.

    `noise` is each point's variance, as a fraction of the signal's. Each table is rounded to its
    precision, so that an AP takes no room where it is out of earshot.
    """
    tree, table = KDTree(points), sparse.hstack(tables, format="csr")
    precision = np.repeat(np.array(precisions, np.float32), tables[0].shape[1])
    nearest = tree.query(at)[1]
    parts, order = [], []
    for core in patches(points, _PATCH):
        sites = np.flatnonzero(np.isin(nearest, core))
        gaps, around = tree.query(points[core], _OVERLAP)
        rows = np.unique(around[gaps < geometry.APART / 2])
        columns = np.unique((own := table[rows]).indices)
        among = _kernel(points[rows], points[rows], reach) + np.diag(noise[rows])
        towards = _kernel(at[sites], points[rows], reach)
        weights = linalg.cho_solve(linalg.cho_factor(among), own[:, columns].toarray())
        values = np.rint(towards @ weights.astype(np.float32) / precision[columns])
        part = sparse.csr_array(values * precision[columns])
        entries = part.data, columns[part.indices], part.indptr
        parts.append(sparse.csr_array(entries, (len(sites), table.shape[1])))
        order.append(sites)
    whole = sparse.vstack(parts, format="csr")[np.concatenate(order).argsort()]
    width = tables[0].shape[1]
    return [whole[:, start : start + width] for start in range(0, table.shape[1], width)]


def best_nugget(
    points: np.ndarray,
    noise: np.ndarray,
    level: sparse.csr_array,
    weight: sparse.csr_array,
    reach: float,
) -> float:
    """The factor on `noise` with which points are best predicted when left out in turn."""
    errors = np.zeros(len(_NUGGETS))
    for rows in sorted(patches(points, _PATCH), key=len)[-2:]:
        columns = np.unique(weight[rows].indices)
        values, weights = (table[rows][:, columns].toarray() for table in (level, weight))
        among = _kernel(points[rows], points[rows], reach)
        for number, nugget in enumerate(_NUGGETS):
            inverse = linalg.inv(among + np.diag(nugget * noise[rows]))
            residual = inverse @ values / np.diag(inverse)[:, None]
            offset = np.vecdot(residual, weights) / (weights.sum(axis=1) + 3)
            errors[number] += np.vdot(np.abs(residual - offset[:, None]), weights)
    # Nuggets that nearly tie are averaged, so that a small change in a survey has a small effect.
    odds = np.exp(-300 * (errors - errors.min()) / (errors.min() + 1e-9))
    return float(np.exp(np.average(np.log(_NUGGETS), weights=odds)))


def _kernel(one: np.ndarray, other: np.ndarray, reach: float) -> np.ndarray:
    """An exponential kernel, plus a constant that stands for the unknown local mean."""
    distance = cdist(one[:, :2], other[:, :2]) / (_RANGE * reach)
    return 1 + np.exp(-np.minimum(distance, 30, dtype=np.float32))
