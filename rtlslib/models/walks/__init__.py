"""What a walked survey teaches beyond fingerprints: strides, the magnetic field, signal trends."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.models.walks import magnetic, signal_field
from rtlslib.models.walks.steps import Steps, seconds
from rtlslib.survey import Survey

_USUAL_SCALE = 0.4  # metres in a unit of uncalibrated stride, for an adult
_USUAL_DRIFT = 0.12  # square metres of error along either axis for each metre walked
_BASELINE = 5  # scans over which steps are compared with the surveyed path
_VISIT = 30.0  # seconds after which a walk that comes back to a spot is a new visit


def learn(survey: Survey) -> dict[str, Any] | None:
    """Plain data for a model file, from walks whose scans all have coordinates."""
    if not survey.has("x", "y", "time", "walk") or not survey.spacing > 0:
        return None
    sensors = {} if survey.sensors is None else dict(iter(survey.sensors.groupby("walk")))
    sensed, surveyed, distances = [], [], []
    samples: list[pd.DataFrame] = []
    timed = survey.scans.dropna(subset="time").sort_values("time", kind="stable")
    for (walk, _), scans in timed.groupby(["walk", geometry.stacked(timed)[:, 2]]):
        if walk not in sensors:
            continue
        steps = Steps.detect(sensors[walk])
        times, path = seconds(scans["time"]), scans[["x", "y"]].to_numpy() @ [1, 1j]
        for start in range(0, len(times) - 1, 2):
            end = min(start + _BASELINE, len(times) - 1)
            if (stretch := steps.between(times[start], times[end])) is not None:
                sensed.append(stretch.strides.sum())
                distances.append(np.abs(stretch.strides).sum())
                surveyed.append(path[end] - path[start])
        inside = (steps.times >= times[0]) & (steps.times <= times[-1])
        at = np.interp(steps.times[inside], times, path)
        visit = len(samples) + 1j * ((steps.times[inside] - times[0]) // _VISIT)
        fields = dict(zip(magnetic.PARTS, steps.fields[inside].T, strict=True))
        floors = scans.filter(["building", "floor"]).iloc[np.zeros(len(at), int)]
        samples.append(floors.assign(x=at.real, y=at.imag, visit=visit, **fields))
    strides = _calibrate(np.array(sensed), np.array(surveyed), np.array(distances))
    # Where most scans were taken standing, the survey has no gaps for the smooth map to fill.
    walked = survey.scans["walk"].notna().mean() > 0.5
    return {
        "strides": strides,
        "magnetic": magnetic.learn(pd.concat(samples), _metre(strides)) if samples else None,
        "signals": signal_field.learn(survey) if walked else None,
    }


def _calibrate(sensed: np.ndarray, surveyed: np.ndarray, distances: np.ndarray) -> dict[str, float]:
    """The scale and the turn that lay the steps onto the paths, and the error that remains."""
    if distances.sum() * _USUAL_SCALE < 20 or not (gain := np.vdot(sensed, surveyed)):
        return {}
    gain /= np.vdot(sensed, sensed)
    drift = (np.abs(surveyed - gain * sensed) ** 2).sum() / 2 / (abs(gain) * distances.sum())
    # About half of it is the error of the surveyed path.
    return {"scale": abs(gain), "turn": np.angle(gain), "drift": drift / 2}


def _metre(strides: dict[str, float]) -> float:
    """A metre in the survey's unit, going by the length of a stride."""
    return strides.get("scale", _USUAL_SCALE) / _USUAL_SCALE


class WalkMap:
    """What `learn` found, ready for use. Without walks: an adult's stride, and y to the north."""

    def __init__(self, learnt: dict[str, Any] | None) -> None:
        self.learnt = learnt or {}
        self.strides = strides = self.learnt.get("strides", {})
        self.gain = strides.get("scale", _USUAL_SCALE) * np.exp(1j * strides.get("turn", 0))
        self.drift = strides.get("drift", _USUAL_DRIFT)
        signals = self.learnt.get("signals")
        self.signals = signal_field.SignalField(**signals) if signals else None

    @cached_property
    def magnetic(self) -> magnetic.MagneticMap | None:
        """The magnetic map, if the walks had a magnetometer."""
        learnt = self.learnt.get("magnetic")
        return magnetic.MagneticMap(learnt, _metre(self.strides)) if learnt else None
