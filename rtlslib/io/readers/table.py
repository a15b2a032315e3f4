"""Wide tables (a row a scan) and long tables (a row a reading)."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from rtlslib import macs
from rtlslib.errors import InputError
from rtlslib.io.readers import cells, signals
from rtlslib.io.readers.cells import Cells
from rtlslib.io.readers.columns import METRES, ap_name, length_unit, split_unit
from rtlslib.io.readers.grouping import number_scans
from rtlslib.io.readers.roles import SAYS_DBM, survey_roles
from rtlslib.io.readers.sheet import Sheet
from rtlslib.io.readers.source import RECIPE, listing
from rtlslib.survey import ACCESS_POINT, AD_HOC, READING_COLUMNS, SCAN_COLUMNS, Survey
from rtlslib.writing import FORMULA_START

_GUARD = re.compile(f"^'(?={FORMULA_START})")  # keeps a spreadsheet from running a cell
# What macOS, Android and iOS give for a BSSID without the permission to see it.
_HIDDEN = re.compile(r"<?redacted>?|<unknown.*>|0[02](:00){5}")


def read_table(sheet: Sheet, given: Mapping[str, str], unheard: float | None) -> Survey:
    """The survey in a table, yet to be `screened`."""
    roles = survey_roles(sheet, given, unheard)
    if "radio" in roles:
        masts = _matches(r"gsm|cdma|wcdma|umts|lte|nr|5g", sheet.columns[roles.index("radio")])
        if masts.any():
            sheet = sheet.take(np.flatnonzero(~masts))
            sheet.notes.append(f"Rows left out because they are of mobile networks: {masts.sum()}.")
    rows = parse_columns(sheet, roles)
    if "dbm" in roles:
        first, readings = _long(sheet, rows, roles, unheard)
    else:
        first, readings = np.arange(len(sheet)), _wide(sheet, roles, unheard)
    scans = {name: rows[name][first] for name in ("scan", *SCAN_COLUMNS) if name in rows}
    if (ids := scans.pop("scan", None)) is not None and ids.tolist() != list(range(len(ids))):
        scans = {"id": ids} | scans
    scans = {name: column for name, column in scans.items() if not pd.isna(column).all()}

    named = list(zip(sheet.headers, roles, strict=True))
    if left_out := [header for header, role in named if header and role == "ignore"]:
        sheet.notes.append(
            f"Columns left out, as neither labels nor dBm: {listing(left_out, most=20)}."
        )
    source = {
        "format": "long table" if "dbm" in roles else "wide table",
        "columns": {name: role for name, role in named if role not in ("ignore", "signal")},
        "notes": sheet.notes,
        "place": lambda scan: sheet.place(first[scan]),
    }
    unit = length_unit(sheet.headers[roles.index("x")]) if "x" in roles else ""
    return Survey(
        pd.DataFrame(scans, pd.RangeIndex(len(first))),
        readings,
        degrees="x" not in roles and "longitude" in roles,
        source=source,
        unit="m" if unit in METRES else unit,
    )


def parse_columns(sheet: Sheet, roles: list[str]) -> dict[str, Cells]:
    """Every column that is not a signal, under its role. Coordinates become `x` and `y`."""

    def text(cell: str) -> str:
        return _GUARD.sub("", cell.strip()) if sheet.separator else cell.strip()

    def header(role: str) -> str:
        return sheet.headers[roles.index(role)]

    number = partial(cells.numbers, decimal_comma=sheet.separator == ";")
    label = partial(cells.labels, spell=text)
    parsers: dict[str, Callable[[Cells], Cells]] = {
        **dict.fromkeys(("x", "y", "longitude", "latitude", "count", "share"), number),
        **dict.fromkeys(("scan", "id", "floor", "building", "device", "user", "walk"), label),
        "visit": label,
        "room": partial(label, numbered=False),
        "time": lambda column: cells.times(column, split_unit(header("time"))[1]),
        "date": cells.times,
        "heading": lambda column: number(cells.compass_points(column)),
        "frequency": lambda column: _megahertz(number(column)),
        "ssid": partial(cells.categories, spell=lambda cell: normalize("NFC", text(cell))),
        "mode": lambda column: np.where(
            _matches(r"1(\.0)?|ad.?hoc|ibss", column), np.int8(AD_HOC), np.int8(ACCESS_POINT)
        ),
        "ap": partial(cells.categories, spell=lambda cell: macs.canonical(text(cell))),
    }
    rows = {role: sheet.parse(n, parsers[role]) for n, role in enumerate(roles) if role in parsers}
    if "date" in rows:
        clock = rows.get("time", rows["date"])
        dateless = clock < np.datetime64("1970-01-02")
        rows["time"] = np.where(dateless, rows["date"] + clock.astype("timedelta64[ms]"), clock)

    pair = ("x", "y") if "x" in rows or "y" in rows else ("longitude", "latitude")
    if (pair[0] in rows) != (pair[1] in rows):
        raise InputError(f"{sheet.name}: needs both {pair[0]} and {pair[1]}, or neither")
    for axis, role in zip("xy", pair, strict=True):
        if role in rows:
            rows[axis] = rows[role] * METRES.get(length_unit(header(role)), 1)
    if "heading" in rows and _in_radians(rows, split_unit(header("heading"))[1]):
        sheet.notes.append("Headings are read as radians.")
        rows["heading"] = np.degrees(rows["heading"]).round(2) % 360
    return rows


def _megahertz(frequency: np.ndarray) -> np.ndarray:
    """From Hz, MHz or GHz."""
    return np.select(
        [frequency > 1e6, frequency < 100], [frequency / 1e6, frequency * 1e3], frequency
    )


def _matches(pattern: str, column: Cells) -> np.ndarray:
    return cells.each_distinct(
        lambda texts: np.array([bool(re.fullmatch(pattern, cells.tidy(t))) for t in texts]), column
    )


def _in_radians(rows: dict[str, Cells], unit: str) -> bool:
    """Fractions within one turn are radians. So are a robot's, which count on past a turn, if
    they follow the direction of its steps."""
    if unit.startswith(("rad", "deg", "°")):
        return unit.startswith("rad")
    turned = np.abs(rows["heading"][np.abs(rows["heading"]) > 0])
    if not len(turned) or (turned % 1 > 0).mean() <= 0.5:
        return False
    steps = (
        np.diff(rows["x"] + 1j * rows["y"]) if "x" in rows else np.zeros(len(rows["heading"]) - 1)
    )
    moved = (np.abs(steps) > 0) & ~np.isnan(rows["heading"][1:])
    course, heading = np.angle(steps[moved]), rows["heading"][1:][moved]

    def agreement(angle: np.ndarray) -> float:  # whichever way it turns, from whichever axis
        return max(abs(np.exp(1j * (course + sign * angle)).mean()) for sign in (1, -1))

    follows = len(course) > 50 and agreement(heading) > agreement(np.radians(heading)) + 0.3
    return follows or (turned < 6.3).mean() > 0.9


def _signals(
    sheet: Sheet, columns: list[int], unheard: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The readings in these columns, row by row: each one's row, place in `columns` and dBm."""
    number = partial(cells.numbers, decimal_comma=sheet.separator == ";")
    found = [sheet.columns[n] for n in columns]
    found = [
        each if isinstance(each, np.ndarray) and each.dtype.kind == "i" else sheet.parse(n, number)
        for n, each in zip(columns, found, strict=True)
    ]
    step = max(2**18 // len(columns), 2**11)  # few enough rows to stay in the CPU's cache

    def filled(start: int) -> tuple[np.ndarray, ...]:
        piece = np.array([each[start : start + step] for each in found]).T.ravel()
        at = np.flatnonzero((piece != 100) & ~np.isnan(piece)).astype(np.int32)
        row = at // len(columns)
        return row + start, at - row * len(columns), piece[at]

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        pieces = pool.map(filled, range(0, len(sheet) or 1, step))
    row, column, dbm = map(np.concatenate, zip(*pieces, strict=True))
    named = any(SAYS_DBM.search(sheet.headers[each]) for each in columns)
    if named and signals.lacks_signs(dbm[dbm != unheard]):
        sheet.notes.append("The signals have no minus sign; they are read as dBm below zero.")
        dbm = np.where((dbm == unheard) | np.isin(dbm, signals.MARKERS), dbm, 0.0 - np.abs(dbm))
    try:
        kept = signals.readings_among(dbm, lambda n: sheet.place(row[n]), sheet.notes, unheard)
    except cells.BadCell as bad:
        raise sheet.refusal(row[bad.row], columns[column[bad.row]], bad) from None
    return (row, column, dbm) if kept.all() else (row[kept], column[kept], dbm[kept])


def _wide(sheet: Sheet, roles: list[str], unheard: float | None) -> pd.DataFrame:
    columns = [n for n, role in enumerate(roles) if role == "signal"]
    names = pd.Categorical([ap_name(sheet.headers[n]) for n in columns])
    if len(names.categories) < len(names):
        twice = names[pd.Index(names).duplicated().argmax()]
        raise InputError(f"{sheet.name}: two columns name the AP {twice!r}")
    row, column, dbm = _signals(sheet, columns, unheard)
    gaps = len(sheet) * len(columns) - len(dbm)
    if markers := signals.hidden_markers(dbm, gaps) if unheard is None else []:
        sheet.notes.append(signals.marker_note(markers))
        row, column, dbm = (each[~np.isin(dbm, markers)] for each in (row, column, dbm))
    if silent := len(columns) - len(pd.unique(column)):
        sheet.notes.append(f"APs left out because no scan hears them: {silent}.")
    ap = pd.Categorical.from_codes(names.codes[column], dtype=names.dtype, validate=False)
    return pd.DataFrame({"scan": row, "ap": ap, "dbm": dbm.astype(float, copy=False)}, copy=False)


def _long(
    sheet: Sheet, rows: dict[str, Cells], roles: list[str], unheard: float | None
) -> tuple[np.ndarray, pd.DataFrame]:
    """The first row of each scan, and the readings."""
    heard, _, dbm = _signals(sheet, [roles.index("dbm")], unheard)
    if silent := np.count_nonzero(np.delete(rows["ap"].codes, heard) >= 0):
        if not len(heard):
            raise InputError(f"{sheet.name}: no row has a signal in dBm. {RECIPE}")
        sheet.notes.append(f"Rows without a usable signal are left out: {silent}.")
    hidden = [name for name in rows["ap"].categories if _HIDDEN.fullmatch(name)]
    if hidden and rows["ap"].isin(hidden).sum() > rows["ap"].notna().sum() / 2:
        raise InputError(
            f"{sheet.name}: the BSSIDs are hidden, as {hidden[0]!r}. macOS and Android redact "
            "them unless the scanning program may use location services; allow it and scan again"
        )
    rows["ap"] = rows["ap"].remove_categories(hidden)
    named = rows["ap"].codes[heard] >= 0
    if not named.all():
        where = listing(heard[~named], sheet.place)
        sheet.notes.append(f"Readings left out, as they name no AP: {where}.")
    scan, heard = number_scans(pd.DataFrame(rows, copy=False)), heard[named]
    readings = {name: rows[name][heard] for name in READING_COLUMNS[1:] if name in rows}
    readings |= {"scan": scan[heard], "dbm": dbm[named].astype(float)}
    first = np.flatnonzero(np.diff(np.maximum.accumulate(scan), prepend=-1))
    return first, pd.DataFrame(
        {n: readings[n] for n in READING_COLUMNS if n in readings}, copy=False
    )
