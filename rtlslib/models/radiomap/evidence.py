"""How well a scan fits each place on the map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from rtlslib.models.radiomap.maps import RadioMap, Scans

_CANDIDATES = 500
_STILL_THERE = 0.9
A = 0.6
EPS = 0.01
NU = 4
GV = 9
GE = 0.1
WEIGHTS = {"level": 0.6, "gain": 0.8, "heard": 0.8, "missed": 0.55}
W = np.array(list(WEIGHTS.values()), "f")


@dataclass(frozen=True)
class Matcher:
    map: RadioMap
    scatter: float
    without: tuple[str, ...] = ()

    def match(self, scans: Scans) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each scan's likeliest cells, their log-likelihoods, and the power it leaves explained."""
        width = min(_CANDIDATES, len(self.map.nearest))
        cells = np.tile(np.arange(width), (len(scans), 1))
        scores, explained = np.zeros((len(scans), len(W), width), np.float32), np.zeros(len(scans))
        for row in np.flatnonzero(np.diff(scans.level.indptr)):
            own = slice(*scans.level.indptr[row : row + 2])
            cells[row], scores[row], explained[row] = self._match_one(
                scans.level.indices[own],
                scans.level.data[own].astype(np.float32),
                scans.share.data[own].astype(np.float32),
                scans.count[row],
                scans.heading[row],
            )
        return cells, scores, explained

    def _match_one(self, aps, heard, share, count, heading):
        radio = self.map
        chance, level = _rows(radio.chance, aps), _rows(radio.level, aps)
        for table, harmonic in zip(radio.turning, heading, strict=False):
            level += harmonic * _rows(table, aps)
        vote = radio.vote[aps].astype(np.float32)
        variance = radio.variance[aps]
        noise = variance + self.scatter / (count * share)
        correlation = A * _rows(radio.correlation, aps)[:, aps]
        values, vectors = np.linalg.eigh(correlation)
        whiten = (vectors / np.sqrt(np.maximum(1 + values, 1 - A))) @ vectors.T
        whiten = whiten.astype(np.float32)
        precision = (noise**-0.5).astype(np.float32)[:, None]

        def score(chance, level, silence):
            scale = precision * np.sqrt((chance + 0.1) / (chance + 0.4) * 1.3)
            unit, misfit = whiten @ scale, whiten @ ((heard[:, None] - level) * scale)
            certainty = (unit * unit).sum(axis=0)
            gain = (unit * misfit).sum(axis=0) / certainty
            misfit -= unit * gain
            return np.array(
                [
                    -(NU + 1) / 2 * np.log(1 + misfit * misfit / NU).sum(axis=0),
                    np.log(np.exp(-0.5 * gain**2 / (GV + 1 / certainty)) + GE),
                    (vote * share) @ np.log(chance + EPS),
                    silence - (vote * share) @ np.log(1 - _STILL_THERE * chance),
                ]
            )

        cells = np.arange(len(radio.nearest))
        if len(cells) > _CANDIDATES:
            audible = np.flatnonzero(vote @ chance >= 0.3 * (vote @ chance).max())
            rough = np.full(chance.shape[1], -1e6, np.float32)
            rough[audible] = W @ score(
                chance[:, audible], level[:, audible], self._silence[0][audible]
            )
            cells = np.argpartition(-rough[radio.nearest], _CANDIDATES)[:_CANDIDATES]
        chance, level = np.split((radio.spread[cells] @ np.vstack([chance, level]).T).T.copy(), 2)
        chance = chance.clip(0, 1)
        scores = score(chance, level, self._silence[1][cells])
        best = (W @ scores).argmax()
        expected = (level[:, best] + 10) * np.minimum(chance[:, best] * 10, 1)
        return cells, scores, share @ np.minimum(heard, expected).clip(0) ** 2

    @cached_property
    def _silence(self) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood of hearing nothing, at each point and at each cell."""
        radio = self.map
        points = radio.vote @ (-_STILL_THERE * radio.chance).log1p()
        cells = np.concatenate(
            [
                (
                    -_STILL_THERE
                    * (radio.spread[s : s + 4096] @ radio.chance.T).maximum(0).minimum(1)
                ).log1p()
                @ radio.vote
                for s in range(0, len(radio.nearest), 4096)
            ]
        )
        return points.astype(np.float32), cells.astype(np.float32)


def _rows(table: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    return table[rows].toarray()
