"""What a walked survey teaches beyond fingerprints: strides, the magnetic field, Wi-Fi trends."""

from typing import Any

import numpy as np
import pandas as pd

from rtlslib.models.walks import magnetic, signal_field
from rtlslib.models.walks.plane import LEVEL, points_of
from rtlslib.models.walks.steps import Steps, seconds
from rtlslib.survey import Survey

_USUAL_GAIN = 0.4  # metres in a unit of uncalibrated stride, for an adult on a map with y north
_USUAL_DRIFT = 0.12  # square metres of error along either axis for each metre walked
_BASELINE = 5  # scans over which steps are compared with the surveyed path
_VISIT = 30.0  # seconds after which a walk that comes back to a spot is a new visit


def learn(survey: Survey) -> dict[str, Any] | None:
    """Plain data for a model file, from scans that have a position in metres."""
    if survey.sensors is None or not survey.has("x", "y", "time", "walk"):
        return None
    sensors = survey.sensors.groupby("walk").indices
    sensed, surveyed, distances = [], [], []
    samples: list[pd.DataFrame] = []
    timed = survey.scans.dropna(subset="time").sort_values("time", kind="stable")
    for walk, scans in timed.groupby(["walk", *timed.filter(LEVEL)], dropna=False):
        if walk[0] not in sensors:
            continue
        steps = Steps.detect(survey.sensors.iloc[sensors[walk[0]]])
        times, path = seconds(scans["time"]), points_of(scans)
        for start in range(0, len(times) - 1, 2):
            end = min(start + _BASELINE, len(times) - 1)
            if (stretch := steps.between(times[start], times[end])) is not None:
                sensed.append(stretch.strides.sum())
                distances.append(np.abs(stretch.strides).sum())
                surveyed.append(path[end] - path[start])
        inside = (steps.times >= times[0]) & (steps.times <= times[-1])
        at = np.interp(steps.times[inside], times, path)
        visit = len(samples) + 1j * ((steps.times[inside] - times[0]) // _VISIT)
        columns = dict(zip(magnetic.PARTS, steps.fields[inside].T, strict=True))
        labels = {
            name: scans[name].array.take(np.zeros(len(at), int)) for name in scans.filter(LEVEL)
        }
        samples.append(
            pd.DataFrame({"x": at.real, "y": at.imag, "visit": visit} | columns | labels)
        )
    return {
        "strides": _calibrate(np.array(sensed), np.array(surveyed), np.array(distances)),
        "magnetic": magnetic.learn(pd.concat(samples)) if samples else None,
        "signals": signal_field.learn(survey),
    }


def _calibrate(sensed: np.ndarray, surveyed: np.ndarray, distances: np.ndarray) -> dict[str, float]:
    """The scale and the turn that lay the steps onto the paths, and the error that remains."""
    if distances.sum() * _USUAL_GAIN < 20 or not (gain := np.vdot(sensed, surveyed)):
        return {}
    gain /= np.vdot(sensed, sensed)
    drift = (np.abs(surveyed - gain * sensed) ** 2).sum() / 2 / (abs(gain) * distances.sum())
    # About half of it is a walk's own stride and compass error, which the filter follows.
    return {"scale": abs(gain), "turn": np.angle(gain), "drift": drift / 2}


class WalkMap:
    """What `learn` found, ready for use; for a model without walks, the usual stride alone."""

    def __init__(self, learnt: dict[str, Any] | None) -> None:
        learnt = learnt or {}
        strides = learnt.get("strides", {})
        self.gain = strides.get("scale", _USUAL_GAIN) * np.exp(1j * strides.get("turn", 0))
        self.drift = strides.get("drift", _USUAL_DRIFT)
        self.magnetic = (
            magnetic.MagneticMap(**learnt["magnetic"]) if learnt.get("magnetic") else None
        )
        self.signals = signal_field.SignalField(**learnt["signals"]) if learnt else None
