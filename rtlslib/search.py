"""Exact nearest neighbours through an index from each AP to the scans that hear it.

Each distance follows from the two fingerprints' sizes and their overlap: the sum, over the APs
that both hear, of the smaller value (Manhattan, Sørensen) or of the product (Euclidean, cosine).
A scan hears few of a building's APs, so the overlap touches a small part of the survey.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

METRICS = ("euclidean", "manhattan", "cosine", "sorensen")
_ABSOLUTE = ("euclidean", "manhattan")  # the others are ratios
_BLOCK = 2**18  # distances held at once by each thread; a block stays in the CPU's cache
_DIGITS = 12  # distances that agree this far are ties, which go to the earlier fingerprint


class Index:
    """Fingerprints, ready to be searched. `unheard` is added to every value, stored or not.

    >>> index = Index(sparse.csr_array([[3.0, 0], [0, 4.0]]), "manhattan")
    >>> index.nearest(sparse.csr_array([[0, 1.0]]), k=2)
    (array([[3., 4.]]), array([[1, 0]]))
    """

    def __init__(self, fingerprints: sparse.csr_array, metric: str, unheard: float = 0.0) -> None:
        self.metric, self.unheard = metric, unheard
        self.count, self.width = fingerprints.shape
        self.by_ap = sparse.csr_array(fingerprints.T)
        self.sums = fingerprints.sum(axis=1)
        self.sizes = self._sizes(fingerprints)
        self.by_ap.data = self._narrowed(self.by_ap.data, self.sizes)
        self.halves = (self.sizes / 2).astype(self.by_ap.dtype)

    def nearest(
        self, queries: sparse.csr_array, k: int, common: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows of each query's k nearest fingerprints, nearest first.

        Fingerprints that share fewer than `common` APs with the query are at infinity, unless
        that holds for all of them.
        """
        total, sizes = queries.shape[0], self._sizes(queries)
        values = self._narrowed(queries.data, sizes)
        distances, rows = np.empty((total, k)), np.empty((total, k), int)
        step = max(1, _BLOCK // self.count)

        def search(start: int) -> None:
            block = slice(start, min(start + step, total))
            pointers = queries.indptr[block.start : block.stop + 1]
            entries = slice(pointers[0], pointers[-1])
            heard = (queries.indices[entries], values[entries], pointers - pointers[0])
            keys = self._keys(*heard, sizes[block, None])
            if common:
                unlike = self._overlap(*heard, count_only=True) < common
                keys[unlike & ~unlike.all(axis=1, keepdims=True)] = np.inf
            distances[block], rows[block] = _smallest(keys, k, self._resolution(sizes[block]))

        starts = range(0, total, step)
        if len(starts) < 4:
            for start in starts:
                search(start)
        else:
            with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
                list(threads.map(search, starts))
        return self._distances(distances, sizes[:, None]), rows

    def _narrowed(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Single precision, where that is exact: sums of whole decibels, with no division."""
        whole = sizes.max(initial=0) < 2**22 and not (values % 1).any()
        return values.astype(np.float32 if whole and self.metric in _ABSOLUTE else float)

    def _sizes(self, values: sparse.csr_array) -> np.ndarray:
        heard = np.diff(values.indptr)
        data = values.data
        if self.metric == "euclidean":
            data = data**2
        elif self.metric == "cosine":
            data = data * (data + 2 * self.unheard)
        sizes = np.bincount(np.repeat(np.arange(len(heard)), heard), data, len(heard))
        if self.metric == "cosine":
            return np.sqrt(sizes + self.width * self.unheard**2) + 1e-300
        return sizes + (self.width * self.unheard + 1e-300 if self.metric == "sorensen" else 0)

    def _overlap(
        self, aps: np.ndarray, values: np.ndarray, pointers: np.ndarray, count_only: bool = False
    ) -> np.ndarray:
        lists = self.by_ap[aps]
        theirs = lists.data.astype(np.result_type(lists.data, values), copy=False)
        ours = np.repeat(values.astype(theirs.dtype), np.diff(lists.indptr))
        if count_only:
            theirs[:] = 1
        elif self.metric in ("euclidean", "cosine"):
            theirs *= ours
        else:
            np.minimum(theirs, ours, out=theirs)
        # Joining a query's lists into one row makes `toarray` add them up.
        joined = (theirs, lists.indices, lists.indptr[pointers])
        return sparse.csr_array(joined, shape=(len(pointers) - 1, self.count)).toarray()

    def _keys(
        self, aps: np.ndarray, values: np.ndarray, pointers: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """Numbers that rank as the distances do, in as few passes over the block as possible."""
        keys = self._overlap(aps, values, pointers)
        if self.metric in _ABSOLUTE:
            return np.subtract(self.halves, keys, out=keys)
        if self.unheard:
            keys += self.width * self.unheard ** (2 if self.metric == "cosine" else 1)
        if self.metric == "sorensen":
            return np.divide(keys, -sizes - self.sizes, out=keys)
        if self.unheard:
            sums = np.diff(np.r_[0, np.cumsum(values)][pointers])
            keys += self.unheard * (sums[:, None] + self.sums)
        return np.divide(keys, -sizes * self.sizes, out=keys)

    def _resolution(self, sizes: np.ndarray) -> np.ndarray:
        relative = self.metric not in _ABSOLUTE
        return (np.ones_like(sizes) if relative else sizes + self.sizes.max()) * 10.0**-_DIGITS

    def _distances(self, keys: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        if self.metric in _ABSOLUTE:
            distances = 2 * keys + sizes
        else:
            distances = 1 + keys * (2 if self.metric == "sorensen" else 1)
        distances[distances < self._resolution(sizes)] = 0
        return np.sqrt(distances) if self.metric == "euclidean" else distances


class CallableIndex:
    """Like `Index`, for a distance that is a Python function of two fingerprints."""

    def __init__(self, fingerprints: sparse.csr_array, metric: Callable, unheard: float) -> None:
        self.metric, self.unheard, self.count = metric, unheard, fingerprints.shape[0]
        self.fingerprints = fingerprints.toarray()

    def nearest(
        self, queries: sparse.csr_array, k: int, common: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `Index.nearest`."""
        distances, rows = np.empty((queries.shape[0], k)), np.empty((queries.shape[0], k), int)
        surveyed = self.fingerprints + self.unheard
        for number, row in enumerate(queries):
            query = row.toarray().ravel() + self.unheard
            apart = np.array([self.metric(query, fingerprint) for fingerprint in surveyed], float)
            unlike = (self.fingerprints[:, query > self.unheard] > 0).sum(axis=1) < common
            apart[unlike & ~unlike.all()] = np.inf
            rows[number] = np.argsort(apart, kind="stable")[:k]
            distances[number] = apart[rows[number]]
        return distances, rows


def _smallest(keys: np.ndarray, k: int, resolution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The k smallest in each row, in order, without partitioning whole rows."""
    queries, count = keys.shape
    # The minima of many strided groups bound the k-th smallest closely, and are quick to find.
    groups = min(count, max(512, 4 * k))
    minima = keys[:, : count // groups * groups].reshape(queries, -1, groups).min(axis=1)
    bound = np.partition(minima, k - 1, axis=1)[:, k - 1] + resolution
    query, row = np.divmod(np.flatnonzero(keys <= bound[:, None].astype(keys.dtype)), count)
    candidates = keys[query, row]
    order = np.lexsort((np.round(candidates / resolution[query]), query))
    best = order[np.searchsorted(query, np.arange(queries))[:, None] + np.arange(k)]
    return candidates[best], row[best]
