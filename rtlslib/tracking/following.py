"""One pass over some scans, which carries each device's track on from where it was."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.errors import InputError
from rtlslib.models.base import Locator
from rtlslib.models.walks.steps import Steps, Stretch, seconds
from rtlslib.survey import LABELS, Survey
from rtlslib.tracking import kalman

SILENCE = 600.0  # seconds without a scan after which a track starts afresh
_OWNER = ("device", "user", "walk")  # scans that agree in these are one track
_VOTE_DECAY, _VOTE_MEMORY = 0.7, 30.0  # at each scan, and in seconds: two scans change a floor
_MOST_FIELDS = 8  # steps whose magnetic field is weighed at one scan

Votes = dict[tuple[Hashable, ...], float]


@dataclass(slots=True, eq=False)
class Device:
    """All that is kept of a device from one scan to the next."""

    time: float = -np.inf
    votes: Votes = field(default_factory=dict)
    track: bytes = bytes(kalman.TRACK.itemsize)


class Scan(NamedTuple):
    """A scan in its device's track."""

    row: int
    device: Device
    elapsed: float
    listened_to: bool
    sensed: bool
    stretch: Stretch | None
    earlier_votes: Votes
    votes: Votes


@dataclass
class Follower:
    """The devices met so far, the most recently heard last."""

    model: Locator
    use: tuple[str, ...]
    devices: dict[Hashable, Device] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        """What scans vote on. With coordinates, the room follows from the position instead."""
        points = self.model.points_
        return [name for name in LABELS[: 2 if "x" in points else 3] if name in points]

    def follow(
        self, survey: Survey, found: pd.DataFrame, order: Iterable[int]
    ) -> tuple[list[Scan], np.ndarray, np.ndarray]:
        """The scans that have a track, and a `kalman.MIXTURE` before and after each was heard.

        `found` has the locator's estimates. `order` may run backwards in time.
        """
        scans = list(self._scans(survey, found, order))
        prior, posterior = np.zeros((2, len(scans)), kalman.MIXTURE)
        if not scans or "x" not in self.model.points_:
            return scans, prior, posterior
        inputs = self._inputs(scans, found)
        number, devices = pd.factorize(np.array([scan.device for scan in scans]))
        tracks = np.frombuffer(bytearray().join(each.track for each in devices), kalman.TRACK)
        magnetic = self._magnetic(scans)
        # Each device's first scan, all at once; then each one's second, and so on.
        turn = pd.Series(number).groupby(number).cumcount()
        for rows in turn.groupby(turn).indices.values():
            now, given = tracks[number[rows]], inputs[rows]
            if (fresh := np.isinf(given["elapsed"])).any():
                now[fresh] = kalman.start(given[fresh])
            kalman.predict(now, given)
            prior[rows] = kalman.position(now, given)
            kalman.update(now, given)
            for place, row in enumerate(rows):
                if row in magnetic:
                    kalman.weigh(now[place], magnetic[row])
            posterior[rows], tracks[number[rows]] = kalman.position(now, given), now
        for device, track in zip(devices, tracks, strict=True):
            device.track = track.tobytes()
        return scans, prior, posterior

    def _scans(self, survey: Survey, found: pd.DataFrame, order: Iterable[int]) -> Iterator[Scan]:
        times, owners = times_of(survey).tolist(), _tuples(survey.scans, _OWNER)
        labels, walks = _tuples(found, self.labels), {}
        if survey.sensors is not None and set(self.use) - {"wifi"}:
            walks = {name: Steps.detect(each) for name, each in survey.sensors.groupby("walk")}
        placed = "x" in self.model.points_
        located = (found["x"].notna() if placed else found["status"] != "unknown").tolist()
        for row in order:
            owner, time, label = owners[row], times[row], labels[row]
            device = self.devices.get(owner) or Device()
            # A clock that only counts seconds or minutes gives several scans the same time.
            elapsed = abs(time - device.time) or 1.0
            elapsed = np.inf if elapsed > SILENCE else elapsed
            listened_to = elapsed > SILENCE or "wifi" in self.use
            if listened_to and not located[row]:
                continue
            steps = walks.get(owner[-1])
            sensed = bool(steps and "steps" in self.use and steps.since <= time)
            stretch = steps.between(device.time, time) if steps and elapsed <= SILENCE else None
            earlier = votes = device.votes
            if listened_to:
                decay = _VOTE_DECAY * np.exp(-elapsed / _VOTE_MEMORY)
                earlier = {each: n * decay for each, n in votes.items() if n * decay > 0.01}
                votes = earlier | {label: earlier.get(label, 0) + 1}
            device.time, device.votes = time, votes
            self.devices.pop(owner, None)
            self.devices[owner] = device
            yield Scan(row, device, elapsed, listened_to, sensed, stretch, earlier, votes)

    def _inputs(self, scans: list[Scan], found: pd.DataFrame) -> np.ndarray:
        rows, _, elapsed, listened_to, sensed, stretches, *_ = map(list, zip(*scans, strict=True))
        x, y, radius = (found[name].to_numpy(float)[rows] for name in ("x", "y", "radius"))
        inputs = np.zeros(len(scans), kalman.SCAN)
        inputs["elapsed"], inputs["sensed"], inputs["stride"] = elapsed, sensed, np.nan
        inputs["point"] = np.where(listened_to, x + 1j * y, np.nan)
        inputs["guessed"] = ~(radius > 0) & listened_to
        error = np.where(radius > 0, radius / kalman.RADIUS, self._usual_error)
        inputs["variance"] = error**2
        walks = self.model.walk_map
        for given, stretch in zip(inputs, stretches if "steps" in self.use else [], strict=False):
            if stretch:
                given["stride"] = walks.gain * stretch.strides.sum()
                given["distance"] = np.abs(walks.gain * stretch.strides).sum()
        inputs["drift"] = 2 * walks.drift * inputs["distance"]
        return inputs

    @cached_property
    def _usual_error(self) -> float:
        """For a locator without a radius: between the survey's spacing and its extent."""
        points = self.model.points_
        extent = np.hypot(*points[["x", "y"]].std(ddof=0))
        distinct = min(len(points), 10 * len(self.model.aps_))  # few APs tell few places apart
        return 1.5 * extent / distinct**0.25 or 1.0

    def _magnetic(self, scans: list[Scan]) -> dict[int, partial[np.ndarray]]:
        """For each scan that has one, the likelihood of a position given the fields on the way."""
        walks = self.model.walk_map
        felt = {number: scan.stretch for number, scan in enumerate(scans) if scan.stretch}
        if not felt or "magnetic" not in self.use or not walks.magnetic:
            return {}
        floors = elected(scans, self.labels).assign(x=0, y=0)
        levels = geometry.stacked(floors, walks.magnetic.samples)[:, 2]
        # Without steps to say where the earlier fields were felt, only the last counts.
        last = slice(-_MOST_FIELDS if "steps" in self.use else -1, None)
        likelihoods = {}
        for number, (strides, fields) in felt.items():
            if len(strides):
                offsets = walks.gain * (strides.cumsum() - strides.sum())
                way = levels[number], offsets[last], fields[last]
                likelihoods[number] = partial(walks.magnetic.likelihood, *way)
        return likelihoods


def elected(scans: list[Scan], labels: list[str]) -> pd.DataFrame:
    """The labels with the most votes, a row for each scan."""
    winners = [max(scan.votes, key=scan.votes.__getitem__) for scan in scans]
    return pd.DataFrame(winners, range(len(scans)), labels, dtype=object)


def times_of(survey: Survey) -> np.ndarray:
    """Each scan's time in seconds."""
    if not len(survey):
        return np.empty(0)
    if not survey.has("time"):
        raise InputError("tracking needs the time of each scan, and these scans have none")
    if (untimed := survey.scans["time"].isna()).any():
        raise InputError(f"tracking needs the time of each scan; scan {untimed.argmax()} has none")
    return seconds(survey.scans["time"])


def _tuples(table: pd.DataFrame, names: Sequence[str]) -> list[tuple[Hashable, ...]]:
    """Each row's values in these columns, with None for a missing one."""
    values = np.full((len(table), len(names)), None)
    for column, name in zip(values.T, names, strict=True):
        if name in table:
            column[:] = table[name].to_numpy(object, na_value=None)
    return list(map(tuple, values.tolist()))
