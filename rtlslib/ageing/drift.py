"""Comparing scans that have no labels with what a model expects.

Each scan is placed once for each AP, by all the other APs. So an AP that has died or moved cannot
pull the scan to where that would look normal.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib.prepare import changes
from rtlslib.search import Index
from rtlslib.signals import above, averaging, entry_rows
from rtlslib.survey import Survey

_WORK = 1_500_000  # pairs of a reading and a place that are weighed
_NOISE = 6.0  # dB between a reading and the map, typically
_ROUNDS = 6
_FEW = 30  # APs; among so few, two that are swapped can hide each other


class Comparison:
    """Scans that each hear an AP of the reference, beside the places that they may come from.

    `verdicts` has a row an AP, as `changes.verdicts` gives, and `place` is each scan's likeliest
    row in the reference.
    """

    def __init__(self, reference: Survey, scans: Survey) -> None:
        aps, floor = reference.aps, changes.noise_floor(reference)
        level = above(reference.matrix(aps), floor)
        share = reference.matrix(aps, reference.readings["share"].to_numpy(float))
        heard = scans.matrix(aps)
        heard.data = np.maximum(heard.data - floor, 0.1)
        self._deafness = np.clip(changes.noise_floor(scans) - floor, 0, changes.MARGIN)

        # APs found at fault take no part in placing the scans, which may reveal or clear others.
        self._trusted = np.ones(len(aps), bool)
        for turn in range(_ROUNDS):
            if turn < 2:
                self._choose_places(level, share, heard)
                self._offset = self._first_offset()
            self._compare()
            sound = (self.verdicts["status"] == "ok").to_numpy()
            if np.array_equal(sound, self._trusted) or not sound.any():
                break
            self._trusted = sound
        if 3 < len(sound := np.flatnonzero(self._trusted)) <= _FEW:
            pair = sound[_swapped((level * share)[:, sound], heard[:, sound])]
            self.verdicts.loc[pair, ["status", "checked"]] = "changed", True
        self.verdicts.index = pd.Index(aps, name="ap")

    def _choose_places(
        self, level: sparse.csr_array, share: sparse.csr_array, heard: sparse.csr_array
    ) -> None:
        """Each scan's candidate places, and a pair for each AP that it heard or might have."""
        k = min(level.shape[0], int(np.clip(_WORK / heard.nnz, 16, 200)))
        means, scans = (table[:, self._trusted] for table in (level * share, heard))
        self._places = Index(means, "cosine").nearest(scans, k)[1]
        best = self._places[:, :5]
        usual = averaging(np.arange(best.size) // best.shape[1]) @ share[best.ravel()] > 0.08
        pairs = usual + (heard > 0)
        self._scan, self._ap, self._starts = entry_rows(pairs), pairs.indices, pairs.indptr[:-1]
        self._read = heard[self._scan, self._ap].astype(np.float32)[:, None]
        self._level, self._share = (self._at_places(table) for table in (level, share))

    def _at_places(self, table: sparse.csr_array) -> np.ndarray:
        """A row a pair: the table's values for its AP at its scan's candidate places."""
        places = self._places[self._scan]
        values = table[places.ravel(), np.repeat(self._ap, places.shape[1])]
        return values.reshape(places.shape).astype(np.float32)

    def _by_scan(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts)

    def _first_offset(self) -> float:
        """How much higher the device reads, from a placing that allows each scan any offset."""
        both = self._share * (self._read > 0)
        offsets = self._by_scan(both * (self._read - self._level)) / (self._by_scan(both) + 0.1)
        cost = self._by_scan(self._costs(offsets[self._scan], 0.0))
        return self._offset_at(_posterior(cost)[self._scan])

    def _offset_at(self, posterior: np.ndarray) -> float:
        """The median over APs, so that no single one can pass for the device."""
        chance, expected = self._expected(posterior)
        read = self._read[:, 0]
        weight = chance * (read > 0) * self._trusted[self._ap]
        aps = len(self._trusted)
        each = changes.medians(read - expected, weight, self._ap, aps)
        offset = changes.medians(each, np.bincount(self._ap, weight, aps), np.zeros(aps, int), 1)
        return float(np.nan_to_num(offset[0]))

    def _costs(self, offset: float | np.ndarray, floor: float) -> np.ndarray:
        """How badly each pair's reading or silence fits each candidate place."""
        level = np.maximum(self._level - floor, 0)
        residual = np.maximum(self._read - offset - floor, 0) - level * np.sqrt(self._share)
        misread = 2 * np.log1p((residual / _NOISE) ** 2)
        missed = changes.surprise(0.85 * self._share, level)
        return np.where(self._read > 0, misread, missed) * self._trusted[self._ap, None]

    def _expected(self, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heard = posterior * self._share
        chance = heard.sum(axis=1)
        return chance, (heard * self._level).sum(axis=1) / (chance + 0.02)

    def _compare(self) -> None:
        floor = float(max(self._deafness - self._offset, 0))  # this device hears nothing fainter
        cost = self._costs(self._offset, floor)
        total = self._by_scan(cost)
        self.place = self._places[np.arange(len(total)), total.argmin(axis=1)]
        self._offset = self._offset_at(_posterior(total)[self._scan])
        chance, expected = self._expected(_posterior(total[self._scan] - cost))
        pairs = pd.DataFrame(
            {
                "ap": self._ap,
                "weight": changes.independence(self.place)[self._scan],
                "chance": chance,
                "expected": np.maximum(expected - floor, 0),
                "share": (self._read[:, 0] > 0) * 1.0,
                "level": np.maximum(self._read[:, 0] - self._offset - floor, 0),
            }
        )
        self.verdicts = changes.verdicts(pairs, len(self._trusted))


def _swapped(places: sparse.csr_array, scans: sparse.csr_array) -> list[int]:
    """Two APs that make the scans fit the places far better when they trade names, or none."""
    places, scans = (
        table[:: 1 + table.shape[0] // most].toarray().astype(np.float32)
        for table, most in ((places, 600), (scans, 150))
    )
    places, scans = (table - table.mean(axis=1, keepdims=True) for table in (places, scans))
    squares = ((scans[:, None] - places) ** 2).sum(axis=2)
    pairs = list(combinations(range(scans.shape[1]), 2))
    traded = (
        2 * np.outer(scans[:, a] - scans[:, b], places[:, a] - places[:, b]) for a, b in pairs
    )
    after = np.array([(squares + change).min(axis=1) for change in traded])
    gains = np.log((squares.min(axis=1) + _NOISE**2) / (after + _NOISE**2))
    a, b = pairs[best := gains.mean(axis=1).argmax()]
    gain, error = gains[best].mean(), gains[best].std() / np.sqrt(len(scans))
    # Near one spot some trade always helps by chance. A real one helps at both ends.
    lead = scans[:, a] - scans[:, b]
    ends = [gains[best][side * lead > _NOISE] for side in (1, -1)]
    both = all(len(end) >= 15 and end.mean() > 0.05 for end in ends)
    return [a, b] if both and gain > 0.03 + 3 * error else []


def _posterior(cost: np.ndarray) -> np.ndarray:
    """Over each row's places; broader where even the best of them fits badly."""
    best = cost.min(axis=1, keepdims=True)
    weights = np.exp((best - cost) / (1 + 0.1 * best))
    return weights / weights.sum(axis=1, keepdims=True)
