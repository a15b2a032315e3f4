"""Locating a scan by the surveyed fingerprints that it resembles most."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
lazy from sklearn.cluster import KMeans

from rtlslib import geometry, signals
from rtlslib.errors import InputError, require
from rtlslib.models.base import Locator
from rtlslib.models.voting import WEIGHTS, Places, neighbour_weights
from rtlslib.search import METRICS, CallableIndex, Index
from rtlslib.survey import LABELS, Survey


@dataclass(eq=False)
class KNNLocator(Locator):
    """The mean position of the k nearest fingerprints, after a vote on building and floor.

    `metric`, `representation` and `weights` are defined in docs/methods.md; `metric` may also be
    a function of two fingerprints. `aggregate="median"` takes the neighbours' median x and y. With
    `headings` = m, a query meets one fingerprint a position: the mean over the m surveyed headings
    nearest its own. Three filters narrow the search: `clusters` (only the nearest of that many
    k-means clusters), `strongest` (only fingerprints with the same strongest AP) and `common`
    (only those that share that many APs).

    >>> from rtlslib import read_survey
    >>> survey = read_survey(pd.DataFrame({"x": [0, 4, 8], "y": 0, "ap1": [-40, -60, -70]}))
    >>> scan = read_survey(pd.DataFrame({"ap1": [-63]}))
    >>> KNNLocator(k=2).fit(survey).predict(scan)["x"].tolist()
    [6.0]
    """

    k: int = 5
    metric: str | Callable[[np.ndarray, np.ndarray], float] = "euclidean"
    representation: str = "positive"
    weights: str = "uniform"
    headings: int | None = None
    clusters: int = 0
    strongest: bool = False
    common: int = 0
    aggregate: str = "mean"

    def check(self) -> None:
        super().check()
        if not callable(self.metric):
            require("metric", self.metric, METRICS)
        require("aggregate", self.aggregate, ("mean", "median"))
        require("representation", self.representation, signals.REPRESENTATIONS)
        require("weights", self.weights, WEIGHTS)
        require("strongest", self.strongest, (True, False))
        for name, least in {"k": 1, "headings": 1, "clusters": 0, "common": 0}.items():
            value = getattr(self, name)
            unset = name == "headings" and value is None
            if not unset and not (isinstance(value, Integral) and int(value) >= least):
                raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")
        if bool(self.headings) + bool(self.clusters) + self.strongest > 1:
            raise InputError("choose one of headings, clusters and strongest")

    def _fit(self, survey: Survey) -> None:
        self.weakest_ = float(survey.readings["dbm"].min() - 1)
        if self.headings:
            if not survey.has("heading"):
                raise InputError("headings is set, but the survey has no headings")
            survey = survey.average(by_heading=True)
        self.levels_ = signals.above(survey.matrix(self.aps_), self.weakest_)
        self.places_ = survey.scans.filter(["id", "x", "y", "heading", *LABELS])
        self.positions_ = survey.position_ids
        if self.k > self.size:
            raise InputError(f"k is {self.k}, but the survey has only {self.size} fingerprints")
        if self.clusters:
            values = self._values(self.levels_)[0]
            distinct = survey.counts["positions"]
            kmeans = KMeans(min(self.clusters, distinct), n_init=1, random_state=0).fit(values)
            self.centres_ = sparse.csr_array(
                kmeans.cluster_centers_ * (kmeans.cluster_centers_ > 1e-9)
            )
            self.cluster_ = kmeans.labels_

    def _room_model(self) -> Locator:
        return self.clone(headings=None)  # one mean a room could be fewer than k

    @property
    def size(self) -> int:
        """The number of fingerprints that a query can meet."""
        return int(self.positions_.max()) + 1 if self.headings else len(self.positions_)

    def _locate(self, survey: Survey) -> dict[str, Any]:
        return self._vote(*self._neighbours(survey, self.k))

    def predict_each_k(self, survey: Survey, ks: Iterable[int]) -> dict[int, pd.DataFrame]:
        """The estimates for every k, from one search."""
        survey, ks = self.prepare(survey), list(ks)
        distances, rows, located = self._neighbours(survey, max(ks))
        return {
            k: self.estimates(survey, self._vote(distances[:, :k], rows[:, :k], located))
            for k in ks
        }

    def neighbours(self, survey: Survey) -> pd.DataFrame:
        """Each scan's k nearest fingerprints, nearest first, indexed by the scan's row.

        A row has the `rank` from 1, the `distance` in signal space, the `neighbour` (the training
        scan's ID or row, unless scans were averaged) and its labels.
        """
        survey = self.prepare(survey)
        distances, rows, located = self._neighbours(survey, self.k)
        scan, rank = np.nonzero(np.isfinite(distances) & located[:, None])
        places = self.places_.iloc[rows[scan, rank]].set_axis(scan)
        places = geometry.to_degrees(places, self.centre_) if self.degrees_ else places
        table = pd.DataFrame({"rank": rank + 1, "distance": distances[scan, rank]}, scan)
        return pd.concat([table, places.rename(columns={"id": "neighbour"})], axis=1)

    def _vote(self, distances: np.ndarray, rows: np.ndarray, located: np.ndarray) -> dict[str, Any]:
        weights = neighbour_weights(distances, self.weights)
        return self._places.vote(rows, weights, self.aggregate == "median") | {"located": located}

    def _neighbours(self, survey: Survey, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distances and rows of each scan's neighbours, and whether it hears a known AP."""
        dbm = survey.matrix(self.aps_)
        queries = self._values(signals.above(dbm, self.weakest_))[0]
        distances, rows = np.full((len(survey), k), np.inf), np.zeros((len(survey), k), int)
        for key, members in self._subsets(survey, queries):
            if key not in self._indexes:
                self._indexes[key] = self._build_index(key)
            index, surveyed = self._indexes[key]
            subset = queries if len(members) == len(survey) else queries[members]
            near, found = index.nearest(subset, reach := min(k, index.count), self.common)
            distances[members, :reach], rows[members, :reach] = near, surveyed[found]
        return distances, rows, np.diff(dbm.indptr) > 0

    def _subsets(
        self, survey: Survey, queries: sparse.csr_array
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Groups of queries that search the same part of the survey, and a key to that part."""
        if self.headings:
            keys = self._nearest_headings(survey)
        elif self.clusters:
            keys = Index(self.centres_, "euclidean").nearest(queries, 1)[1][:, 0]
        elif self.strongest:
            keys = signals.strongest(queries)
        else:
            return iter([(-1, np.arange(len(survey)))])
        if self.clusters or self.strongest:  # where a filter leaves nothing, search everything
            keys[~np.isin(keys, self._filter_keys)] = -1
        return ((int(key), np.flatnonzero(keys == key)) for key in np.unique(keys))

    def _nearest_headings(self, survey: Survey) -> np.ndarray:
        """A bit for each of the nearest surveyed headings; all bits for a query without one."""
        facing = survey.scans.reindex(columns=["heading"]).to_numpy(float)
        surveyed = self.places_["heading"].dropna().unique()
        away = np.abs(geometry.turn(facing + 1e-6, surveyed))  # a dead heat leans upward
        nearest = surveyed[np.argsort(away, axis=1)[:, : self.headings]]
        return np.where(np.isnan(facing[:, 0]), -1, _heading_bit(nearest).sum(axis=1))

    def _build_index(self, key: int) -> tuple[Index | CallableIndex, np.ndarray]:
        """The fingerprints that a key stands for, and their rows in `places_`."""
        levels, rows = self.levels_, np.arange(len(self.positions_))
        if self.headings:
            chosen = _heading_bit(self.places_["heading"].to_numpy()) & key > 0
            # A position that was never surveyed facing this way keeps the headings that it has.
            rows = rows[chosen | ~np.isin(self.positions_, self.positions_[chosen])]
            _, first, group = np.unique(self.positions_[rows], True, True)
            levels, rows = signals.mean_rows(levels[rows], group), rows[first]
        elif key >= 0:
            rows = rows[self._filter_keys == key]
            levels = levels[rows]
        values, unheard = self._values(levels)
        if callable(self.metric):
            return CallableIndex(values, self.metric, unheard), rows
        return Index(values, self.metric, unheard), rows

    def _values(self, levels: sparse.csr_array) -> tuple[sparse.csr_array, float]:
        return signals.represent(levels, self.representation, self.weakest_)

    @cached_property
    def _filter_keys(self) -> np.ndarray:
        return self.cluster_ if self.clusters else signals.strongest(self.levels_)

    @cached_property
    def _places(self) -> Places:
        return Places(self.places_)

    @cached_property
    def _indexes(self) -> dict[int, tuple[Index | CallableIndex, np.ndarray]]:
        return {}


def _heading_bit(rounded: np.ndarray) -> np.ndarray:
    return 1 << (np.nan_to_num(rounded, nan=360) // 45).astype(int)
