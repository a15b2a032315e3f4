"""The search for the cells that are most like a scan, from coarse to fine.

Neighbouring cells form tiles. A cosine picks the tiles worth a look, the evidence for their means
picks the best few, and only those tiles' cells are examined. Both times only the APs that the scan
heard are looked up, so the cost follows the number of readings.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rtlslib.models.radiomap import evidence
from rtlslib.models.radiomap.evidence import AUDIBLE, Cells, Readings, strength
from rtlslib.models.radiomap.grid import patches
from rtlslib.models.radiomap.maps import RadioMap
from rtlslib.models.radiomap.posterior import Matches
from rtlslib.models.radiomap.scans import Scans, noise_left
from rtlslib.signals import averaging, entry_rows, refill

_TILE = 16  # cells
_LONGLIST = 96  # tiles
_SHORTLIST = 16  # tiles
_READINGS = 192  # examined at once, so that the arrays stay in the CPU's cache
_DRIFT = 16.0  # dB²; a later day doubles a reading's variance about the map, but adds no more
_NEARNESS = 1.0  # how firmly cells close to a surveyed point are preferred


class _Layer(NamedTuple):
    """The map at one resolution. The last axis has a tile's cells, or its mean alone."""

    tables: np.ndarray  # chance, level and harmonics, by the rows in `Matcher.rows`
    totals: np.ndarray  # total and power, by tile
    prior: np.ndarray  # by tile


