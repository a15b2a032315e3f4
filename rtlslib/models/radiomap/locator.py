"""The estimator."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from rtlslib import geometry
from rtlslib.errors import InputError, require
from rtlslib.models.base import Locator
from rtlslib.models.radiomap import maps
from rtlslib.models.radiomap.matching import Matcher
from rtlslib.models.radiomap.posterior import Matches
from rtlslib.models.radiomap.scans import Scans
from rtlslib.models.radiomap.training import Training
from rtlslib.models.voting import Places
from rtlslib.prepare import misfits, splitting
from rtlslib.survey import LABELS, Survey

PARTS = {
    "level": "whether each AP is heard there and near its level, with outliers forgiven",
    "pattern": "the size of all the residuals together",
    "shape": "the angle between the scan and the place's mean scan",
    "missed": "whether a scan lacks APs that are usually heard there",
    "gain": "an offset for a device that reads high or low, with small ones likelier",
    "nearness": "a preference for places close to a surveyed point",
    "screening": "evening out the survey's devices, and less weight for its outlying scans",
    "twins": "less weight for APs that rise and fall together, such as one router's BSSIDs",
    "heading": "the effect of the way the device faces",
    "tuning": "how smooth the map is, chosen by leaving each point out in turn",
}
SETTINGS = ("nugget", "radius", "similarity")
_NOISE_FLOOR = 2.0  # the percentile of the surveyed readings that is level zero
_BATCH = 256


class Expected(NamedTuple):
    """Two tables with a row a place and a column an AP."""

    dbm: pd.DataFrame  # the mean reading when heard; NaN where it is never heard
    chance: pd.DataFrame  # of being heard in one scan


@dataclass(eq=False, kw_only=True)
class RadioMapLocator(Locator):
    """Weighs how well a scan fits each place on a map of every AP's signal.

    `fit` leaves what it chose for this survey in `settings_`. Pass that as `settings` to refit
    with the same choices; a `nugget` of None is chosen anew. `without` switches off some of PARTS.

    >>> from rtlslib.io.simulate import Building
    >>> building = Building()
    >>> model = RadioMapLocator().fit(building.survey(spacing=4, scans=1))
    >>> visits = building.visits(points=20, scans=1)
    >>> bool((model.predict(visits)["x"] - visits.scans["x"]).abs().mean() < 2)
    True
    """

    select: str = "mobile"
    settings: dict[str, Any] | None = None
    without: tuple[str, ...] = ()

    def check(self) -> None:
        super().check()
        for part in self._without:
            require("part", part, PARTS)
        if self.settings is not None and not _complete(self.settings):
            raise InputError("settings must be the settings_ of a RadioMapLocator of this release")

    def probability(self, survey: Survey) -> sparse.csr_array:
        """Scans by `cells_`: the chance that each scan was taken in each cell. Rows sum to 1."""
        rows = []
        for matches in self._match(self.prepare(survey)):
            chances = matches.chances().astype(float)
            chances /= chances.sum(axis=1, keepdims=True)
            index = np.indices(chances.shape)[0].ravel(), matches.cells.ravel()
            rows.append(
                sparse.csr_array((chances.ravel(), index), (len(chances), len(self.cells_)))
            )
        return sparse.vstack(rows, format="csr")

    def expected(self, places: pd.DataFrame | None = None) -> Expected:
        """What the map expects of each AP in `cells_`, or in the cell nearest each of `places`.

        `places` has x and y in the survey's own coordinates, and its floor and building if any.
        """
        self._require_fitted()
        chance, level = self.map_["chance"], self.map_["level"]
        if places is not None:
            metres = geometry.to_metres(places, self.centre_) if self.degrees_ else places
            distance, cell = self._tree.query(geometry.stacked(metres, self.cells_))
            chance, level = chance[cell] * (distance < geometry.APART / 2)[:, None], level[cell]
        chance = chance.toarray()
        dbm = np.where(chance > 0, level.toarray() + self.weakest_, np.nan)
        index = (self.cells_ if places is None else places).index
        return Expected(*(pd.DataFrame(each, index, self.aps_, float) for each in (dbm, chance)))

    @property
    def noise_(self) -> pd.Series:
        """For each AP, the standard deviation of one reading about the map, in dB."""
        return pd.Series(np.sqrt(self.map_["variance"]), self.aps_, float, "noise")

    def _fit(self, survey: Survey) -> None:
        axes = ["x", "y"] if survey.has("x", "y") else []
        places = survey.scans[axes + [name for name in LABELS if survey.has(name)]]
        position = survey.position_ids if axes else splitting.groups(survey, "position")
        sites = geometry.stacked(places if axes else _along_lines(survey, position))

        self.weakest_ = float(np.percentile(survey.readings["dbm"], _NOISE_FLOOR))
        offset, weight = np.zeros(len(survey)), np.ones(len(survey))
        if "screening" not in self._without:
            offset, weight = misfits.screen(survey)
        scans = Scans.of(survey, self.aps_, self.weakest_)
        training = Training(scans, sites, position, offset, weight, self._without)

        radio, grid, nugget = training.draw((self.settings or {}).get("nugget"))
        self.map_, self.step_, self.reach_ = vars(radio), grid.step, grid.reach
        first = np.unique(grid.point, return_index=True)[1]
        nearest = first[KDTree(grid.points).query(grid.cells)[1]]
        self.cells_ = places.iloc[nearest].reset_index(drop=True)
        self.cells_[axes] = grid.cells[:, : len(axes)]
        self.settings_ = (self.settings or {}) | {"nugget": nugget}
        if not self.settings:
            self.settings_ |= training.calibrate(nugget, splitting.groups(survey))

    def _locate(self, survey: Survey) -> dict[str, Any]:
        found, *more = map(self._conclude, self._match(survey))
        if more:
            found = dict(pd.concat(map(pd.DataFrame, [found, *more]), ignore_index=True).items())
        if field := self.walk_map.signals:
            return dict(field.refine(survey, pd.DataFrame(found)).items())
        return found

    def _conclude(self, matches: Matches) -> dict[str, Any]:
        found = self._labels.vote(matches.cells, matches.chances())
        doubtful = matches.similarity < self.settings_["similarity"]
        found["status"] = np.where(doubtful, "doubtful", "ok")
        if "x" in self.cells_:
            centre, spread = matches.locate(self._plane, self.step_, self.reach_)
            found.update(x=centre.real, y=centre.imag, radius=self.settings_["radius"] * spread)
        return found

    def _match(self, survey: Survey) -> Iterator[Matches]:
        scans = Scans.of(survey, self.aps_, self.weakest_)
        for start in range(0, max(len(scans), 1), _BATCH):
            yield self._matcher.match(
                scans[start : start + _BATCH] if len(scans) > _BATCH else scans
            )

    @property
    def _without(self) -> tuple[str, ...]:
        return (self.without,) if isinstance(self.without, str) else tuple(self.without)

    @cached_property
    def _matcher(self) -> Matcher:
        cells = self.cells_
        if "x" not in cells:  # each room's cells are consecutive
            cells = cells.assign(x=np.arange(len(cells)), y=0)
        return Matcher(maps.RadioMap(**self.map_), geometry.stacked(cells), self._without)

    @cached_property
    def _labels(self) -> Places:
        return Places(self.cells_.filter(LABELS))

    @cached_property
    def _plane(self) -> np.ndarray:
        return self.cells_[["x", "y"]].to_numpy() @ [1, 1j]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(geometry.stacked(self.cells_))


def _along_lines(survey: Survey, stretch: np.ndarray) -> pd.DataFrame:
    """Without coordinates, each room is a floor, with its stretches of time along a line."""
    room = survey.position_ids
    along = pd.Series(stretch).groupby(room).rank(method="dense")
    return pd.DataFrame({"x": along, "y": 0.0, "floor": room})


def _complete(settings: Any) -> bool:
    return (
        isinstance(settings, dict)
        and settings.keys() == set(SETTINGS)
        and all(
            (name, value) == ("nugget", None)
            or (isinstance(value, int | float) and 0 <= value < np.inf)
            for name, value in settings.items()
        )
    )
