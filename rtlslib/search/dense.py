"""The search as compiled loops, for surveys in which a scan hears many of the APs.

Similar fingerprints share a tile, like a k-d tree's leaf, and a query skips those out of reach.
The loops index whole arrays and never slice them, so that they compile to vector instructions.
"""

import math

import numpy as np
from numpy import ndarray
from scipy import sparse

from rtlslib.compiled import compiled

_TILE = 256  # fingerprints that stay in the CPU's nearest cache while all the queries pass
_LANES = 32  # strided groups of a tile's keys; only those with a small minimum are looked into


class Tiles:
    """An `Index`'s values by AP and its terms, cut into tiles. NaN terms pad the last one."""

    def __init__(self, by_ap: sparse.csr_array, terms: ndarray, product: bool, ratio: bool) -> None:
        rows = np.concatenate(_leaves(by_ap.toarray(), np.arange(by_ap.shape[1])))
        places = np.argsort(rows)
        values, padded = _tiled(by_ap.tocoo(), places, 0), sparse.coo_array(terms)
        self.fixed = (values, _tiled(padded, places, np.nan), rows, product, ratio)
        low, high = (side(values, axis=2).T.astype(float, "C") for side in (np.min, np.max))
        self.boxes = (low, high, (low**2 if product else low).sum(axis=0) / 2, product)
        self.count, self.ratio = len(values), ratio

    def search(
        self, heard: tuple, terms: ndarray, resolution: ndarray, best: ndarray, rows: ndarray
    ) -> None:
        """Fill `best` (infinite at first) and `rows` with each query's smallest keys, in order."""
        bounds = np.full((len(best), self.count), -np.inf)
        if not self.ratio:
            _bound(*self.boxes, *heard, bounds)
        room = _aligned(_TILE, best.dtype), _aligned(_LANES, best.dtype), best.astype(float)
        _search(*self.fixed, *heard, terms, resolution, bounds, *room, best, rows)


def _leaves(by_ap: ndarray, rows: ndarray) -> list[ndarray]:
    """`rows`, halved by the AP that varies most among them until a tile holds each part."""
    if len(rows) <= _TILE:
        return [rows]
    ap = by_ap[:, rows[:: len(rows) // 64]].var(axis=1).argmax()
    half = math.ceil(len(rows) / _TILE) // 2 * _TILE
    rows = rows[np.argpartition(by_ap[ap, rows], half)]
    return _leaves(by_ap, rows[:half]) + _leaves(by_ap, rows[half:])


def _tiled(table: sparse.coo_array, places: ndarray, padding: float) -> ndarray:
    """A table with a column a fingerprint, as tiles by rows by _TILE columns."""
    shape = (-(-table.shape[1] // _TILE), table.shape[0], _TILE)
    tiles = _aligned(math.prod(shape), table.dtype).reshape(shape)
    tiles[:] = 0
    tiles[-1, :, table.shape[1] % _TILE or _TILE :] = padding
    tile, column = np.divmod(places[table.col], _TILE)
    tiles[tile, table.row, column] = table.data
    return tiles


def _aligned(size: int, dtype: np.dtype) -> ndarray:
    """An empty array that starts on a cache line: a vector that straddles two takes two loads."""
    room = np.empty(size + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size]


@compiled
def _bound(
    low: ndarray,
    high: ndarray,
    silent: ndarray,
    product: bool,
    aps: ndarray,
    values: ndarray,
    pointers: ndarray,
    bounds: ndarray,
) -> None:
    """The key of the nearest point in each tile's box; it is `silent` for a query with no AP."""
    for query in range(len(bounds)):
        for tile in range(len(silent)):
            bounds[query, tile] = silent[tile]
        for at in range(pointers[query], pointers[query + 1]):
            ap, value = aps[at], values[at]
            for tile in range(len(silent)):
                least = low[ap, tile]
                nearest = min(max(value, least), high[ap, tile])
                if product:
                    bounds[query, tile] += (nearest**2 - least**2) / 2 - nearest * value
                else:
                    bounds[query, tile] += (nearest - least) / 2 - min(nearest, value)


@compiled
def _search(
    by_ap: ndarray,
    theirs: ndarray,
    origins: ndarray,
    product: bool,
    ratio: bool,
    aps: ndarray,
    values: ndarray,
    pointers: ndarray,
    ours: ndarray,
    resolution: ndarray,
    bounds: ndarray,
    keys: ndarray,
    minima: ndarray,
    ranks: ndarray,
    best: ndarray,
    rows: ndarray,
) -> None:
    zero, k, lanes = keys.dtype.type(0), best.shape[1], len(minima)
    for turn in range(-1, len(by_ap)):
        for query in range(len(best)):
            # The most promising tile goes first, so that the k-th best soon rules out the others.
            tile = bounds[query].argmin() if turn < 0 else turn
            worst = keys.dtype.type(best[query, k - 1] + resolution[query])
            if not bounds[query, tile] <= worst + resolution[query]:
                continue
            bounds[query, tile] = np.nan

            # The overlap. Four APs a pass spare loads and stores, and keep the order of the sum.
            for j in range(_TILE):
                keys[j] = zero
            end = pointers[query + 1]
            for at in range(pointers[query], end, 4):
                a, p = aps[at], values[at]
                b, q = (aps[at + 1], values[at + 1]) if at + 1 < end else (a, zero)
                c, r = (aps[at + 2], values[at + 2]) if at + 2 < end else (a, zero)
                d, s = (aps[at + 3], values[at + 3]) if at + 3 < end else (a, zero)
                for j in range(_TILE):
                    w, x = by_ap[tile, a, j], by_ap[tile, b, j]
                    y, z = by_ap[tile, c, j], by_ap[tile, d, j]
                    if product:
                        keys[j] = keys[j] + w * p + x * q + y * r + z * s
                    else:
                        keys[j] = keys[j] + min(w, p) + min(x, q) + min(y, r) + min(z, s)

            # The keys, and whether any of them reaches the query's k-th best.
            p, q, r = ours[query, 0], ours[query, 1], ours[query, 2]
            hits = 0
            for j in range(_TILE):
                key = theirs[tile, 0, j] - keys[j]
                keys[j] = key = (key + p) / (q + r * theirs[tile, 1, j]) if ratio else key
                hits += key <= worst
            if not hits:
                continue

            # The k-th smallest of the lanes' minima bounds the k-th smallest key.
            for lane in range(lanes):
                minima[lane] = np.inf
            for start in range(0, _TILE, lanes):
                for lane in range(lanes):
                    minima[lane] = min(minima[lane], keys[np.uint64(start + lane)])
            for lane in range(lanes if hits > 2 * k else 0):
                if minima[lane] + resolution[query] < worst:
                    below = 0
                    for other in range(lanes):
                        below += minima[other] <= minima[lane]
                    if below >= k:
                        worst = minima[lane] + resolution[query]

            # What is within the bound goes into the query's best by insertion sort.
            for lane in range(lanes):
                for j in range(lane, _TILE if minima[lane] <= worst else 0, lanes):
                    if not keys[j] <= worst:
                        continue
                    rank, row = np.rint(keys[j] / resolution[query]), origins[tile * _TILE + j]
                    at = k
                    while at and (rank, row) < (ranks[query, at - 1], rows[query, at - 1]):
                        at -= 1
                        if at < k - 1:
                            ranks[query, at + 1] = ranks[query, at]
                            best[query, at + 1] = best[query, at]
                            rows[query, at + 1] = rows[query, at]
                    if at < k:
                        ranks[query, at], best[query, at], rows[query, at] = rank, keys[j], row
