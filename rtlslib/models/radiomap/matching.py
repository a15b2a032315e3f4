"""The search for the cells that are most like a scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from rtlslib.models.radiomap import constants
from rtlslib.models.radiomap.evidence import Scan, absence, nearness, weights
from rtlslib.models.radiomap.maps import RadioMap
from rtlslib.models.radiomap.posterior import Matches
from rtlslib.models.radiomap.scans import Scans, noise_left, refill

_CANDIDATES = 320
_BATCH = 4096


@dataclass(frozen=True)
class Findings:
    """A row for each scan: its candidate cells, and each kind of evidence for them."""

    cells: np.ndarray
    evidence: np.ndarray  # scans by kinds by candidates
    aps: np.ndarray  # the number of independent ones
    count: np.ndarray
    remoteness: np.ndarray  # of each candidate

    def weighed(self, without: tuple[str, ...] = ()) -> Matches:
        kinds = list(constants.WEIGHTS)
        weight = weights(self.aps, self.count) * np.isin(kinds, without, invert=True)
        scores = (weight[:, None] @ self.evidence)[:, 0]
        likeness = self.evidence[:, kinds.index("shape")].max(axis=1)
        prior = nearness(self.remoteness) * ("nearness" not in without)
        return Matches(self.cells, scores, prior, likeness)


@dataclass(frozen=True)
class Matcher:
    map: RadioMap
    without: tuple[str, ...]

    def match(self, scans: Scans) -> Matches:
        return self.examine(scans).weighed(self.without)

    def examine(self, scans: Scans) -> Findings:
        """A scan that hears nothing on the map gets an even spread of cells, all alike."""
        total, places = len(scans), len(self.map.nearest)
        width = min(_CANDIDATES, places)
        cells = np.tile(np.arange(width) * places // width, (total, 1))
        evidence = np.zeros((total, len(constants.WEIGHTS), width), np.float32)
        independent = np.zeros(total)
        mapped = np.diff(self.map.chance.indptr) > 0
        for row in range(total):
            own = np.arange(*scans.level.indptr[row : row + 2])
            own = own[mapped[scans.level.indices[own]]]
            if len(own):
                own = own[np.argsort(-scans.level.data[own], kind="stable")]
                cells[row], evidence[row], independent[row] = self._examine(scans, row, own)
        return Findings(cells, evidence, independent, scans.count, self.map.remoteness[cells])

    def _examine(
        self, scans: Scans, row: int, own: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray], float]:
        radio, aps = self.map, scans.level.indices[own]
        scan = self._scan(aps, scans.level.data[own], scans.share.data[own], scans.count[row])
        tables = self._tables[aps].toarray().reshape(len(aps), 2 + len(radio.turning), -1)
        chance, level = tables[:, 0], tables[:, 1]
        if radio.turning:
            turn = scans.heading[row].astype(np.float32) @ tables[:, 2:]
            level = level + turn
        cells = self._shortlist(scan, chance, level, weights(scan.aps, scans.count[row]))

        carry = radio.interpolation[cells]
        chance, level = (carry @ chance.T).T.clip(0, 1).copy(), (carry @ level.T).T.copy()
        silence, power = self._cell_totals[:, cells]
        if radio.turning:  # the totals know nothing of the heading
            unturned = level - (carry @ turn.T).T
            power = power + scan.power(chance, level) - scan.power(chance, unturned)
        gain = self._gain(scan, chance, level)
        misfit = scan.misfit(chance, level + gain)
        evidence = {
            "heard": scan.heard(chance),
            "missed": scan.missed(chance, silence),
            "level": scan.levels(chance, misfit),
            "pattern": scan.pattern(misfit),
            "shape": scan.cosine(chance, level, gain, power),
            "gain": scan.usualness(gain, radio.gain_variance),
        }
        return cells, [evidence[kind] for kind in constants.WEIGHTS], scan.aps

    def _scan(self, aps: np.ndarray, level: np.ndarray, share: np.ndarray, count: float) -> Scan:
        variance = self.map.variance[aps] * noise_left(count * share)
        correlation = self.map.correlation[aps].toarray()[:, aps]
        return Scan(
            level=level[:, None].astype(np.float32),
            precision=(variance[:, None] ** -0.5 / constants.TOLERANCE).astype(np.float32),
            share=share.astype(np.float32),
            vote=self.map.vote[aps],
            correlation=correlation,
            say=1 / (1 + (np.maximum(correlation, 0) ** constants.TWINNING).sum(axis=1)),
        )

    def _gain(self, scan: Scan, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        return scan.gain(chance, level) * ("gain" not in self.without)

    def _shortlist(
        self, scan: Scan, chance: np.ndarray, level: np.ndarray, weighting: np.ndarray
    ) -> np.ndarray:
        """The cells around the surveyed points that fit best."""
        weight = dict(zip(constants.WEIGHTS, weighting, strict=True))
        rough = np.full(chance.shape[1], -1e5, np.float32)
        overlap = scan.vote @ chance
        points = np.flatnonzero(overlap >= 0.3 * overlap.max())
        chance, level = chance[:, points], level[:, points]
        gains = self._gain(scan, chance, level)
        misfit = scan.misfit(chance, level + gains * (scan.aps / (scan.aps + 1)))
        rough[points] = weight["level"] * scan.levels(chance, misfit)
        rough[points] += weight["missed"] * scan.missed(chance, self._point_silence[points])
        rank = self.map.remoteness / 8 - rough[self.map.nearest]
        return np.argpartition(rank, min(_CANDIDATES, len(rank)) - 1)[:_CANDIDATES]

    @cached_property
    def _tables(self) -> sparse.csr_array:
        return sparse.hstack([self.map.chance, self.map.level, *self.map.turning], format="csr")

    @cached_property
    def _point_silence(self) -> np.ndarray:
        return self.map.vote @ refill(self.map.chance, absence(self.map.chance.data))

    @cached_property
    def _cell_totals(self) -> np.ndarray:
        """Two sums over all APs for each cell: the score of silence, and the mean scan's power."""
        radio, totals = self.map, []
        chances, levels = radio.chance.T.tocsr(), radio.level.T.tocsr()
        for start in range(0, len(radio.nearest), _BATCH):
            carry = radio.interpolation[start : start + _BATCH]
            chance = carry @ chances
            chance.data = chance.data.clip(0, 1)
            power = chance * (carry @ levels) + constants.AUDIBLE * chance
            power.data = np.maximum(power.data, 0) ** 2
            totals.append([refill(chance, absence(chance.data)) @ radio.vote, power @ radio.vote])
        return np.hstack(totals)
