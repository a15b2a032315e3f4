"""What one scan's Wi-Fi says about where it was taken, whichever locator reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from rtlslib.models.base import Locator
from rtlslib.models.radiomap import RadioMapLocator
from rtlslib.models.walks.plane import LEVEL, Box, Grid, Level, bell, labels_of, points_of
from rtlslib.models.walks.signal_field import Match, SignalField
from rtlslib.survey import LABELS, Survey

AREA = 5000.0  # square metres that "anywhere" stands for
_TAILS = ((0.8, 1.0), (0.2, 2.5))  # shares of an error, and their widths
_WRONG_FLOOR = 0.02  # the chance of the right spot on another floor
_ANYWHERE = 0.005  # the chance that a guess is nowhere near
_FAMILIAR = 14  # the power of a scan's familiarity that gives the locator's say beside the field
_CELL_BLUR = 1.1  # metres by which a radio map's cells are widened
_FIRST_SCAN = 2.5  # the power of the field's likelihood when a track starts
_MOST_CELLS = 200


class Guess(NamedTuple):
    """A locator's candidates for one scan, the likeliest first."""

    labels: list[Level]  # building, floor and room
    points: np.ndarray
    weights: np.ndarray
    radius: float  # that holds the truth nine times in ten; NaN if the locator cannot say
    status: str
    match: Match | None  # with the Wi-Fi map of a walked survey


def guesses(model: Locator, survey: Survey, signals: SignalField | None) -> Iterator[Guess | None]:
    """A guess for each scan; None for one that the locator cannot place."""
    survey, count = model.prepare(survey), len(survey)
    found, odds = (
        model.evidence(survey)
        if isinstance(model, RadioMapLocator)
        else (model._locate(survey), None)
    )
    radius = np.asarray(found.get("radius", np.full(count, np.nan)), float)
    status = np.broadcast_to(found.get("status", "ok"), count)
    matches = signals.matches(survey) if signals else repeat(None, count)
    places, total = getattr(model, "cells_", found), count if odds is None else odds.shape[1]
    points = points_of(places) if "x" in places else np.full(total, np.nan, complex)
    for scan, (known, match) in enumerate(zip(model.hears_known(survey), matches, strict=True)):
        rows, weights = np.array([scan]), np.ones(1)
        if odds is not None:
            entries = slice(*odds.indptr[scan : scan + 2])
            best = np.lexsort((odds.indices[entries], -odds.data[entries]))[:_MOST_CELLS]
            rows, weights = odds.indices[entries][best], odds.data[entries][best].astype(float)
        if not known or not weights.sum() > 0 or ("x" in places and np.isnan(points[rows[0]])):
            yield None
            continue
        yield Guess(
            labels_of(places, rows, LABELS),
            points[rows],
            weights / weights.sum(),
            radius[scan],
            str(status[scan]),
            match,
        )


@dataclass
class Sighting:
    """A guess as a likelihood over the plane, ready for the filter."""

    guess: Guess
    scatter: float  # metres along either axis, for a locator that gives one point and no radius
    fresh: bool  # whether no earlier scan has a bearing on this one

    def __post_init__(self) -> None:
        guess, self.match = self.guess, self.guess.match
        self.levels = [labels[: len(LEVEL)] for labels in guess.labels]
        self.radius, self.blur = 4 * self.scatter, self.scatter
        if guess.radius > 0:
            self.radius, self.blur = guess.radius, max(guess.radius / 2.5, 0.5)
        if len(guess.points) > 1:  # the candidates' own spread says most of it
            self.blur = max(_CELL_BLUR, self.blur / 3)

    def boxes(self) -> Iterator[tuple[Level, Box]]:
        """Where it is worth looking, whatever the track so far says."""
        points, weights = self.guess.points, self.guess.weights
        for level in dict.fromkeys(self.levels):
            here = self._on(level) & (weights >= 0.02 * weights[0])
            if here.any():
                near = np.abs(points - points[here][0]) < 40  # one box for all could be huge
                yield level, Box.around(points[here & near], 4 * self.blur)
        rasters = self.match.rasters if self.match else {}
        best = max((raster.max() for _, raster in rasters.values()), default=0)
        for level, (grid, raster) in rasters.items():
            if (likely := raster >= best - 3).any():
                yield level, Box.around(grid.crop(likely)[0].corners, grid.spacing)

    def likelihood(self, level: Level, grid: Grid) -> np.ndarray:
        points = self.guess.points
        same_building = np.array([other[0] == level[0] for other in self.levels])
        weights = self.guess.weights * np.where(self._on(level), 1, _WRONG_FLOOR * same_building)
        density = np.full(grid.shape, _ANYWHERE / AREA)
        for share, width in _TAILS:
            variance = max(width * self.blur, grid.spacing / 2) ** 2
            across = bell(grid.xs[:, None] - points.real, variance)
            up = bell(grid.ys - points.imag[:, None], variance)
            density += (across * (weights * share / (2 * np.pi * variance))) @ up
        if not self.match:
            return density
        # The locator knows surveyed places best, but can only be wrong about the others.
        weight = self.match.familiarity**_FAMILIAR
        likelihood = density**weight
        if level in self.match.rasters:
            mapped, raster = self.match.rasters[level]
            # Later scans count for less, because they repeat the errors of the first.
            power = (1 - weight) * (_FIRST_SCAN if self.fresh else 1)
            likelihood *= np.exp(power * mapped.sample(raster, grid))
        return likelihood

    def _on(self, level: Level) -> np.ndarray:
        return np.array([other == level for other in self.levels])
