"""The estimator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import summaries, validation
from rtlslib.errors import require
from rtlslib.models.base import Locator
from rtlslib.models.radiomap import maps, posterior, space, tuning
from rtlslib.models.radiomap.evidence import WEIGHTS, Matcher
from rtlslib.models.radiomap.maps import RadioMap, Scans
from rtlslib.models.voting import Places
from rtlslib.survey import LABELS, Survey

PARTS = {
    "heading": "how the surveyor's body shades each AP",
    "tuning": "weights fitted to the survey by cross-validation",
}
_FOLDS = 8
_TRIALS = 640


@dataclass(eq=False, kw_only=True)
class RadioMapLocator(Locator):
    """Finds how likely a scan is at each place on a map of every AP's signal."""

    select: str = "mobile"
    settings: dict[str, Any] | None = None
    without: tuple[str, ...] = ()

    def check(self) -> None:
        super().check()
        for part in self.without:
            require("part", part, PARTS)

    def _fit(self, survey: Survey) -> None:
        self.weakest_ = float(np.percentile(survey.readings["dbm"], 2))
        places = survey.scans[[name for name in ("x", "y", *LABELS) if survey.has(name)]]
        sites = space.sites(places)
        group = validation.groups(survey)
        keys = np.column_stack([sites, group * (not survey.has("x", "y"))])
        point = pd.DataFrame(keys).groupby([0, 1, 2, 3]).ngroup().to_numpy()
        first = np.unique(point, return_index=True)[1]
        points = sites[first]
        cells, self.step_ = space.lay_cells(points)
        self.cells_ = places.iloc[first[space.neighbours(points, cells, 1)[1][:, 0]]]
        self.cells_ = self.cells_.reset_index(drop=True)
        if "x" in places:
            self.cells_[["x", "y"]] = cells[:, :2]

        scans = self._scans(survey)

        def draw(rows: np.ndarray) -> RadioMap:
            return maps.draw(scans[rows], point[rows], points, cells, 0.05, self.without)

        self.map_ = vars(draw(np.arange(len(scans))))
        if self.settings is not None:
            self.settings_ = self.settings
            return
        scatter = float(np.nan_to_num((summaries.scatter(survey) ** 2).mean()))
        generator = np.random.default_rng(0)
        scores, offsets = [], []
        folds = list(validation.splits(survey, folds=_FOLDS))
        for train, held in folds:
            asked = generator.permutation(held)[: _TRIALS // len(folds)]
            near, found, _ = Matcher(draw(train), scatter).match(scans[asked])
            scores.append(found)
            offsets.append(cells[near] - sites[asked, None])
        east, north, up = np.moveaxis(np.concatenate(offsets), 2, 0)
        trials = tuning.Trials(np.concatenate(scores), east + 1j * north, up != 0, self.step_)
        usual = np.array(list(WEIGHTS.values()))
        weights = usual if "tuning" in self.without else tuning.weigh(trials)
        self.settings_ = {"scatter": scatter, **tuning.calibrate(trials, weights)}

    def probability(self, survey: Survey) -> sparse.csr_array:
        """Scans by `cells_`: the chance that each scan was taken in each cell. Rows sum to 1."""
        cells, chances, _ = self._posterior(self.prepare(survey))
        starts = np.arange(len(cells) + 1) * cells.shape[1]
        shape = (len(cells), len(self.cells_))
        return sparse.csr_array((chances.ravel(), cells.ravel(), starts), shape).sorted_indices()

    def _locate(self, survey: Survey) -> dict[str, Any]:
        cells, chances, explained = self._posterior(survey)
        found = self._places.vote(cells, chances)
        if "x" in found:
            places = self._places.axes["x"][cells] + 1j * self._places.axes["y"][cells]
            centre = posterior.median(places, chances, self.step_)
            spread = posterior.spread(places, chances, centre, self.step_)
            found |= {"x": centre.real, "y": centre.imag}
            found["radius"] = self.settings_["radius"] * spread
        readings = survey.readings
        power = readings.get("share", 1) * (readings["dbm"] - self.weakest_).clip(0) ** 2
        power = np.bincount(readings["scan"], power, len(survey))
        return found | {"status": np.where(explained < 0.4 * power, "doubtful", "ok")}

    def _posterior(self, survey: Survey) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cells, scores, explained = self._matcher.match(self._scans(survey))
        weights = np.array([self.settings_["weights"][name] for name in WEIGHTS], np.float32)
        return cells, posterior.softmax(weights @ scores), explained

    def _scans(self, survey: Survey) -> Scans:
        return Scans.of(survey, self.ap_index, self.weakest_)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(RadioMap(**self.map_), self.settings_["scatter"], self.without)

    @cached_property
    def _places(self) -> Places:
        return Places(self.cells_)
