"""The loggers of walks: that of the Indoor Location Competition 2.0, and GetSensorData (IPIN)."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rtlslib import macs
from rtlslib.io.readers.logs import Log
from rtlslib.io.readers.source import File

SENSORS = ("accelerometer", "gyroscope", "magnetic", "rotation")
Columns = dict[str, np.ndarray]


@dataclass
class Walk:
    """What a log holds. Each table has the `row` of its records, and `time` in ms since 1970."""

    log: Log
    wifi: Columns  # ap, dbm, ssid, frequency, and `seen`: when the AP was last heard
    beacons: Columns  # ap, dbm
    waypoints: Columns  # x, y, and floor and building where they may change on the way
    sensors: list[Columns]  # x, y, z for each of SENSORS
    labels: dict[str, str]
    notes: list[str]
    degrees: bool = False


def logger_of(file: File) -> Callable[[File], Walk] | None:
    """The reader for this file, if it is the log of a walk."""
    top = file.data[: 2**16]
    if (b"\tTYPE_" in top or b"startTime:" in top) and re.search(
        rb"^(\xef\xbb\xbf)?[ \t]*(\d+\tTYPE_[A-Z]|#\tstartTime:)", top, re.M
    ):
        return _competition
    if re.search(rb"(WIFI|POSI|ACCE);\d+\.\d+;\d", top) and re.match(
        rb"(\xef\xbb\xbf)?\s*(%|[A-Z0-9]{4};\d)", top
    ):
        return _get_sensor_data
    return None


def _competition(file: File) -> Walk:
    """Lines of `MS<tab>TYPE_...<tab>values`, in no order."""
    kinds = ("TYPE_ACCELEROMETER", "TYPE_GYROSCOPE", "TYPE_MAGNETIC_FIELD", "TYPE_ROTATION_VECTOR")
    widths = {"TYPE_WAYPOINT": 4, "TYPE_WIFI": 7, "TYPE_BEACON": 9} | dict.fromkeys(kinds, 5)

    def is_whole(fields: list[str]) -> bool:
        if len(fields) < 3 or fields[1] not in widths:
            return len(fields) >= 3
        if fields[1] == "TYPE_WAYPOINT" and len(fields) == 4:  # 14 may be what is left of 146.6
            return fields[3][-1:].isdigit() and ("." in fields[3] or "." not in fields[2])
        if fields[1] == "TYPE_WIFI" and len(fields) == 7:
            return len(fields[6]) >= len(fields[0]) - 1
        return len(fields) > widths[fields[1]]  # the others end in a field that is not needed

    data, notes = _whole_lines(file, "\t", "#", is_whole)
    log = Log(file, data, "\t", "#")
    if data.count(b"\tTYPE_") > log.length - len(log.comments.splitlines()) - data.count(b"\n\n"):
        log = Log(file, data, "\t", "#", start=r"\d{13}\tTYPE_")  # the app can lose a line break
    rows = log.records(1, "^TYPE_", widths)

    def table(kind: str, texts: dict[str, int], **numbers: int) -> Columns:
        return _table(log, rows[kind], texts, numbers | {"time": 0})

    given = dict(re.findall(r"(\w+):([^\t\n]*)", log.comments))
    device = f"{given.get('Brand', '')} {given.get('Model', '')}"
    return Walk(
        log,
        table("TYPE_WIFI", {"ap": 3, "ssid": 2}, dbm=4, frequency=5, seen=6),
        table("TYPE_BEACON", {"ap": 8}, dbm=6),
        table("TYPE_WAYPOINT", {}, x=2, y=3),
        [table(kind, {}, x=2, y=3, z=4) for kind in kinds],
        {
            "floor": given.get("FloorName", ""),
            "building": given.get("SiteName", ""),
            "device": device,
        },
        notes,
    )


def _get_sensor_data(file: File) -> Walk:
    """Lines of `KIND;SECONDS;values`, in time order. The last has no line break."""
    first = {"ACCE": 3, "GYRO": 3, "MAGN": 3, "AHRS": 6}  # the field that holds x
    widths = {"POSI": 7, "WIFI": 6, "BLE4": 5} | {kind: at + 3 for kind, at in first.items()}

    def is_whole(fields: list[str]) -> bool:
        if fields[0] == "WIFI":
            return len(fields) >= 6 and bool(re.fullmatch(r"-\d\d+", fields[-1] or fields[-2]))
        return len(fields) >= widths.get(fields[0], 1) + (fields[0] != "POSI") and bool(fields[-1])

    data, notes = _whole_lines(file, ";", "%", is_whole)
    log = Log(file, data, ";", "%")
    rows = log.records(0, "^[A-Z][A-Z0-9]{3}$", widths)
    given = {key: text.strip() for key, text in re.findall(r"% *([\w ]+):(.*)", log.comments)}
    start = 0.0
    with suppress(KeyError, ValueError):  # as in "Tue Apr 12 10:00:00 CEST 2016"; the zone is lost
        *clock, _, year = given["Date of creation"].split()[1:]
        created = datetime.strptime(" ".join([*clock, year]), "%b %d %H:%M:%S %Y")
        start = np.datetime64(created, "ms").astype(float)

    def table(kind: str, texts: dict[str, int], **numbers: int) -> Columns:
        found = _table(log, rows[kind], texts, numbers | {"time": 1})
        return found | {"time": np.round(start + found["time"] * 1000)}

    # An SSID may hold a semicolon, and older logs have no frequency.
    wifi = table("WIFI", {"ssid": 3}, dbm=-1, seen=2)
    older = _is_mac(log.texts(rows["WIFI"], -2))
    wifi["ap"] = np.asarray(log.texts(rows["WIFI"], np.where(older, -2, -3)))
    wifi["frequency"] = np.full(len(older), np.nan)
    wifi["frequency"][~older] = log.numbers(rows["WIFI"][~older], -2)
    # The lines of one scan are written in a burst. `seen` is by another clock than `time`.
    scan = np.cumsum(np.abs(np.diff(wifi["time"], prepend=-np.inf)) > 250)
    bursts = pd.DataFrame({key: wifi[key] for key in ("time", "seen")}).groupby(scan)
    wifi["time"] = bursts["time"].transform("first").to_numpy()
    wifi["seen"] = wifi["time"] + 1000 * (
        wifi["seen"] - bursts["seen"].transform("median").to_numpy()
    )

    rows["BLE4"] = rows["BLE4"][_is_mac(log.texts(rows["BLE4"], 3))]
    # The app marks a waypoint with zeros, for its user to fill in.
    rows["POSI"] = rows["POSI"][
        (log.numbers(rows["POSI"], 3) != 0) | (log.numbers(rows["POSI"], 4) != 0)
    ]
    return Walk(
        log,
        wifi,
        table("BLE4", {"ap": 3}, dbm=4),
        table("POSI", {"floor": 5, "building": 6}, x=4, y=3),
        [table(kind, {}, x=at, y=at + 1, z=at + 2) for kind, at in first.items()],
        {"device": f"{given.get('Manufacturer', '')} {given.get('Model', '')}"},
        notes,
        degrees=True,
    )


def _table(log: Log, rows: np.ndarray, texts: dict[str, int], numbers: dict[str, int]) -> Columns:
    columns = {name: log.numbers(rows, field) for name, field in numbers.items()}
    return (
        columns
        | {name: np.asarray(log.texts(rows, n)) for name, n in texts.items()}
        | {"row": rows}
    )


def _is_mac(texts: pa.Array) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, macs.MAC.pattern, ignore_case=True))


def _whole_lines(
    file: File, mark: str, comment: str, is_whole: Callable[[list[str]], bool]
) -> tuple[bytes, list[str]]:
    """The log without a last line that lacks more than its line break, and the note on that."""
    data = file.unix_lines()
    end = data.rfind(b"\n") + 1
    last = data[end:].decode(errors="replace")
    if not last.strip() or last.startswith(comment) or is_whole(last.split(mark)):
        return data, []
    return data[:end], [file.cut_off(data.count(b"\n") + 1)]
