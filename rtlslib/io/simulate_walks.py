"""Walks through a simulated building, with what a phone's sensors would record on the way."""

import numpy as np
import pandas as pd

from rtlslib.io.simulate import Building
from rtlslib.survey import Survey

_RATE = 25  # samples a second
_CADENCE = 1.8  # steps a second
_EARTH = (30.0, -40.0)  # µT towards the north and upwards
_LANE = 4.0  # metres between the aisles that people keep to


def simulate_walks(
    building: Building,
    walks: int = 12,
    seconds: float = 60.0,
    interval: float = 2.0,
    magnetic: float = 6.0,
    north: float = 0.0,
    seed: int = 0,
) -> Survey:
    """Walks along a grid of aisles, floor after floor, with a scan every `interval` seconds.

    The magnetic field varies by `magnetic` µT from place to place; 0 makes it uniform. The
    compass points `north` degrees clockwise from the y axis. Each walk has a stride and a
    compass error of its own.

    >>> simulate_walks(Building(), walks=2, seconds=10).scans["walk"].value_counts().tolist()
    [5, 5]
    """
    scans, sensors = [], []
    clock = np.arange(int(seconds * _RATE) + 1) / _RATE
    scanned = np.round(np.arange(interval, seconds + 1e-9, interval) * _RATE).astype(int)
    for number in range(walks):
        generator = np.random.default_rng([building.seed, 4, seed, number])
        walked = clock * _CADENCE * generator.normal(0.65, 0.04)
        corners = _route(building, walked[-1], generator)
        path = np.interp(walked, np.r_[0, np.abs(np.diff(corners)).cumsum()], corners)
        heading = np.pi / 2 - np.angle(np.gradient(path))
        floor, name = number % building.floors, f"walk-{seed}-{number}"
        start = np.datetime64("2026-03-02T08:00", "ms") + np.timedelta64(seed, "D")
        time = start + np.round(1000 * (clock + number * (seconds + 60))).astype("m8[ms]")
        place = {"x": path.real, "y": path.imag, "heading": np.degrees(heading) % 360}
        scans.append(
            pd.DataFrame({"time": time, **place, "floor": floor, "walk": name}).iloc[scanned]
        )

        field = _EARTH + magnetic * building.smooth_field(
            np.c_[path.real, path.imag], 2, 2.5, 10 + floor
        )
        compass = heading - np.radians(north + generator.normal(0, 6))
        for sensor, xyz in _sense(clock, compass, field, generator).items():
            table = pd.DataFrame(xyz, columns=["x", "y", "z"])
            sensors.append(table.assign(time=time, sensor=sensor, walk=name))

    measured = building.measure(pd.concat(scans, ignore_index=True), seed=1000 + seed)
    return Survey(
        measured.scans.drop(columns="heading").astype({"floor": "Int64"}),
        measured.readings,
        measured.access_points,
        pd.concat(sensors, ignore_index=True).astype({"sensor": "category", "walk": "category"}),
        source=measured.source,
    )


def _route(building: Building, length: float, generator: np.random.Generator) -> np.ndarray:
    """The corners, as x + iy, of a route that goes along and across the aisles by turns."""
    aisles = [np.arange(_LANE / 2, side, _LANE) for side in (building.width, building.depth)]
    here = [generator.choice(each) for each in aisles]
    corners = [complex(*here)]
    for leg in range(int(length / _LANE) + 1):
        others = aisles[leg % 2][aisles[leg % 2] != here[leg % 2]]
        here[leg % 2] = generator.choice(others)
        corners.append(complex(*here))
    return np.array(corners)


def _sense(
    clock: np.ndarray, compass: np.ndarray, field: np.ndarray, generator: np.random.Generator
) -> dict[str, np.ndarray]:
    """The readings of a phone held flat, in Android's axes: x to the right, y ahead, z up."""
    flat = np.zeros_like(clock)
    bounce = 9.81 + 3.0 * np.sin(2 * np.pi * _CADENCE * clock)
    turn = (np.pi - compass - generator.normal(0, 0.05, len(clock))) % (2 * np.pi) - np.pi
    northward, upward = field.T
    felt = np.c_[-northward * np.sin(compass), northward * np.cos(compass), upward]
    return {
        "accelerometer": generator.normal(np.c_[flat, flat, bounce], 0.3),
        "magnetic": generator.normal(felt, 1.0),
        "rotation": np.c_[flat, flat, np.sin(turn / 2)],
    }
