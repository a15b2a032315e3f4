"""One survey from the logs of walks, each scan placed between the waypoints around it."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from rtlslib import macs
from rtlslib.errors import InputError
from rtlslib.io.readers import cells, signals
from rtlslib.io.readers.loggers import SENSORS, Columns, Walk, logger_of
from rtlslib.io.readers.screening import in_metres
from rtlslib.io.readers.source import File, listing
from rtlslib.survey import Survey

_STALE_AFTER = 10_000  # ms; a phone repeats what it last heard of an AP for much longer
_LONGEST_WALK = 86_400_000  # ms
_FASTEST = 5.0  # m/s


def read_walks(files: list[File], path: object) -> Survey:
    """One survey from the logs among these files."""
    logs = [(file, logger) for file in files if (logger := logger_of(file))]
    if len({logger for _, logger in logs}) > 1:
        raise InputError(f"{path}: holds walks in metres and walks in degrees; keep them apart")
    notes = [f"{f.short_name} is not a walk." for f in files if not logger_of(f)]
    names = _walk_names([file for file, _ in logs])
    scans: list[pd.DataFrame] = []
    readings, sensors, lines, stale = [], [], 0, 0
    for number, ((file, logger), name) in enumerate(zip(logs, names, strict=True)):
        walk = logger(file)
        lines += walk.log.length
        if not len(walk.wifi["time"]):
            notes.append(f"{name}: holds no Wi-Fi scan.")
            continue
        _check_times(walk)
        times, heard, old = _scans(walk)
        readings.append(heard | {"scan": heard["scan"] + sum(map(len, scans))})
        scans.append(
            pd.DataFrame({"time": times, **_place(walk, times), **walk.labels, "walk": name})
        )
        sensors += [_samples(part, code, number) for code, part in enumerate(walk.sensors)]
        notes += [f"{name}: {note}" for note in walk.notes]
        stale += old
    if not scans:
        raise InputError(f"{path}: holds no Wi-Fi scan")

    table, found, samples = pd.concat(scans, ignore_index=True), _stack(readings), _stack(sensors)
    table["time"] = table["time"].to_numpy().astype("datetime64[ms]")
    for label in {"floor", "building", "device"} & set(table):
        table[label] = cells.labels(table[label].values)
    found["ap"] = cells.categories(found["ap"], macs.canonical)
    found["ssid"] = cells.categories(found["ssid"])
    samples["walk"] = pd.Categorical.from_codes(samples["walk"], names)
    samples["sensor"] = pd.Categorical.from_codes(samples["sensor"], SENSORS)
    if stale:
        notes.append(f"{stale:,} readings older than {_STALE_AFTER / 1000:g} s are left out.")
    if "x" in table and (outside := table["x"].isna().sum()):
        notes.append(f"Scans outside their walk's waypoints have no position: {outside:,}.")
    return Survey(
        table.dropna(axis=1, how="all"),
        pd.DataFrame(found, copy=False),
        sensors=pd.DataFrame(samples, copy=False) if len(samples["x"]) else None,
        degrees=walk.degrees and "x" in table,
        source={"format": "walk logs", "lines": lines, "stale": stale, "notes": notes},
    )


def _stack(parts: list[Columns]) -> dict[str, cells.Cells]:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _walk_names(files: list[File]) -> list[str]:
    """Each file's name, with as many of its folders as tell the walks apart."""
    paths = [re.sub(r"(\.\w+)?(\.gz|\.bz2|\.xz)?$", "", file.name, count=1) for file in files]
    parts = [PurePath(path).parts for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(names := ["/".join(each[-depth:]) for each in parts])) == len(files):
            return names
    return [file.name for file in files]


def _check_times(walk: Walk) -> None:
    middle = np.median(walk.wifi["time"])
    for table in (walk.wifi, walk.beacons, walk.waypoints, *walk.sensors):
        stray = np.abs(table["time"] - middle) > _LONGEST_WALK
        walk.log.refuse(table["row"], stray, "has a time that is days from the rest of the walk")


def _scans(walk: Walk) -> tuple[np.ndarray, Columns, int]:
    """The times of the Wi-Fi scans, their fresh readings, and the number of stale ones."""
    times, beacons = np.unique(walk.wifi["time"]), walk.beacons
    blank = {"ssid": np.full(len(beacons["ap"]), ""), "frequency": beacons["dbm"] * np.nan}
    heard = _stack([walk.wifi, beacons | blank | {"seen": beacons["time"]}])
    # A beacon joins the next scan; after the last there is none.
    heard["scan"] = np.searchsorted(times, heard["time"])
    age = np.r_[times, np.inf][heard["scan"]] - heard["seen"]
    kept = signals.in_range(heard["dbm"], lambda n: walk.log.place(heard["row"][n]), walk.notes)
    kept &= age <= _STALE_AFTER
    fresh = {name: heard[name][kept] for name in ("scan", "ap", "dbm", "ssid", "frequency")}
    return times, fresh, int((age[np.isfinite(age)] > _STALE_AFTER).sum())


def _place(walk: Walk, times: np.ndarray) -> Columns:
    """Where the walker was, going at an even pace from one waypoint to the next."""
    order = np.unique(walk.waypoints["time"], return_index=True)[1]
    if not len(order):
        return {}
    if (stray := _out_of_reach(walk, order)).any():
        where = listing(walk.waypoints["row"][order[stray]], walk.log.place)
        walk.notes.append(f"Waypoints left out, as nobody could walk there in time: {where}.")
    marks = {name: column[order[~stray]] for name, column in walk.waypoints.items()}
    x = np.unwrap(marks["x"], period=360) if walk.degrees else marks["x"]
    x, y = (np.interp(times, marks["time"], each, np.nan, np.nan) for each in (x, marks["y"]))
    nearest = np.interp(times, marks["time"], np.arange(len(marks["time"]))).round().astype(int)
    labels: Columns = {
        name: np.where(np.isnan(x), "", marks[name][nearest])
        for name in ("floor", "building")
        if name in marks
    }
    return {"x": x - 360 * np.round(x / 360) if walk.degrees else x, "y": y, **labels}


def _out_of_reach(walk: Walk, order: np.ndarray) -> np.ndarray:
    """The waypoints that a walker could reach from neither of the two nearest in time."""
    if len(order) < 3:
        return np.zeros(len(order), bool)
    places = (walk.waypoints["x"] + 1j * walk.waypoints["y"])[order]
    places = in_metres(places) if walk.degrees else places
    seconds, own = walk.waypoints["time"][order] / 1000, np.arange(len(order))
    others = np.array([np.r_[2, own[:-1]], np.r_[own[1:], own[-3]]])
    allowed = 20 + _FASTEST * np.abs(seconds[others] - seconds)
    stray = (np.abs(places[others] - places) > allowed).all(axis=0)
    return stray & (stray.mean() < 0.5)


def _samples(sensor: Columns, code: int, walk: int) -> Columns:
    """One sensor's samples, in time order."""
    order = np.argsort(sensor["time"], kind="stable")
    return {
        "time": sensor["time"][order].astype("datetime64[ms]"),
        "sensor": np.full(len(order), code),
        **{axis: sensor[axis][order] for axis in "xyz"},
        "walk": np.full(len(order), walk),
    }
