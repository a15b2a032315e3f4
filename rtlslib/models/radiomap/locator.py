"""The estimator."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import geometry
from rtlslib.errors import InputError, require
from rtlslib.models.base import Locator
from rtlslib.models.radiomap import constants, maps, screening, space, tuning
from rtlslib.models.radiomap.matching import Matcher
from rtlslib.models.radiomap.posterior import Matches
from rtlslib.models.radiomap.scans import Scans, strength
from rtlslib.models.voting import Places
from rtlslib.prepare import splitting
from rtlslib.survey import LABELS, Survey

PARTS = {
    "heard": "whether the APs of a scan are usually heard at the place",
    "missed": "whether a scan lacks APs that are usually heard there",
    "level": "how near each reading is to the map, with wild ones forgiven",
    "pattern": "how near all readings are together, given how they vary together",
    "shape": "the angle between the scan and the place's mean scan",
    "nearness": "a preference for places close to a surveyed point",
    "gain": "an offset for a device that reads high or low, with small ones likelier",
    "screening": "evening out the survey's devices, and doubting scans unlike their neighbours",
    "twins": "less say for APs that rise and fall together, such as one router's BSSIDs",
    "heading": "the effect of the way the device faces",
    "tuning": "how smooth the map is and how sharply it is read, chosen by cross-validation",
}
_TRIALS = 800
_TRIAL_POINTS = 3000  # folds stop once they have held out this many points
_BATCH = 512
_STRETCH = 3.0  # metres


class Expected(NamedTuple):
    """Two tables with a row a place and a column an AP."""

    dbm: pd.DataFrame  # the mean reading when heard; NaN where it is never heard
    chance: pd.DataFrame  # of being heard in one scan


@dataclass(eq=False, kw_only=True)
class RadioMapLocator(Locator):
    """Weighs how well a scan fits each place on a map of every AP's signal.

    `fit` tunes the sharpness and calibrates the radius on held-out scans, and leaves the outcome
    in `settings_`. Pass that as `settings` to refit on like data without tuning again.
    `without` switches off some of PARTS.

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
            raise InputError("settings must be the settings_ of a fitted RadioMapLocator")

    def probability(self, survey: Survey) -> sparse.csr_array:
        """Scans by `cells_`: the chance that each scan was taken in each cell. Rows sum to 1."""
        return self._chances(self._match(self.prepare(survey)))

    def expected(self, places: pd.DataFrame | None = None) -> Expected:
        """What the map expects of each AP at `places` (x, y, floor, building), or at `cells_`."""
        self._require_fitted()
        rows, index = np.arange(len(self.cells_)), self.cells_.index
        if places is not None:
            index = places.index
            places = geometry.to_metres(places, self.centre_) if self.degrees_ else places
            rows = space.neighbours(
                geometry.stacked(self.cells_), geometry.stacked(places, self.cells_), 1
            )[1][:, 0]
        carry = self.map_["interpolation"][rows]
        chance, level = ((carry @ self.map_[name].T).toarray() for name in ("chance", "level"))
        dbm = np.where(chance > 0.01, level + self.weakest_, np.nan)
        return Expected(
            *(pd.DataFrame(each, index, self.aps_) for each in (dbm, chance.clip(0, 1)))
        )

    @property
    def noise_(self) -> pd.Series:
        """For each AP, the standard deviation of one reading about the map, in dB."""
        return pd.Series(np.sqrt(self.map_["variance"]), self.aps_, float, "noise")

    def _chances(self, batches: Iterable[Matches]) -> sparse.csr_array:
        rows = []
        for matches in batches:
            chances = matches.chances(self.settings_["sharpness"]).astype(float)
            chances /= chances.sum(axis=1, keepdims=True)
            starts = np.arange(len(chances) + 1) * chances.shape[1]
            entries = (chances.ravel(), matches.cells.ravel(), starts)
            rows.append(sparse.csr_array(entries, (len(chances), len(self.cells_))))
        return sparse.vstack(rows, format="csr").sorted_indices()

    def _fit(self, survey: Survey) -> None:
        axes = ["x", "y"] if survey.has("x", "y") else []
        places = survey.scans[axes + [name for name in LABELS if survey.has(name)]]
        # Without coordinates, stretches of time in a room stand in for points along a line.
        point = survey.position_ids if axes else splitting.groups(survey, "position")
        _, first, point = np.unique(point, return_index=True, return_inverse=True)
        points = space.sites(places)[first]
        if not axes:
            points[:, 0] = _STRETCH * np.arange(len(points))
        layout = self._lay_out(points)
        self.step_ = layout.step
        self.cells_ = places.iloc[first[layout.point_of_cell]].reset_index(drop=True)
        self.cells_[axes] = layout.cells[:, : len(axes)]

        self.weakest_ = float(np.percentile(survey.readings["dbm"], constants.WEAKEST))
        raw = scans = Scans.of(survey, self.ap_index, self.weakest_)
        visit, weights = self._visit_weights(survey)
        scans = replace(scans, visit=visit)
        if "screening" not in self._without:
            scans = screening.screened(scans, screening.takers(survey.scans), point, points)
        self.map_ = vars(maps.draw(scans, point, layout, self._without, weights))

        self.settings_ = dict(
            self.settings or self._tune(survey, raw, scans, point, layout, weights)
        )

    def _visit_weights(self, survey: Survey) -> tuple[np.ndarray, np.ndarray]:
        """Each scan's visit, and for each visit and AP the weight of its readings and silences."""
        return np.zeros(len(survey), int), np.ones((1, len(survey.aps)))

    def _lay_out(self, points: np.ndarray) -> space.Layout:
        return space.Layout.around(points)

    def _tune(
        self,
        survey: Survey,
        raw: Scans,
        scans: Scans,
        point: np.ndarray,
        layout: space.Layout,
        weights: np.ndarray,
    ) -> dict[str, float]:
        generator, found, truth, gaps = np.random.default_rng(0), [], [], []
        needed = math.ceil(tuning.FOLDS * _TRIAL_POINTS / len(layout.points))
        folds = list(islice(splitting.splits(survey, folds=tuning.FOLDS), needed))
        for train, held in folds:
            asked = generator.permutation(held)[: _TRIALS // len(folds)]
            radio = maps.draw(scans[train], point[train], layout, self._without, weights)
            found.append(vars(Matcher(radio, self._without).match(raw[asked])).values())
            truth.append(layout.points[point[asked]])
            gaps.append(space.gaps(layout.points[np.unique(point[train])], truth[-1]))
        matches = Matches(*map(np.concatenate, zip(*found, strict=True)))
        wider = 1.0  # a held-out walk is just like a later one
        if splitting.grouping(survey) == "position":
            wider = tuning.widening(np.concatenate(gaps) / layout.step, self.map_["remoteness"])
        real = [survey.has("x", "y")] * 2 + [True]  # a made-up line has no errors to count
        layout = replace(layout, cells=layout.cells * real)
        sharpen = "tuning" not in self._without
        return tuning.tune(matches, np.concatenate(truth) * real, wider, layout, sharpen)

    def _locate(self, survey: Survey) -> dict[str, Any]:
        found = self._conclude(survey, self._match(survey))
        if field := self.walk_map.signals:
            return dict(field.refine(survey, pd.DataFrame(found)).items())
        return found

    def _conclude(self, survey: Survey, batches: Iterable[Matches]) -> dict[str, Any]:
        table = pd.concat(map(self._summarise, batches), ignore_index=True)
        likeness = table.pop("likeness") * np.sqrt(self._known_share(survey))
        status = np.where(likeness < self.settings_["likeness"], "doubtful", "ok")
        return {name: table[name] for name in table} | {"status": status}

    def _summarise(self, matches: Matches) -> pd.DataFrame:
        sharpness = self.settings_["sharpness"]
        found = self._labels.vote(matches.cells, matches.chances(sharpness))
        found["likeness"] = matches.likeness
        if "x" in self.cells_:
            centre = matches.centre(sharpness, self._plane, self.step_)
            spread = matches.spread(centre, self._plane, self.step_)
            found.update(x=centre.real, y=centre.imag, radius=self.settings_["radius"] * spread)
        return pd.DataFrame(found)

    def _match(self, survey: Survey) -> Iterator[Matches]:
        scans = Scans.of(survey, self.ap_index, self.weakest_)
        for start in range(0, max(len(scans), 1), _BATCH):
            yield self._matcher.match(scans[start : start + _BATCH])

    def _known_share(self, survey: Survey) -> np.ndarray:
        """How much of each scan's signal comes from APs that are on the map."""
        readings = survey.readings
        share = np.nan_to_num(readings.get("share", 1), nan=1)
        power = (share * strength(readings["dbm"].to_numpy() - self.weakest_)) ** 2
        known = np.bincount(readings["scan"], power * readings["ap"].isin(self.aps_), len(survey))
        return known / np.maximum(np.bincount(readings["scan"], power, len(survey)), 1e-9)

    @property
    def _without(self) -> tuple[str, ...]:
        return (self.without,) if isinstance(self.without, str) else tuple(self.without)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(maps.RadioMap(**self.map_), self._without)

    @cached_property
    def _labels(self) -> Places:
        return Places(self.cells_.filter(LABELS))

    @cached_property
    def _plane(self) -> np.ndarray:
        return self.cells_[["x", "y"]].to_numpy() @ [1, 1j]


def _complete(settings: Any) -> bool:
    return (
        isinstance(settings, dict)
        and settings.keys() == set(tuning.SETTINGS)
        and all(
            isinstance(value, int | float) and 0 <= value < np.inf for value in settings.values()
        )
    )
