"""Sorting scans into tracks, one for each device, and turning the fixes into a table."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rtlslib.errors import InputError, require
from rtlslib.models.base import Locator
from rtlslib.models.walks import WalkMap
from rtlslib.models.walks.plane import LEVEL, Level, labels_of, points_of, rows_by_level
from rtlslib.models.walks.steps import Steps, seconds
from rtlslib.survey import LABELS, Survey
from rtlslib.tracking.followers import Fix, PlaneFollower, RoomFollower
from rtlslib.tracking.sightings import Guess, guesses

MODES = ("live", "smooth")
CLUES = ("wifi", "steps", "magnetic")
MOST_DEVICES = 1000  # that a stream follows at once; the one unheard for longest is forgotten
_OWNER = ("device", "user", "walk")  # scans that agree in these are one track
_BATCH = 2000  # scans handed to the locator at once
_BLOCK, _LOOKAHEAD = 400, 200  # scans smoothed at once, and later ones consulted for them
_NO_FIX = Fix((None, None, None), complex("nan+nanj"), np.nan, "unknown")


def track(
    model: Locator, survey: Survey, mode: str = "live", use: Iterable[str] = CLUES
) -> pd.DataFrame:
    """Like `model.predict`, but each scan is located with the help of its device's other scans.

    A "live" estimate rests only on what came before it, a "smooth" one on what came after too.
    `use` names the clues to follow; without "wifi", only a track's first scan is listened to.

    >>> from rtlslib import KNNLocator, read_survey
    >>> survey = read_survey(pd.DataFrame({"x": [0, 30], "y": 0, "ap1": [-40, -80]}))
    >>> scans = read_survey(pd.DataFrame({"time": range(5), "ap1": [-40, -40, -80, -40, -40]}))
    >>> bool(track(KNNLocator(k=1).fit(survey), scans, "smooth")["x"].max() < 5)
    True
    """
    require("tracking mode", mode, MODES)
    return Tracker(model).replay(survey, [use], smooth=mode == "smooth")[0][mode]


class Tracker:
    """Live tracking of scans that arrive a few at a time, from any number of devices."""

    def __init__(self, model: Locator, use: Iterable[str] = CLUES) -> None:
        self.model, self.use = model, _checked(use)
        if not hasattr(model, "aps_"):
            raise InputError(f"fit this {type(model).__name__} before using it")
        if "_walk_map" not in vars(model):  # like a cached property, it goes at the next fit
            vars(model)["_walk_map"] = WalkMap(getattr(model, "walks_", None))
        self._walks: WalkMap = vars(model)["_walk_map"]
        self._tracks: OrderedDict[Level, _Track] = OrderedDict()

    def update(self, survey: Survey) -> pd.DataFrame:
        """Estimates for the newest scans, usually one, in the order given.

        For steps, `survey.sensors` must reach back to a few seconds before the previous scan.
        """
        times, fixes = _times(survey), []
        owners = labels_of(survey.scans, np.arange(len(survey)), _OWNER)
        steps = self._steps(survey, self.use)
        for owner, time, guess in zip(owners, times, self._guesses(survey), strict=True):
            if owner not in self._tracks:
                self._tracks[owner] = self._track(self.use, remember=False)
            self._tracks.move_to_end(owner)
            if len(self._tracks) > MOST_DEVICES:
                self._tracks.popitem(last=False)
            fixes.append(self._tracks[owner].update(guess, time, steps.get(owner[-1])))
        return self._table(survey, fixes)

    def replay(
        self, survey: Survey, uses: Iterable[Iterable[str]], smooth: bool
    ) -> list[dict[str, pd.DataFrame]]:
        """A finished recording's estimates by mode, for each set of clues, reading it once."""
        times, uses = _times(survey), [_checked(use) for use in uses]
        members: dict[Level, list[int]] = {}
        owners = labels_of(survey.scans, np.arange(len(survey)), _OWNER)
        for row in np.argsort(times, kind="stable"):
            members.setdefault(owners[row], []).append(row)
        order = np.array([row for rows in members.values() for row in rows], int)
        batches = (order[start : start + _BATCH] for start in range(0, len(order), _BATCH))
        heard = (guess for rows in batches for guess in self._guesses(survey.take(rows)))
        steps = self._steps(survey, [clue for use in uses for clue in use])

        fixes: list[dict[str, list[Fix]]] = [{mode: [] for mode in MODES} for _ in uses]
        for owner, rows in members.items():
            tracks = [self._track(use, smooth) for use in uses]
            for row, guess in zip(rows, islice(heard, len(rows)), strict=True):
                for each, found in zip(tracks, fixes, strict=True):
                    found["live"].append(each.update(guess, times[row], steps.get(owner[-1])))
                    found["smooth"] += each.settled(finished=row == rows[-1])
        back = np.argsort(order)
        return [
            {
                mode: self._table(survey, [found[mode][n] for n in back])
                for mode in MODES[: 1 + smooth]
            }
            for found in fixes
        ]

    def _track(self, use: tuple[str, ...], remember: bool) -> "_Track":
        if np.isfinite(self.model.centre_).all():
            return _Track(PlaneFollower(self._walks, use, remember))
        if "wifi" not in use:
            raise InputError("a model without coordinates can only track by Wi-Fi")
        return _Track(RoomFollower(remember))

    def _guesses(self, survey: Survey) -> Iterator[Guess | None]:
        return guesses(self.model, survey, self._walks.signals)

    def _steps(self, survey: Survey, use: Iterable[str]) -> dict[Any, Steps]:
        if survey.sensors is None or set(use) <= {"wifi"}:
            return {}
        return {walk: Steps.detect(samples) for walk, samples in survey.sensors.groupby("walk")}

    def _table(self, survey: Survey, fixes: list[Fix]) -> pd.DataFrame:
        points = np.array([fix.point for fix in fixes], complex)
        status = np.array([fix.status for fix in fixes], str)
        radius = np.array([fix.radius for fix in fixes], float)
        found = {"x": points.real, "y": points.imag, "radius": radius, "status": status}
        labels = [(*fix.labels[:-1], self._room(fix)) for fix in fixes]
        for place, name in enumerate(LABELS):
            if any(each[place] is not None for each in labels):
                found[name] = pd.array([each[place] for each in labels])
        return self.model.estimates(survey, found, status != "unknown")

    def _room(self, fix: Fix) -> Any:
        """The room of the nearest surveyed place, or else the one that the scan itself named."""
        if (level := fix.labels[: len(LEVEL)]) not in self._rooms:
            return fix.labels[-1]
        points, rooms = self._rooms[level]
        return rooms[np.abs(points - fix.point).argmin()]

    @cached_property
    def _rooms(self) -> dict[Level, tuple[np.ndarray, list[Any]]]:
        places = getattr(self.model, "cells_", getattr(self.model, "places_", pd.DataFrame()))
        if not {"x", "y", "room"} <= set(places):
            return {}
        places = (
            places.filter(["x", "y", *LABELS]).dropna(subset=["x", "y", "room"]).drop_duplicates()
        )
        return {
            level: (points_of(places)[rows], places["room"].iloc[rows].tolist())
            for level, rows in rows_by_level(places).items()
        }


