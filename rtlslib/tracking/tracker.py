"""From a locator's estimates to tracks, live or smoothed."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.errors import InputError, require
from rtlslib.models.base import Locator
from rtlslib.models.voting import nearest_room
from rtlslib.survey import Survey
from rtlslib.tracking import kalman
from rtlslib.tracking.following import SILENCE, Follower, Scan, elected, times_of

MODES = ("live", "smooth")
CLUES = ("wifi", "steps", "magnetic")
MOST_DEVICES = 100_000  # followed at once; beyond it, the one unheard for longest is forgotten
_SWEEP = 5000  # scans between two looks for silent devices


def track(
    model: Locator, survey: Survey, mode: str = "live", use: Iterable[str] = CLUES
) -> pd.DataFrame:
    """Like `model.predict`, but each scan is located with the help of its device's other scans.

    A "live" estimate rests only on what came before it, a "smooth" one on what came after too.
    `use` names the CLUES to follow; without "wifi", only a track's first scan is listened to.

    >>> from rtlslib import KNNLocator, read_survey
    >>> survey = read_survey(pd.DataFrame({"x": [0, 30], "y": 0, "ap1": [-40, -80]}))
    >>> scans = read_survey(pd.DataFrame({"time": range(5), "ap1": [-40, -40, -80, -40, -40]}))
    >>> bool(track(KNNLocator(k=1).fit(survey), scans, "smooth")["x"].max() < 5)
    True
    """
    require("tracking mode", mode, MODES)
    return Tracker(model, use).replay(survey, model.predict(survey), mode)


class Tracker:
    """Live tracking of scans that arrive a few at a time, from any number of devices.

    `model` is a fitted locator, and `use` names the CLUES to follow.
    """

    def __init__(self, model: Locator, use: Iterable[str] = CLUES) -> None:
        self.model, self.use = model, (use,) if isinstance(use, str) else tuple(use)
        for clue in self.use:
            require("tracking clue", clue, CLUES)
        if not hasattr(model, "aps_"):
            raise InputError(f"fit this {type(model).__name__} before using it")
        if "x" not in model.points_ and "wifi" not in self.use:
            raise InputError("a model without coordinates can only track by Wi-Fi")
        self._follower = Follower(model, self.use)
        self._unswept, self._earliest = 0, np.inf

    @property
    def devices(self) -> int:
        """How many devices are being followed."""
        return len(self._follower.devices)

    def update(self, survey: Survey) -> pd.DataFrame:
        """Estimates for the newest scans, in the order given. Many at once are much faster.

        For steps, `survey.sensors` must reach back to a few seconds before the previous scan.
        """
        found = self._in_plane(survey, self.model.predict(survey))
        scans, _, posterior = self._follower.follow(survey, found, range(len(survey)))
        self._forget(times_of(survey))
        return self._as_given(self._tracked(found, scans, posterior))

    def replay(self, survey: Survey, estimates: pd.DataFrame, mode: str) -> pd.DataFrame:
        """A finished recording's track in one of MODES, from the model's `estimates` for it."""
        found, order = self._in_plane(survey, estimates), times_of(survey).argsort(kind="stable")
        scans, _, past = Follower(self.model, self.use).follow(survey, found, order)
        live = self._tracked(found, scans, past)
        if mode == "live":
            return self._as_given(live)
        # Without Wi-Fi, the way back starts where the way there ended.
        heard, back = found if "wifi" in self.use else live, [scan.row for scan in scans[::-1]]
        later, future, _ = Follower(self.model, self.use).follow(survey, heard, back)
        both = [
            scan._replace(votes=dict(Counter(scan.votes) + Counter(other.earlier_votes)))
            for scan, other in zip(scans, later[::-1], strict=True)
        ]
        return self._as_given(self._tracked(found, both, past, future[::-1]))

    def _forget(self, times: np.ndarray) -> None:
        """Going by the earliest recent scan, so that one wrong clock ends no other track."""
        devices = self._follower.devices
        self._unswept += len(times)
        self._earliest = times.min(initial=self._earliest)
        if self._unswept >= _SWEEP:
            for owner, device in list(devices.items()):
                if device.time < self._earliest - SILENCE:
                    del devices[owner]
            self._unswept, self._earliest = 0, np.inf
        for owner in list(islice(devices, max(len(devices) - MOST_DEVICES, 0))):
            del devices[owner]

    def _in_plane(self, survey: Survey, estimates: pd.DataFrame) -> pd.DataFrame:
        """In metres if in degrees. The walks' signal map serves a locator that has no radius."""
        model = self.model
        found = geometry.to_metres(estimates, model.centre_) if model.degrees_ else estimates
        if model.walk_map.signals and found["radius"].isna().all():
            return model.walk_map.signals.refine(model.prepare(survey), found)
        return found

    def _as_given(self, found: pd.DataFrame) -> pd.DataFrame:
        return geometry.to_degrees(found, self.model.centre_) if self.model.degrees_ else found

    def _tracked(
        self,
        found: pd.DataFrame,
        scans: list[Scan],
        past: np.ndarray,
        future: np.ndarray | None = None,
    ) -> pd.DataFrame:
        """The locator's estimates, with the tracker's in place of those that it followed."""
        if not scans:
            return found
        points, rows = self.model.points_, [scan.row for scan in scans]
        labels = elected(scans, self._follower.labels)
        ours = {name: labels[name].to_numpy() for name in labels}
        if "x" in points:
            point, radius = kalman.estimate(past) if future is None else kalman.smooth(past, future)
            ours |= {"x": point.real, "y": point.imag, "radius": radius}
            if "room" in points:
                ours["room"] = nearest_room(pd.DataFrame(ours), points)
        status = found["status"].to_numpy()[rows]
        ours["status"] = np.where([scan.listened_to for scan in scans], status, "ok")
        columns = {name: found[name].array.copy() for name in ours}
        for name, column in columns.items():
            column[rows] = pd.array(ours[name], column.dtype)
        return found.assign(**columns)
