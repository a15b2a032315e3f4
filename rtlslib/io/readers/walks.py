"""Indoor Location Competition 2.0 logs: a walk a file, as `MS<tab>TYPE_...<tab>values` lines."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rtlslib import macs
from rtlslib.errors import InputError
from rtlslib.io.readers import cells
from rtlslib.io.readers.signals import STRONGEST, WEAKEST
from rtlslib.io.readers.source import File
from rtlslib.survey import Survey

SIGNATURE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(\d+\tTYPE_[A-Z]|#\tstartTime:)", re.M)
STALE_AFTER = 10_000  # ms; a phone repeats what it last heard of an AP for much longer
SENSORS = {
    "TYPE_ACCELEROMETER": "accelerometer",
    "TYPE_GYROSCOPE": "gyroscope",
    "TYPE_MAGNETIC_FIELD": "magnetic",
    "TYPE_ROTATION_VECTOR": "rotation",
}
_FIELDS = {"TYPE_WAYPOINT": 4, "TYPE_WIFI": 7, "TYPE_BEACON": 9} | dict.fromkeys(SENSORS, 5)
_HEADER = {"floor": ["FloorName"], "building": ["SiteName"], "device": ["Brand", "Model"]}
_NUMBER = r"^[+-]?(\d{1,15}\.?\d*|\.\d+)([eE][+-]?\d\d?)?$"

Columns = dict[str, np.ndarray]


def is_walk(file: File) -> bool:
    return bool(SIGNATURE.search(file.data[: 2**16]))


def read_walks(files: list[File], path: object) -> Survey:
    """One survey from the logs among these files."""
    logs = [file for file in files if is_walk(file)]
    notes = [f"{PurePath(file.name).name} is not a walk." for file in files if not is_walk(file)]
    scans: list[pd.DataFrame] = []
    readings, sensors, lines, stale = [], [], 0, 0
    aps: dict[str, int] = {}
    ssids: dict[str, int] = {}
    for number, (file, name) in enumerate(zip(logs, _walk_names(logs), strict=True)):
        log = _Log(file)
        times, heard = log.scans(aps, ssids)
        notes += [f"{name}: {note}" for note in log.notes]
        lines, stale = lines + log.lines, stale + log.stale
        if not len(times):
            notes.append(f"{name}: holds no Wi-Fi scan.")
            continue
        readings.append(heard | {"scan": heard["scan"] + sum(map(len, scans))})
        scans.append(pd.DataFrame({"time": times, **log.place(times), **log.header, "walk": name}))
        sensors += [part | {"walk": np.full(len(part["x"]), number)} for part in log.sensors()]
    if not scans:
        raise InputError(f"{path}: holds no Wi-Fi scan (no TYPE_WIFI line)")

    table = pd.concat(scans, ignore_index=True).dropna(axis=1, how="all")
    table["time"] = table["time"].to_numpy().astype("datetime64[ms]")
    table = table.assign(**{name: cells.labels(table[name]) for name in _HEADER if name in table})
    heard_table, samples = _stack(readings), _stack(sensors)
    spelled = pd.Categorical([macs.canonical(ap) for ap in aps])
    heard_table["ap"] = spelled.take(heard_table["ap"].to_numpy())
    named = pd.Categorical(pd.array([ssid or None for ssid in ssids], "str"))
    heard_table["ssid"] = named.take(heard_table["ssid"].to_numpy(), allow_fill=True)
    samples["walk"] = pd.Categorical.from_codes(samples["walk"], _walk_names(logs))
    samples["sensor"] = pd.Categorical.from_codes(samples["sensor"], list(SENSORS.values()))
    if stale:
        notes.append(f"{stale:,} readings older than {STALE_AFTER / 1000:g} s are left out.")
    if "x" in table and (outside := table["x"].isna().sum()):
        notes.append(f"{outside:,} scans lie outside their walk's waypoints and have no position.")
    source = {"format": "walk logs", "lines": lines, "stale": stale, "notes": notes, "parts": []}
    return Survey(table, heard_table, sensors=samples if len(samples) else None, source=source)


def _stack(parts: list[Columns]) -> pd.DataFrame:
    return pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})


def _walk_names(files: list[File]) -> list[str]:
    """Each file's name, with as many of its folders as tell the walks apart."""
    paths = [re.sub(r"(\.\w+)?(\.gz|\.bz2|\.xz)?$", "", file.name, count=1) for file in files]
    parts = [PurePath(path).parts for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(names := ["/".join(each[-depth:]) for each in parts])) == len(files):
            return names
    return [file.name for file in files]