class _Track:
    """A follower and its clock."""

    def __init__(self, follower: PlaneFollower | RoomFollower) -> None:
        self.follower, self.time, self.unlocated = follower, -np.inf, 0

    def update(self, guess: Guess | None, time: float, steps: Steps | None) -> Fix:
        # A clock that only counts seconds or minutes gives several scans the same time.
        since = self.time if time > self.time else time - max(self.time - time, 1.0)
        fix = self.follower.update(guess, since, time, steps if time > self.time else None)
        self.time = time
        self.unlocated += fix is None
        return fix or _NO_FIX

    def settled(self, finished: bool) -> list[Fix]:
        """The next smooth estimates, once scans yet to come are too far off to move them."""
        history = self.follower.history
        if not self.follower.remember or not (finished or len(history) >= _BLOCK + _LOOKAHEAD):
            return []
        fixes = self.follower.smoothed()[: None if finished else _BLOCK] if history else []
        del history[: len(fixes)]
        fixes, self.unlocated = [_NO_FIX] * self.unlocated + fixes, 0
        return fixes


def _checked(use: Iterable[str]) -> tuple[str, ...]:
    use = (use,) if isinstance(use, str) else tuple(use)
    for clue in use:
        require("tracking clue", clue, CLUES)
    return use


def _times(survey: Survey) -> np.ndarray:
    if not len(survey):
        return np.empty(0)
    if not survey.has("time"):
        raise InputError("tracking needs the time of each scan, and these scans have none")
    if (untimed := survey.scans["time"].isna()).any():
        raise InputError(f"tracking needs the time of each scan; scan {untimed.argmax()} has none")
    return seconds(survey.scans["time"])
