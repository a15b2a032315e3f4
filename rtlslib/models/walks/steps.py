"""Steps, from a phone held flat in front of its owner. Nothing here looks ahead in time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

_JOLT = 0.8  # m/s² that a step must reach, after smoothing
_SILENCE = 1.0  # seconds without a sample after which steps may have been missed


class Stretch(NamedTuple):
    """The steps between two scans."""

    strides: np.ndarray  # east + i north, before calibration
    fields: np.ndarray  # horizontal and vertical magnetic strength at each; NaN if not measured


@dataclass(frozen=True)
class Steps:
    """A walk's steps: when each ended, in seconds, and its entries in a `Stretch`."""

    times: np.ndarray
    strides: np.ndarray
    fields: np.ndarray
    sampled: np.ndarray  # the times at which both the jolt and the heading were known

    @classmethod
    def detect(cls, sensors: pd.DataFrame) -> Steps:
        """A step ends each swing of the acceleration; a harder swing is a longer step."""
        (times, force), (turned, rotation), (felt, magnetic) = (
            _samples(sensors, name) for name in ("accelerometer", "rotation", "magnetic")
        )
        if not len(times) or not len(turned):
            return cls(np.empty(0), np.empty(0, complex), np.empty((0, 2)), np.empty(0))
        force = np.linalg.norm(force, axis=1)
        swing = _recent(times, _recent(times, force, times, 0.21), times, 0.15)
        swing -= _recent(times, force, times, 1.11)
        bounds = np.r_[0, np.flatnonzero((swing[:-1] > 0) & (swing[1:] <= 0)) + 1]
        high, low = (edge.reduceat(swing, bounds)[:-1] for edge in (np.maximum, np.minimum))
        ends, size = times[bounds[1:]][high > _JOLT], (high - low)[high > _JOLT]

        forward, up = _axes(rotation)
        # The mean of unit vectors is short in a sharp turn, and so is a step there.
        strides = np.nan_to_num(size**0.35 * _recent(turned, forward, ends, 0.61))
        vertical = (magnetic * up[np.maximum(np.searchsorted(turned, felt, "right") - 1, 0)]).sum(1)
        horizontal = np.sqrt(np.maximum((magnetic**2).sum(axis=1) - vertical**2, 0))
        known = felt >= turned[0]
        fields = [_recent(felt[known], part[known], ends, 0.31) for part in (horizontal, vertical)]
        heading_known = np.isfinite(_recent(turned, turned, times, _SILENCE))
        return cls(ends, strides, np.column_stack(fields), times[heading_known])

    @property
    def since(self) -> float:
        """When the sensors came on."""
        return self.sampled[0] if len(self.sampled) else np.inf

    def between(self, start: float, end: float) -> Stretch | None:
        """The steps from `start` to `end`, or back; None if the sensors were off for a while."""
        span = sorted([start, end])
        sampled = self.sampled[slice(*np.searchsorted(self.sampled, span, "right"))]
        if not len(sampled) or np.diff(np.r_[span[0], sampled, span[1]]).max() > _SILENCE:
            return None
        taken = np.arange(*np.searchsorted(self.times, span, "right"))
        if start < end:
            return Stretch(self.strides[taken], self.fields[taken])
        # Undoing a step leads to where the one before it ended.
        return Stretch(-self.strides[taken[::-1]], self.fields[np.maximum(taken[::-1] - 1, 0)])


def seconds(times: pd.Series) -> np.ndarray:
    """Times as seconds since 1970."""
    return times.to_numpy("datetime64[ms]").astype(np.int64) / 1000


def _samples(sensors: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(sensors["sensor"] == name)
    times = seconds(sensors["time"])[rows]
    order = np.argsort(times, kind="stable")
    return times[order], np.column_stack([sensors[axis].to_numpy()[rows[order]] for axis in "xyz"])


def _recent(times: np.ndarray, values: np.ndarray, at: np.ndarray, span: float) -> np.ndarray:
    """The mean over the `span` seconds up to each time in `at`; NaN without a sample there."""
    first, last = np.searchsorted(times, [at - span, at], "right")
    total = np.r_[0, np.cumsum(values)]
    return (total[last] - total[first]) * np.where(
        last > first, 1 / np.maximum(last - first, 1), np.nan
    )


def _axes(rotation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From Android's rotation vectors: where the phone points, and "up" in its own axes."""
    x, y, z = rotation.T
    w = np.sqrt(np.maximum(1 - x * x - y * y - z * z, 0))
    forward = 2 * (x * y - z * w) + 1j * (1 - 2 * (x * x + z * z))
    up = np.column_stack([2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)])
    return np.exp(1j * np.angle(forward)), up
