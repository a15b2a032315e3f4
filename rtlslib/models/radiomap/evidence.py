"""Ways to score one scan against places. Scores are logarithms, and higher is better.

`chance` and `level` are what the map expects: a row for each AP of the scan, a column a place.
"""

from dataclasses import dataclass

import numpy as np

from rtlslib.models.radiomap.scans import strength

_STILL_THERE = 0.85  # the chance that an AP has not been switched off since the survey
_STRAY = 0.002  # the chance of a reading that has nothing to do with the place
_TAIL = 4  # degrees of freedom of Student's t
_SHRINK = 0.6  # of the correlations, which rest on few scans
_PATTERN_APS = 64  # the strongest; the cost grows with the cube of this


def absence(chance: np.ndarray) -> np.ndarray:
    """The score of not hearing an AP."""
    return np.log(1 - _STILL_THERE * chance)


@dataclass(frozen=True)
class Scan:
    """One scan's readings, strongest first, and what the survey says about their APs."""

    level: np.ndarray  # a column
    precision: np.ndarray  # a column, in 1 / dB
    share: np.ndarray
    vote: np.ndarray  # of each AP's presence
    say: np.ndarray  # of each AP's level: 1/n for each of n that rise and fall together
    correlation: np.ndarray
    gain_variance: float

    def gain(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """How much stronger the scan is than each place, with wild readings reined in."""
        weight, above = self.say[:, None] * (chance + 0.05), self.level - level
        weight /= weight.sum(axis=0)
        mean = (weight * above).sum(axis=0)
        return mean + (weight * (above - mean).clip(-6, 6)).sum(axis=0)

    def likely_gain(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """The gain, shrunk towards zero as far as the surveyed scans agreed on theirs."""
        odds = self.gain_variance * (self.say @ self.precision**2)
        return odds / (1 + odds) * self.gain(chance, level)

    def heard(self, chance: np.ndarray) -> np.ndarray:
        return self._presence @ np.log(chance + 0.01)

    def missed(self, chance: np.ndarray, silence: np.ndarray) -> np.ndarray:
        """`silence` is the score of missing every AP, so only those heard need a look."""
        return silence - self._presence @ absence(chance)

    def levels(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Student's t for each reading, with a floor so that a moved AP cannot decide."""
        misfit = (self.level - level) * self._precision(chance)
        density = np.exp(-(_TAIL + 1) / 2 * np.log(1 + misfit * misfit / _TAIL))
        return self.say @ np.log((chance + _STRAY) * density + _STRAY)

    def pattern(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """A multivariate t for all levels together, with the gain integrated out."""
        top = slice(_PATTERN_APS)
        values, vectors = np.linalg.eigh(self.correlation[top, top])
        whiten = (vectors / np.sqrt(1 + _SHRINK * np.maximum(values, -1))).T
        precision = self._precision(chance)[top]
        tamed = 2 * np.arcsinh((self.level - level)[top] * precision / 2)  # linear up to 2 SD
        unit, misfit = whiten @ precision, whiten @ tamed
        certainty = (unit * unit).sum(axis=0) + 1 / self.gain_variance
        squares = (misfit * misfit).sum(axis=0) - (unit * misfit).sum(axis=0) ** 2 / certainty
        return -(len(values) + _TAIL) / 2 * np.log(_TAIL + np.maximum(squares, 0))

    def power(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """What this scan's APs add to the squared length of each place's mean scan."""
        return self.vote @ (chance * strength(level)) ** 2

    def cosine(self, chance: np.ndarray, level: np.ndarray, power: np.ndarray) -> np.ndarray:
        """Between the scan and each place's mean scan, whose squared length is `power`."""
        own = self.share * strength(self.level[:, 0])
        product = (self.vote * own) @ (chance * strength(level))
        return np.minimum(product / np.sqrt(self.vote @ own**2 * power + 1), 1)

    def excess(self, level: np.ndarray) -> np.ndarray:
        """Much can weaken a signal, but little can make it stronger than the place allows."""
        weight = self.vote * self.share * strength(self.level[:, 0]) / 23  # 1 for a usual reading
        return -weight @ np.sqrt(1 + np.maximum((self.level - level) / 6, 0) ** 2)

    @property
    def _presence(self) -> np.ndarray:
        """In an average of scans, being heard at all says more than how often."""
        return self.vote * self.share**0.3

    def _precision(self, chance: np.ndarray) -> np.ndarray:
        """The map is less sure of the level where the AP is seldom heard."""
        return self.precision * np.sqrt(1.3 * (chance + 0.1) / (chance + 0.4))
