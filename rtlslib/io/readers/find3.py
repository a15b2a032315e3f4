"""FIND3's scans: JSON objects with the time `t`, device `d`, room `l` and signals `s`."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rtlslib import macs
from rtlslib.io.readers import cells, signals
from rtlslib.io.readers.source import RECIPE, File, listing
from rtlslib.survey import Survey

SIGNATURE = re.compile(rb'^(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', re.M)
_RADIOS = ("wifi", "bluetooth")  # FIND3 also carries sensors such as temperature
_RECORD_START = re.compile(r"[^\s,\[\]]")  # so that a JSON array of records reads the same
_EXPECTED = 'expected signals such as "s": {"wifi": {"MAC": -60}}'
_NO_TIME = np.iinfo(np.int64).min  # NaT
_canonical = lru_cache(2**16)(macs.canonical)


def read_export(file: File) -> Survey:
    """A dump, with a scan a line, or a reply of FIND3's server, which wraps its scans."""
    text, decoder = file.text(), json.JSONDecoder()
    scans, notes = _Scans(), []
    line, counted, end = 1, 0, 0
    while found := _RECORD_START.search(text, end):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        place = f"line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
            if not (records := list(_records(value))):
                raise ValueError(f"{_EXPECTED}. {RECIPE}")
            for number, record in enumerate(records, start=1):
                place = f"line {line}, scan {number}" if len(records) > 1 else place
                scans.add(record, place)
        except (json.JSONDecodeError, RecursionError) as error:
            if scans.places and "\n" not in text[start:]:
                notes.append(file.cut_off(line))
                break
            raise file.error(_cause(error), getattr(error, "lineno", line)) from None
        except ValueError as error:
            raise file.error(str(error), place) from None
    try:
        survey = scans.survey(cells.labels, notes)
    except cells.BadCell as bad:
        where = scans.places[np.searchsorted(np.cumsum(scans.heard), bad.row, "right")]
        raise file.error(f"{scans.dbm[bad.row]!r} is not a signal in dBm", where) from None
    if others := sorted(scans.sensors - set(_RADIOS)):
        notes.append(f"Sensors left out, as neither wifi nor bluetooth: {listing(others)}.")
    table = survey.scans.assign(room=cells.labels(np.array(scans.rooms, object), numbered=False))
    source = survey.source | {"place": scans.places.__getitem__}
    return Survey(table.dropna(axis=1, how="all"), survey.readings, source=source)


def read_scan_lines(lines: Sequence[bytes], first: int = 1) -> tuple[Survey, dict[int, str]]:
    """A scan for each good FIND3-style line, and the cause of each other line by its index.

    The scans have `time` and `device` (text), missing where a line has none. Stray readings are
    left out and named in the survey's notes, which count the lines from `first`.

    >>> survey, bad = read_scan_lines([b'{"d": "tag", "s": {"wifi": {"a": -60}}}', b"oops"])
    >>> survey.readings["dbm"].tolist(), bad
    ([-60.0], {1: 'this is not JSON (Expecting value)'})
    """
    scans, causes = _Scans(), {}
    for index, line in enumerate(lines):
        try:
            scans.add(json.loads(line.decode("utf-8-sig")), f"line {first + index}")
        except (ValueError, RecursionError) as error:
            causes[index] = _cause(error)
    return scans.survey(lambda devices: pd.array(devices, "str"), [], alone=True), causes


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError | RecursionError):
        return f"this is not JSON ({getattr(error, 'msg', error)})"
    return str(error)


def _records(value: Any) -> Iterator[dict[str, Any]]:
    """The scans in a JSON value, however deeply they are wrapped."""
    if isinstance(value, dict) and "s" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _records(inner)


@dataclass
class _Scans:
    """Scans as they are gathered: an entry a scan, and in `aps` and `dbm` an entry a reading."""

    places: list[str] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    devices: list[str | None] = field(default_factory=list)
    rooms: list[str | None] = field(default_factory=list)
    heard: list[int] = field(default_factory=list)
    aps: list[str] = field(default_factory=list)
    dbm: list[float] = field(default_factory=list)
    sensors: set[str] = field(default_factory=set)

    def add(self, record: Any, place: str) -> None:
        """Add a whole scan, or raise a ValueError and add nothing."""
        if not isinstance(record, dict) or not isinstance(record.get("s"), dict):
            raise ValueError(_EXPECTED)
        readings: dict[str, Any] = {}
        for radio in _RADIOS:
            if not isinstance(heard := record["s"].get(radio) or {}, dict):
                raise ValueError(f'"{radio}" should map each MAC to its dBm')
            readings |= heard
        if not {int, float}.issuperset(map(type, readings.values())):
            readings = {ap: _dbm(ap, value) for ap, value in readings.items()}
        try:
            dbm = list(map(float, readings.values()))
        except OverflowError:
            raise ValueError("a number is too large to be a signal in dBm") from None
        device, room = record.get("d"), record.get("l")
        f"{device}{room}{''.join(readings)}".encode()  # JSON can hold half a character
        self.times.append(_milliseconds(record.get("t")))
        self.devices.append(None if device is None else str(device))
        self.rooms.append(None if room is None else str(room))
        self.places.append(place)
        self.heard.append(len(readings))
        self.aps += readings
        self.dbm += dbm
        self.sensors.update(record["s"])

    def survey(self, label: Callable[[Any], Any], notes: list[str], alone: bool = False) -> Survey:
        """With `alone`, no scan's reading depends on the scans that happen to come with it."""
        scan = np.repeat(np.arange(len(self.heard), dtype=np.int32), self.heard)
        dbm = np.array(self.dbm, float)
        judge = signals.in_range if alone else signals.readings_among
        kept = judge(dbm, lambda n: self.places[scan[n]], notes)
        codes, spelled = pd.factorize(np.array(self.aps, object))
        names, merged = np.unique(
            np.array([*map(_canonical, spelled)], object), return_inverse=True
        )
        ap = pd.Categorical.from_codes(merged[codes[kept]], pd.Index(names, "str"), validate=False)
        time, device = np.array(self.times, "datetime64[ms]"), label(np.array(self.devices, object))
        return Survey(
            pd.DataFrame({"time": time, "device": device}, copy=False),
            pd.DataFrame({"scan": scan[kept], "ap": ap, "dbm": dbm[kept]}, copy=False),
            source={"format": "FIND3 export", "notes": notes},
        )


def _dbm(ap: str, value: Any) -> float:
    if value is not None and not re.fullmatch(r"-?\d+\.?\d*", str(value)):
        raise ValueError(f"{value!r} for {ap} is not a signal in dBm")
    return np.nan if value is None else float(value)


def _milliseconds(time: Any) -> int:
    """FIND3 writes milliseconds since 1970, and 0 for no time. Other programs vary."""
    if type(time) in (int, float) and 0 < time < 1e14:
        return round(time if time > 1e11 else time * 1000)
    if time in (None, 0, ""):
        return _NO_TIME
    try:
        return int(cells.times(np.array([str(time)], object)).astype(np.int64)[0])
    except cells.BadCell as bad:
        raise ValueError(f"{time!r} {bad}") from None
