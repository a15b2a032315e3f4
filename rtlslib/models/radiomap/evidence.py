"""Ways to score one scan against places. Scores are logarithms, and higher is better.

`chance` and `level` are what the map expects: a row for each AP of the scan, a column a place.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rtlslib.models.radiomap import constants
from rtlslib.models.radiomap.scans import strength

_MOST_REPEATS = 100  # an average of more scans says no more
_PATTERN_APS = 64  # the strongest; the cost grows with the cube of this


def absence(chance: np.ndarray) -> np.ndarray:
    """The score of not hearing an AP."""
    return np.log(1 - (1 - constants.SWITCHED_OFF) * chance)


def nearness(remoteness: np.ndarray) -> np.ndarray:
    """The prior of cells that are so many steps from a surveyed point."""
    return -constants.NEARNESS * np.log1p((remoteness / 2) ** 2)


def weights(aps: np.ndarray | float, count: np.ndarray | float) -> np.ndarray:
    """Of each kind of evidence, for averages of `count` scans with so many independent APs."""
    weight, *powers = np.array(list(constants.WEIGHTS.values())).T
    sizes = np.log(np.stack([np.add(aps, 2) / 12, np.minimum(count, _MOST_REPEATS)], axis=-1))
    return (weight * np.exp(sizes @ powers)).astype(np.float32)


@dataclass(frozen=True)
class Scan:
    """One scan's readings, strongest first, and what the survey says about their APs."""

    level: np.ndarray  # a column
    precision: np.ndarray  # a column, in 1 / dB
    share: np.ndarray
    vote: np.ndarray  # of each AP's presence
    correlation: np.ndarray
    say: np.ndarray  # of each AP's level: 1/n for each of n that rise and fall together

    @cached_property
    def aps(self) -> float:
        """How many independent APs the readings amount to."""
        return float(self.say.sum())

    def gain(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """How much stronger the scan is than each place, with wild readings reined in."""
        weight, above = self.say[:, None] * (chance + 0.05), self.level - level
        weight /= weight.sum(axis=0)
        mean = (weight * above).sum(axis=0)
        tamed = (above - mean).clip(-constants.OUTLIER, constants.OUTLIER)
        return mean + (weight * tamed).sum(axis=0)

    def usualness(self, gain: np.ndarray, variance: float) -> np.ndarray:
        """Gains of the survey's `variance` are likeliest, but another phone may have any."""
        noise = (self.say @ self.precision[:, 0] ** -2) / self.aps**2
        return -np.log1p(gain * gain / (constants.GAIN_SPREAD * (variance + 0.5) + noise))

    def heard(self, chance: np.ndarray) -> np.ndarray:
        return self._presence @ np.log(chance + constants.UNEXPECTED)

    def missed(self, chance: np.ndarray, silence: np.ndarray) -> np.ndarray:
        """On a logarithmic scale, as a phone that misses some APs tends to miss more.

        `silence` is the score of missing every AP, so only those heard need a look.
        """
        return -np.log1p(np.maximum(self._presence @ absence(chance) - silence, 0))

    def misfit(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """In standard deviations. The map is less sure where an AP is seldom heard."""
        doubt = 1 + constants.SELDOM * (1 - chance) / (chance + 0.1)
        return (self.level - level) * self.precision / np.sqrt(doubt)

    def levels(self, chance: np.ndarray, misfit: np.ndarray) -> np.ndarray:
        """A Gaussian for each reading, with a floor so that a moved AP cannot decide."""
        density = np.exp(-np.minimum(misfit * misfit / 2, 30))
        return self._importance @ np.log((chance + constants.STRAY) * density + constants.STRAY)

    def pattern(self, misfit: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance of all readings together, on a logarithmic scale."""
        top = slice(_PATTERN_APS)
        values, vectors = np.linalg.eigh(self.correlation[top, top])
        whiten = (vectors / np.sqrt(1 + (1 - constants.SHRINKAGE) * np.maximum(values, -1))).T
        apart = whiten @ (2 * np.arcsinh(misfit[top] / 2))  # linear up to 2 SD
        return -np.log(4 + (apart * apart).sum(axis=0))

    def power(self, chance: np.ndarray, level: np.ndarray) -> np.ndarray:
        """What this scan's APs add to the squared length of each place's mean scan."""
        return self.vote @ (chance * strength(level)) ** 2

    def cosine(
        self, chance: np.ndarray, level: np.ndarray, gain: np.ndarray, power: np.ndarray
    ) -> np.ndarray:
        """Between the scan and each place's mean scan, whose squared length is `power`."""
        own = self.share[:, None] * strength(self.level - gain)
        product = self.vote @ (own * chance * strength(level))
        return np.minimum(product / np.sqrt(self.vote @ own**2 * power + 1), 1)

    @cached_property
    def _presence(self) -> np.ndarray:
        return self.vote * self.share

    @cached_property
    def _importance(self) -> np.ndarray:
        """Strong readings come from nearby, where the level changes fastest."""
        loudness = 1 + (self.level[:, 0] - self.level.mean()) / constants.LOUDER
        return np.sqrt(self.vote * self.say * np.maximum(loudness, 0.01))
