"""A survey made ready for mapping, and what scans held out of it say about the map."""

from dataclasses import dataclass, replace

import numpy as np

from rtlslib.models.radiomap import maps
from rtlslib.models.radiomap.grid import Grid
from rtlslib.models.radiomap.matching import Matcher
from rtlslib.models.radiomap.scans import Scans
from rtlslib.prepare.splitting import each_fold
from rtlslib.signals import entry_rows, refill

_COVERAGE = 0.9
_FOLDS = 6
_HELD_OUT = 400  # scans in all
_HELD_OUT_POSITIONS = 120  # no more folds are tried once they have held out this many
_LEAST_RADIUS = 1.22  # the factor on the spread that a typical later visit needs
_FULLER = 0.92  # the whole survey has smaller gaps than a fold's part of it
_DOUBTFUL = 0.7  # of the similarity that all but one in twenty held-out scans reach


@dataclass(frozen=True)
class Training:
    """Surveyed scans, with where each was taken and how far to heed it."""

    scans: Scans
    sites: np.ndarray  # rows of `geometry.stacked`
    position: np.ndarray
    offset: np.ndarray  # of each scan's device, dB
    weight: np.ndarray  # of each scan, beside the others at its point
    without: tuple[str, ...]

    def draw(
        self, nugget: float | None, rows: np.ndarray | slice = slice(None)
    ) -> tuple[maps.RadioMap, Grid, float]:
        """The map of these scans, its grid, and its nugget, which is chosen unless given."""
        scans = self.scans[rows]
        level = refill(scans.level, scans.level.data - self.offset[rows][entry_rows(scans.level)])
        position = np.unique(self.position[rows], return_inverse=True)[1]
        grid = Grid.around(self.sites[rows], position, level)
        scans = replace(scans, level=level)
        radio, nugget = maps.draw(scans, self.weight[rows], grid, self.without, nugget)
        return radio, grid, nugget

    def calibrate(self, nugget: float, group: np.ndarray) -> dict[str, float]:
        """The settings `radius` and `similarity`, from holding out some of the scans' groups.

        Held-out scans share their day and their phone with the map. So they may show that later
        scans will need a wider radius than usual, but never a narrower one.
        """
        # Lots are drawn by scan, so that one group more or less leaves the folds as they were.
        lot, turn = np.random.default_rng(0).random((2, len(group)))
        group = group if group.any() else self.position
        rank = lot[np.unique(group, return_index=True)[1]].argsort().argsort()
        folds = list(each_fold(rank[group] * _FOLDS // len(rank)))
        folds = folds[: 1 + _HELD_OUT_POSITIONS * _FOLDS // (self.position.max() + 1)]
        needed, similarity = [], []
        for train, held in folds:
            asked = held[turn[held].argsort()[: _HELD_OUT // len(folds)]]
            radio, grid, _ = self.draw(nugget, train)
            matches = Matcher(radio, grid.cells, self.without).match(self.scans[asked])
            centre, spread = matches.locate(grid.cells[:, :2] @ [1, 1j], grid.step, grid.reach)
            needed.append(np.abs(centre - self.sites[asked, :2] @ [1, 1j]) / spread)
            similarity.append(matches.similarity)
        return {
            "radius": max(
                _FULLER * float(np.quantile(np.hstack(needed), _COVERAGE)), _LEAST_RADIUS
            ),
            "similarity": _DOUBTFUL * float(np.quantile(np.hstack(similarity), 0.05)),
        }
