"""The search for the cells and the surveyed scans that are most like a scan."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from rtlslib.models.radiomap.evidence import Scan, absence
from rtlslib.models.radiomap.maps import RadioMap
from rtlslib.models.radiomap.posterior import Matches, softmax
from rtlslib.models.radiomap.scans import AUDIBLE, Scans, noise_left, notable, refill
from rtlslib.search import Index

# The kinds of evidence overlap, so each counts for less than one.
WEIGHTS = {
    "heard": 0.15,
    "missed": 0.45,
    "level": 0.38,
    "pattern": 0.35,
    "shape": 0.5,
    "excess": 0.27,
}
_NEARNESS = 5  # how firmly cells close to a surveyed point are preferred
_PULL = 0.35  # the neighbours' share of the vote
_NEIGHBOURS = 20
_CANDIDATES = 320
_BATCH = 4096


@dataclass(frozen=True)
class Matcher:
    map: RadioMap
    without: tuple[str, ...]

    def match(self, scans: Scans) -> Matches:
        """A scan that hears nothing on the map gets an even spread of cells, all alike."""
        radio, total = self.map, len(scans)
        width = min(_CANDIDATES, len(radio.nearest))
        cells = np.tile(np.arange(width) * len(radio.nearest) // width, (total, 1))
        scores, (gain, likeness) = np.zeros(cells.shape, np.float32), np.zeros((2, total))
        mapped = np.diff(radio.chance.indptr) > 0
        for row in range(total):
            own = np.arange(*scans.level.indptr[row : row + 2])
            own = own[mapped[scans.level.indices[own]]]
            if len(own):
                own = own[np.argsort(-scans.level.data[own], kind="stable")]
                cells[row], scores[row], gain[row], likeness[row] = self._match(scans, row, own)

        k = min(_NEIGHBOURS, self._examples.count)
        distances, rows = self._examples.nearest(scans.fingerprints(radio.vote, gain), k)
        # A survey with too few scans is padded, so that every map gives arrays of one width.
        padding = ((0, 0), (0, _NEIGHBOURS - k))
        closeness = np.pad(softmax(-10 * np.log(distances + 1e-3)), padding)
        # Look-alikes share a scan's flukes, which an average of scans does not have.
        pull = _PULL * ("neighbours" not in self.without) / np.sqrt(scans.count)
        nearness = _NEARNESS * ("nearness" not in self.without)
        return Matches(
            cells=cells,
            scores=scores,
            prior=-nearness * np.log1p((radio.remoteness[cells] / 2) ** 2),
            neighbours=radio.example_cells[np.pad(rows, padding)],
            pull=pull[:, None] * closeness,
            likeness=likeness,
        )

    def _match(
        self, scans: Scans, row: int, own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float, float]:
        """One scan's candidates, their scores, its gain and its best cosine."""
        radio, aps = self.map, scans.level.indices[own]
        scan = self._scan(aps, scans.level.data[own], scans.share.data[own], scans.count[row])
        tables = self._tables[aps].toarray().reshape(len(aps), 2 + len(radio.turning), -1)
        chance, level = tables[:, 0], tables[:, 1]
        if radio.turning:
            turn = scans.heading[row].astype(np.float32) @ tables[:, 2:]
            level = level + turn
        cells, gain = self._shortlist(scan, chance, level)
        doubt = (gain / 10) ** 2  # a gain is known only roughly
        scan = replace(scan, level=scan.level - gain, gain_variance=scan.gain_variance + doubt)

        weights = radio.interpolation[cells]
        chance, level = (weights @ chance.T).T.clip(0, 1).copy(), (weights @ level.T).T.copy()
        silence, power = self._cell_totals[:, cells]
        if radio.turning:  # the totals know nothing of the heading
            unturned = level - (weights @ turn.T).T
            power = power + scan.power(chance, level) - scan.power(chance, unturned)
        cosine = scan.cosine(chance, level, power)
        repeats = np.cbrt(min(scans.count[row], 100))  # what is heard varies less in an average
        evidence = {
            "heard": repeats * scan.heard(chance),
            "missed": repeats * scan.missed(chance, silence),
            "level": scan.levels(chance, level + scan.likely_gain(chance, level)),
            "pattern": scan.pattern(chance, level),
            "shape": -5 * np.log(1.01 - cosine),
            "excess": scan.excess(level),
        }
        scores = self._weights @ np.array([evidence[name] for name in WEIGHTS])
        return cells, scores - scores.max(), gain, cosine.max()

    def _scan(self, aps: np.ndarray, level: np.ndarray, share: np.ndarray, count: float) -> Scan:
        correlation = self.map.correlation[aps].toarray()[:, aps]
        loudness = np.clip((level + 10) / 25, 0.3, 2) ** 0.6  # strong signals vary more
        variance = self.map.variance[aps] * noise_left(count * share) * loudness
        return Scan(
            level=level[:, None].astype(np.float32),
            precision=(variance[:, None] ** -0.5).astype(np.float32),
            share=share.astype(np.float32),
            vote=self.map.vote[aps],
            say=1 / (1 + (np.maximum(correlation, 0) ** 1.5).sum(axis=1)),
            correlation=correlation,
            gain_variance=1e-6 if "gain" in self.without else self.map.gain_variance,
        )

    def _shortlist(
        self, scan: Scan, chance: np.ndarray, level: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The cells around the surveyed points that fit best, and the device's gain there."""
        rough = np.full(chance.shape[1], -1e5, np.float32)
        overlap = scan.vote @ chance
        points = np.flatnonzero(overlap >= 0.3 * overlap.max())
        chance, level = chance[:, points], level[:, points]
        gains = scan.gain(chance, level) * ("gain" not in self.without)
        rough[points] = scan.levels(chance, level + gains)
        rough[points] += 0.6 * scan.missed(chance, self._point_silence[points])
        gain = float(notable(softmax(1.5 * rough[points]) @ gains))
        rank = self.map.remoteness / 4 - rough[self.map.nearest]
        return np.argpartition(rank, min(_CANDIDATES, len(rank)) - 1)[:_CANDIDATES], gain

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array([weight * (name not in self.without) for name, weight in WEIGHTS.items()])

    @cached_property
    def _tables(self) -> sparse.csr_array:
        return sparse.hstack([self.map.chance, self.map.level, *self.map.turning], format="csr")

    @cached_property
    def _examples(self) -> Index:
        return Index(self.map.examples, "sorensen")

    @cached_property
    def _point_silence(self) -> np.ndarray:
        return self.map.vote @ refill(self.map.chance, absence(self.map.chance.data))

    @cached_property
    def _cell_totals(self) -> np.ndarray:
        """Two sums over all APs for each cell: the score of silence, and the mean scan's power."""
        radio, totals = self.map, []
        chances, levels = radio.chance.T.tocsr(), radio.level.T.tocsr()
        for start in range(0, len(radio.nearest), _BATCH):
            weights = radio.interpolation[start : start + _BATCH]
            chance = weights @ chances
            chance.data = chance.data.clip(0, 1)
            power = chance * (weights @ levels) + AUDIBLE * chance
            power.data = np.maximum(power.data, 0) ** 2
            totals.append([refill(chance, absence(chance.data)) @ radio.vote, power @ radio.vote])
        return np.hstack(totals)