class _Log:
    """One file, split into fields. A line is known by its row, counted from zero."""

    def __init__(self, file: File) -> None:
        self.file, self.stale = file, 0
        self.notes: list[str] = []
        data = file.unix_lines()
        last = data[data.rfind(b"\n") + 1 :]
        if _is_cut_off(last):
            self.notes.append(file.cut_off(data.count(b"\n") + 1))
            data = data.removesuffix(last)
        try:
            lines = pc.split_pattern(pa.array([data]).cast(pa.string()), "\n").values
        except pa.ArrowInvalid:
            file.text()  # raises, naming the line
            raise
        lines = pc.ascii_trim(lines, " \t")
        self.lines = len(lines) - data.endswith(b"\n")
        split = pc.split_pattern(lines, "\t")
        self.fields, self.starts = split.values, split.offsets.to_numpy()

        comment = pc.starts_with(lines, "#")
        self.header = _header("\t".join(lines.filter(comment).to_pylist()))
        rows = np.flatnonzero(~np.asarray(comment) & (np.asarray(pc.binary_length(lines)) > 0))
        self._refuse(rows, np.diff(self.starts)[rows] < 2, "is not a time and a TYPE_ record")
        kinds = self._texts(rows, 1).dictionary_encode()
        names, codes = kinds.dictionary.to_pylist(), kinds.indices.to_numpy()
        untyped = np.array([not name.startswith("TYPE_") for name in names], bool)
        self._refuse(rows, untyped[codes], "is not a time and a TYPE_ record")
        self.rows = {
            kind: rows[codes == (names.index(kind) if kind in names else -1)] for kind in _FIELDS
        }
        for kind, found in self.rows.items():
            short = np.diff(self.starts)[found] < _FIELDS[kind]
            self._refuse(found, short, f"has fewer than the {_FIELDS[kind]} fields of {kind}")

    def scans(self, aps: dict[str, int], ssids: dict[str, int]) -> tuple[np.ndarray, Columns]:
        """The times of the Wi-Fi scans, and their fresh readings; names are numbered as met."""
        wifi, beacons = self.rows["TYPE_WIFI"], self.rows["TYPE_BEACON"]
        times, scan = np.unique(self._times(wifi), return_inverse=True)
        beacon_times = self._times(beacons)
        heard = {
            "scan": np.r_[scan, np.searchsorted(times, beacon_times)],
            "ap": np.r_[self._codes(wifi, 3, aps), self._codes(beacons, 8, aps)],
            "dbm": np.r_[self._numbers(wifi, 4), self._numbers(beacons, 6)],
            "ssid": np.r_[self._codes(wifi, 2, ssids), np.full(len(beacons), -1)],
            "frequency": np.r_[self._numbers(wifi, 5), np.full(len(beacons), np.nan)],
        }
        # A beacon after the last scan has no scan to join.
        age = np.r_[times, np.inf][heard["scan"]] - np.r_[self._numbers(wifi, 6), beacon_times]
        signal = (heard["dbm"] >= WEAKEST) & (heard["dbm"] <= STRONGEST)
        if not signal.all():
            self.notes.append(
                f"{(~signal).sum():,} readings are no signal in dBm and are left out."
            )
        self.stale = int((age[np.isfinite(age)] > STALE_AFTER).sum())
        kept = signal & (age <= STALE_AFTER)
        return times, {name: column[kept] for name, column in heard.items()}

    def place(self, times: np.ndarray) -> Columns:
        """Where the walker was, going at an even pace from one waypoint to the next."""
        rows = self.rows["TYPE_WAYPOINT"]
        if not len(rows):
            return {}
        marked, first = np.unique(self._times(rows), return_index=True)
        return {
            axis: np.interp(times, marked, self._numbers(rows, field)[first], np.nan, np.nan)
            for field, axis in enumerate("xy", start=2)
        }

    def sensors(self) -> list[Columns]:
        """The samples of each sensor, in time order."""
        parts = []
        for code, kind in enumerate(SENSORS):
            rows = self.rows[kind]
            times = self._times(rows)
            order = np.argsort(times, kind="stable")
            part = {
                "time": times[order].astype("datetime64[ms]"),
                "sensor": np.full(len(rows), code),
            }
            parts.append(part | {a: self._numbers(rows, n)[order] for n, a in enumerate("xyz", 2)})
        return parts

    def _texts(self, rows: np.ndarray, field: int) -> pa.Array:
        return self.fields.take(self.starts[rows] + field)

    def _codes(self, rows: np.ndarray, field: int, known: dict[str, int]) -> np.ndarray:
        encoded = self._texts(rows, field).dictionary_encode()
        codes = [known.setdefault(name, len(known)) for name in encoded.dictionary.to_pylist()]
        return np.array(codes, int)[encoded.indices.to_numpy()]

    def _numbers(self, rows: np.ndarray, field: int) -> np.ndarray:
        texts = self._texts(rows, field)
        try:
            numbers = texts.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:  # only now is it worth looking at each one
            texts = pc.utf8_trim_whitespace(texts)
            valid = pc.match_substring_regex(texts, _NUMBER)
            numbers = pc.if_else(valid, texts, "nan").cast(pa.float64()).to_numpy()
        self._refuse(rows, ~(np.abs(numbers) < 1e14), f"has no number in field {field + 1}")
        return numbers

    def _times(self, rows: np.ndarray) -> np.ndarray:
        return self._numbers(rows, 0).astype(np.int64)

    def _refuse(self, rows: np.ndarray, wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            row = rows[wrong.argmax()]
            text = " ".join(self.fields[self.starts[row] : self.starts[row + 1]].to_pylist())
            raise self.file.error(f"{text[:80]!r} {cause}", row + 1)


def _is_cut_off(last: bytes) -> bool:
    """Whether a last line that has no line break lacks more than that."""
    if not last.strip() or last.startswith(b"#"):
        return False
    fields = last.decode(errors="replace").split("\t")
    if len(fields) < 3 or fields[1] not in _FIELDS:
        return len(fields) < 3
    if fields[1] == "TYPE_WAYPOINT" and len(fields) == 4:  # 14 may be what is left of 146.6
        return not re.match(_NUMBER, fields[3]) or ("." in fields[2] and "." not in fields[3])
    if fields[1] == "TYPE_WIFI" and len(fields) == 7:
        return len(fields[6]) < len(fields[0]) - 1
    return len(fields) <= _FIELDS[fields[1]]  # the others end in a field that is not needed


def _header(comments: str) -> dict[str, str]:
    given = {key: value.strip() for key, value in re.findall(r"(\w+):([^\t]*)", comments)}
    named = {role: " ".join(filter(None, map(given.get, keys))) for role, keys in _HEADER.items()}
    return {role: name for role, name in named.items() if name}
