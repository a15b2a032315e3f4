"""Exact nearest neighbours through an index from each AP to the scans that hear it.

Each distance follows from the two fingerprints' sizes and their overlap: the sum, over the APs
that both hear, of the smaller value (Manhattan, Sørensen) or of the product (Euclidean, cosine).
A scan hears few of a building's APs, so the overlap touches a small part of the survey.
Where it hears many, a compiled loop adds the same terms in the same order, with the same result.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial

import numpy as np
from scipy import sparse

lazy from rtlslib.search.dense import Tiles

METRICS = ("euclidean", "manhattan", "cosine", "sorensen")
_ABSOLUTE = ("euclidean", "manhattan")  # the others are ratios
_BLOCK = 2**18  # distances held at once by each thread; a block stays in the CPU's cache
_DIGITS = 12  # distances that agree this far are ties, which go to the earlier fingerprint
_DENSE = 0.05  # the share of APs heard from which the compiled loop is the quicker
_LARGE, _REPEATED = 10_000_000, 500_000  # distances in one search, or so far, that repay numba

Heard = tuple[np.ndarray, np.ndarray, np.ndarray]  # the APs, values and row pointers of queries


class Index:
    """Fingerprints, ready to be searched. `unheard` is added to every value, stored or not.

    >>> index = Index(sparse.csr_array([[3.0, 0], [0, 4.0]]), "manhattan")
    >>> index.nearest(sparse.csr_array([[0, 1.0]]), k=2)
    (array([[3., 4.]]), array([[1, 0]]))
    """

    searched = 0  # distances that this process has worked out

    def __init__(self, fingerprints: sparse.csr_array, metric: str, unheard: float = 0.0) -> None:
        self.metric, self.unheard = metric, unheard
        self.product, self.ratio = metric in ("euclidean", "cosine"), metric not in _ABSOLUTE
        self.count, self.width = fingerprints.shape
        self.by_ap = sparse.csr_array(fingerprints.T)
        self.sizes = self._sizes(fingerprints)
        self.by_ap.data = self._narrowed(self.by_ap.data, self.sizes)
        offsets = self._offsets(fingerprints) if self.ratio else self.sizes / 2
        self.terms = np.array([offsets, self.sizes], self.by_ap.dtype)

    def nearest(
        self, queries: sparse.csr_array, k: int, common: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows of each query's k nearest fingerprints, nearest first.

        Fingerprints that share fewer than `common` APs with the query are at infinity, unless
        that holds for all of them.
        """
        total, sizes = queries.shape[0], self._sizes(queries)
        values, resolution = self._narrowed(queries.data, sizes), self._resolution(sizes)
        values = values.astype(np.result_type(values, self.by_ap.dtype), copy=False)
        terms = self._terms(queries, sizes).astype(values.dtype)
        keys, rows = np.full((total, k), np.inf, values.dtype), np.zeros((total, k), int)
        threads = max(1, min(os.cpu_count() or 1, 8, total * self.count // _BLOCK))
        search: Callable
        if self._compiling_pays(total * self.count) and not common:
            search = self._tiles.search
            step = max(1, min(-(-total // threads), _BLOCK // self._tiles.count))
        else:
            search, step = partial(self._search_lists, common=common), max(1, _BLOCK // self.count)

        def search_block(start: int) -> None:
            block = slice(start, min(start + step, total))
            pointers = queries.indptr[block.start : block.stop + 1]
            entries = slice(pointers[0], pointers[-1])
            heard = (queries.indices[entries], values[entries], pointers - pointers[0])
            search(heard, terms[block], resolution[block], keys[block], rows[block])

        def search_share(thread: int) -> None:
            for start in range(thread * step, total, threads * step):
                search_block(start)

        others = _pool(os.getpid()).map(search_share, range(1, threads))
        search_share(0)
        list(others)
        return self._distances(keys.astype(float), sizes[:, None]), rows

    def _compiling_pays(self, work: int) -> bool:
        """Whether to use the compiled loop. A small job done once does not wait for it to load."""
        large = work >= _LARGE or Index.searched >= _REPEATED
        Index.searched += work
        return large and self.by_ap.nnz >= _DENSE * self.count * self.width

    @cached_property
    def _tiles(self) -> Tiles:
        return Tiles(self.by_ap, self.terms, self.product, self.ratio)

    def _search_lists(
        self,
        heard: Heard,
        terms: np.ndarray,
        resolution: np.ndarray,
        best: np.ndarray,
        rows: np.ndarray,
        common: int,
    ) -> None:
        keys = self._overlap(*heard)
        np.subtract(self.terms[0], keys, out=keys)
        if self.ratio:
            keys += terms[:, :1]
            keys /= terms[:, 1:2] + terms[:, 2:] * self.terms[1]
        if common:
            unlike = self._overlap(*heard, count_only=True) < common
            keys[unlike & ~unlike.all(axis=1, keepdims=True)] = np.inf
        best[:], rows[:] = _smallest(keys, best.shape[1], resolution)

    def _narrowed(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Single precision, where that is exact: sums of half decibels, with no division."""
        exact = sizes.max(initial=0) < 2**21 and np.array_equal(values, np.rint(2 * values) / 2)
        return values.astype(np.float32 if exact and not self.ratio else float)

    def _sizes(self, values: sparse.csr_array) -> np.ndarray:
        heard = np.diff(values.indptr)
        data = values.data
        if self.metric == "euclidean":
            data = data**2
        elif self.metric == "cosine":
            data = data * (data + 2 * self.unheard)
        sizes = np.bincount(np.repeat(np.arange(len(heard)), heard), data, len(heard))
        if self.metric == "cosine":
            return np.sqrt(sizes + self.width * self.unheard**2) + 1e-150
        return sizes + (self.width * self.unheard + 1e-150 if self.metric == "sorensen" else 0)

    def _overlap(
        self, aps: np.ndarray, values: np.ndarray, pointers: np.ndarray, count_only: bool = False
    ) -> np.ndarray:
        lists = self.by_ap[aps]
        theirs = lists.data.astype(values.dtype, copy=False)
        ours = np.repeat(values, np.diff(lists.indptr))
        if count_only:
            theirs[:] = 1
        elif self.product:
            theirs *= ours
        else:
            np.minimum(theirs, ours, out=theirs)
        # Joining a query's lists into one row makes `toarray` add them up.
        joined = (theirs, lists.indices, lists.indptr[pointers])
        return sparse.csr_array(joined, shape=(len(pointers) - 1, self.count)).toarray()

    def _offsets(self, values: sparse.csr_array) -> np.ndarray:
        """Minus each row's part of what `unheard` adds to an overlap, in a ratio."""
        if self.metric == "sorensen":
            return np.full(values.shape[0], -self.width * self.unheard / 2)
        return -self.unheard * (values.sum(axis=1) + self.width * self.unheard / 2)

    def _terms(self, queries: sparse.csr_array, sizes: np.ndarray) -> np.ndarray:
        """Each query's (p, q, r), which a ratio needs.

        A key ranks as the distance does. It is a fingerprint's offset less the overlap, and for a
        ratio that plus p, over q plus r times the fingerprint's size.
        """
        if not self.ratio:
            return np.zeros((len(sizes), 3))
        q, r = (0 * sizes, sizes) if self.product else (sizes, np.ones_like(sizes))
        return np.column_stack([self._offsets(queries), q, r])

    def _resolution(self, sizes: np.ndarray) -> np.ndarray:
        scale = np.ones_like(sizes) if self.ratio else sizes + self.sizes.max() + 1e-30
        return scale * 10.0**-_DIGITS

    def _distances(self, keys: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        distances = (1 if self.metric == "cosine" else 2) * keys + (1 if self.ratio else sizes)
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


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Starting threads takes as long as a small search. A forked process needs its own."""
    return ThreadPoolExecutor()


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
