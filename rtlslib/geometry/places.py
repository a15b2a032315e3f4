"""How surveyed points lie: their spacing, and which of them are one position."""

import numpy as np
import pandas as pd
from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.spatial import KDTree

from rtlslib.geometry.floors import APART, floor_names, stacked

_CLOSER = 4  # points are one position when this many times closer than positions usually are


def place_names(table: pd.DataFrame, like: pd.DataFrame) -> list[str]:
    """Each row's place in words, such as "Lab (3, 4.5) [floor 2]"."""
    rooms = table["room"].fillna("") if "room" in table else [""] * len(table)
    xy = table.reindex(columns=["x", "y"]).round(2).to_numpy(float) + 0.0
    points = ["" if np.isnan(x) else f"({x:.10g}, {y:.10g})" for x, y in xy]
    floors = (floor and f"[{floor}]" for floor in floor_names(table, like))
    return [" ".join(filter(None, parts)) for parts in zip(rooms, points, floors, strict=True)]


def neighbouring_points(places: pd.DataFrame | np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances to, and rows of, the k nearest others of each point, or row of `stacked`.

    A point's own floor comes first; the distance to another floor is NaN.
    """
    points = stacked(places) if isinstance(places, pd.DataFrame) else places
    placed = np.flatnonzero(~np.isnan(points[:, 0]))
    k = max(min(k, len(placed) - 1), 1)
    distances, rows = np.full((len(points), k), np.nan), np.zeros((len(points), k), int)
    if len(placed) > 1:
        near, found = KDTree(points[placed]).query(points[placed], list(range(2, k + 2)))
        distances[placed], rows[placed] = np.where(near < APART, near, np.nan), placed[found]
    return distances, rows


def spacing(places: pd.DataFrame | np.ndarray) -> float:
    """The median distance from one of these distinct points to the next on its floor."""
    gaps = neighbouring_points(places, 1)[0]
    return np.nan if np.isnan(gaps).all() else float(np.nanmedian(gaps))


def near_groups(points: np.ndarray, reach: float) -> np.ndarray:
    """A number for each distinct row of `stacked`, shared by those that are one position.

    Coordinates from a tap on a plan or a tracker wobble from scan to scan. Points are joined over
    the longest distance, up to `reach`, that is still small beside the spacing that results.

    >>> near_groups(np.array([[0, 0, 0], [0.01, 0, 0], [3, 0, 0], [3, 0.02, 0]]), 0.5).tolist()
    [0, 0, 1, 1]
    """
    gaps = neighbouring_points(points, 1)[0]
    while (gaps < reach).any():
        group = _clumps(points, reach)
        if reach * _CLOSER < spacing(points[np.unique(group, return_index=True)[1]]):
            return _in_order(points, group)
        reach /= 1.5
    return np.arange(len(points))


def _in_order(points: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Groups numbered by floor, x and y as if nothing wobbled, so that folds fall the same way."""
    grouped = pd.DataFrame(points).groupby(group)
    x, y, z = (column for _, column in grouped.mean().items())
    wobble = (grouped[0].max() - grouped[0].min()).max()
    column = (x.sort_values().diff() > wobble).cumsum().sort_index()
    return np.lexsort((y, column, z)).argsort()[group]


def _clumps(points: np.ndarray, reach: float) -> np.ndarray:
    """Groups of points linked by steps within `reach`. A long chain is a path, and no group."""
    # One point stands for each small square, which bounds the number of links.
    square = pd.DataFrame(points // (reach / 3)).groupby([0, 1, 2], sort=False).ngroup().to_numpy()
    first = np.unique(square, return_index=True)[1]
    links = KDTree(points[first]).query_pairs(reach, output_type="ndarray").T
    graph = sparse.coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(first),) * 2)
    group = connected_components(graph, directed=False)[1][square]
    bounds = pd.DataFrame(points[:, :2]).groupby(group)
    chain = (bounds.max() - bounds.min()).to_numpy().max(axis=1) > 3 * reach
    return pd.factorize(np.where(chain[group], -1 - np.arange(len(points)), group))[0]