class Matcher:
    """A map, laid out for matching. `cells` are its rows of `geometry.stacked`."""

    def __init__(self, radio: RadioMap, cells: np.ndarray, without: tuple[str, ...]) -> None:
        self.map, self.twins = radio, radio.correlation.power(2)
        self.kinds = np.array([kind not in without for kind in evidence.WEIGHTS])
        self.gain_variance = None if "gain" in without else radio.gain_variance
        self.mapped = np.bincount(radio.chance.indices, minlength=len(radio.vote)) > 0

        # A floor's last tile is filled up with repeats, which the prior rules out.
        groups = list(patches(cells, _TILE))
        self.tiles = np.array([np.resize(tile, _TILE) for tile in groups])
        real = np.arange(_TILE) < np.array([len(tile) for tile in groups])[:, None]
        prior = -_NEARNESS * np.log1p((radio.gap / 2) ** 2) * ("nearness" not in without)
        prior = np.where(real, prior[self.tiles], np.float32(-np.inf))

        mean = radio.chance * radio.level + radio.chance * AUDIBLE
        totals = np.array([mean @ radio.vote, mean.power(2) @ radio.vote], np.float32)[
            :, self.tiles
        ]
        mean = averaging(np.arange(self.tiles.size) // _TILE) @ mean[self.tiles.ravel()]
        power = mean.power(2) @ radio.vote
        self.fingerprints = (mean / np.sqrt(power + 1)[:, None] * radio.vote).T.tocsr()

        self.rows, tables = _tiled([radio.chance, radio.level, *radio.harmonics], self.tiles)
        self.fine = _Layer(tables, totals, prior)
        self.coarse = _Layer(
            tables.mean(axis=2, keepdims=True),
            np.array([totals[0].mean(axis=1), power], np.float32)[..., None],
            prior.max(axis=1, keepdims=True),
        )

    def match(self, scans: Scans) -> Matches:
        """Each scan's candidate cells. For one that hears nothing on the map, all are alike."""
        known = self.mapped[scans.level.indices]
        scan, ap = entry_rows(scans.level)[known], scans.level.indices[known]
        readings = self._readings(scans, known, scan, ap)
        heard, ap = np.unique(ap, return_inverse=True)
        rows, tiles = self.rows[heard].toarray(), self._longlist(scans)

        chosen = tiles[:, :_SHORTLIST].copy()
        found = np.zeros((len(scans), len(self.kinds), chosen.shape[1] * _TILE), np.float32)
        weights = evidence.weights(np.bincount(scan, readings[-1], len(scans))) * self.kinds
        for batch, own in _batches(np.bincount(scan, minlength=len(scans))):
            these = Readings(*readings.take(own[:, None], axis=1))
            examine = partial(self._examine, these, scans.heading[batch], rows[ap[own]])
            if tiles.shape[1] > _SHORTLIST:
                listed = tiles[batch]
                scores = weights[batch, None] @ examine(self.coarse, listed)
                best = _best(scores[:, 0] + self.coarse.prior[listed, 0], _SHORTLIST)
                chosen[batch] = np.take_along_axis(listed, best, axis=1)
            found[batch] = examine(self.fine, chosen[batch])
        shape = len(scans), found.shape[2]
        cells, prior = (each[chosen].reshape(shape) for each in (self.tiles, self.fine.prior))
        return Matches(cells, found, weights, prior)

    def _readings(
        self, scans: Scans, known: np.ndarray, scan: np.ndarray, ap: np.ndarray
    ) -> np.ndarray:
        """The fields of `Readings`, for each reading of an AP that is on the map."""
        level, share = scans.level.data[known], scans.share.data[known]
        variance = self.map.variance[ap] * noise_left(scans.count[scan] * share)
        variance += np.minimum(variance, _DRIFT)
        twins = (scans.share.sign() @ self.twins)[scan, ap] if len(ap) else share
        return np.array([level, variance, share, self.map.vote[ap], 1 / (1 + twins)], np.float32)

    def _longlist(self, scans: Scans) -> np.ndarray:
        if len(self.tiles) <= _LONGLIST:
            return np.tile(np.arange(len(self.tiles)), (len(scans), 1))
        # Above the scan's own weakest reading, so that a device's gain makes no difference.
        level = scans.level
        weakest = np.full(len(scans), np.inf)
        np.minimum.at(weakest, scan := entry_rows(level), level.data)
        own = refill(level, scans.share.data * strength(level.data - weakest[scan]))
        return _best((own @ self.fingerprints).toarray(), _LONGLIST)

    def _examine(
        self,
        readings: Readings,
        heading: np.ndarray,
        rows: np.ndarray,
        layer: _Layer,
        tiles: np.ndarray,
    ) -> np.ndarray:
        """The evidence in each scan's `tiles`. `rows` is scans by their APs by all tiles."""
        rows = np.array([own.take(these, axis=1) for own, these in zip(rows, tiles, strict=True)])
        tables = layer.tables.take(rows, axis=1).reshape(len(layer.tables), *rows.shape[:2], -1)
        turn = np.einsum("sh,hsac->sac", heading, tables[2:]) if self.map.harmonics else None
        total, power = layer.totals.take(tiles, axis=1).reshape(2, len(tiles), 1, -1)
        cells = Cells(tables[0], tables[1], turn, total, power)
        return evidence.examine(readings, cells, self.gain_variance)


def _tiled(
    tables: list[sparse.csr_array], tiles: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """A row number for each AP and tile, and each table's values there. Row 0 is all zeros."""
    count, aps = len(tables), tables[0].shape[1]
    interleaved = np.arange(count * aps).reshape(count, aps).T.ravel()
    by_ap = sparse.hstack(tables, format="csr")[tiles.ravel()].T.tocsr()[interleaved]
    blocks = by_ap.tobsr((count, _TILE))
    numbers = np.arange(1, len(blocks.data) + 1, dtype=np.int32)
    rows = sparse.csr_array((numbers, blocks.indices, blocks.indptr), (aps, len(tiles)))
    return rows, np.pad(blocks.data.swapaxes(0, 1), [(0, 0), (1, 0), (0, 0)]).astype("f", order="C")


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argpartition(-scores, count - 1, axis=1)[:, :count], axis=1)


def _batches(heard: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some scans that have equally many readings, and a row of those readings' numbers for each."""
    starts = heard.cumsum() - heard
    for count in np.unique(heard[heard > 0]):
        scans, size = np.flatnonzero(heard == count), max(_READINGS // count, 1)
        for start in range(0, len(scans), size):
            batch = scans[start : start + size]
            yield batch, starts[batch, None] + np.arange(count)
