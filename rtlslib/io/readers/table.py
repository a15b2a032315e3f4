"""Wide tables (a row a scan) and long tables (a row a reading)."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import macs
from rtlslib.errors import InputError
from rtlslib.io.readers import cells, signals
from rtlslib.io.readers.columns import METRES, ap_name, assign_roles, split_unit
from rtlslib.io.readers.grouping import number_scans
from rtlslib.io.readers.sheet import Sheet
from rtlslib.survey import ACCESS_POINT, AD_HOC, READING_COLUMNS, SCAN_COLUMNS, Survey


def read_table(sheet: Sheet, given: Mapping[str, str], unheard: float | None) -> Survey:
    roles = roles_of(sheet, given)
    long = "ap" in roles and "dbm" in roles
    if sheet.table.empty:
        raise InputError(f"{sheet.name}: there are no scans below the header")
    if not long:
        roles = [role or _role_by_content(sheet, n, unheard) for n, role in enumerate(roles)]
        if "signal" not in roles:
            raise InputError(
                f"{sheet.name}: no signal columns; expected a column of dBm for each AP, or "
                "columns such as bssid and rssi (name others with --column NAME=ROLE)"
            )
    elif "scan" not in roles:  # a bare "id" numbers a long table's rows, not its scans
        roles = ["ignore" if role == "id" else role for role in roles]
    unused = ("signal",) if long else READING_COLUMNS[1:]
    roles = ["ignore" if role in unused else role for role in roles]

    rows, degrees = parse_columns(sheet, roles)
    if long:
        scans, readings = _long(sheet, rows, roles.index("dbm"), unheard)
    else:
        scans, readings = rows, _wide(sheet, roles, unheard)
    if "scan" in scans and "id" not in scans and scans["scan"].tolist() != list(range(len(scans))):
        scans = scans.assign(id=scans["scan"])
    scans = scans[[name for name in SCAN_COLUMNS if name in scans and scans[name].notna().any()]]

    named = list(zip(sheet.headers, roles, strict=True))
    if left_out := [header for header, role in named if header and role in (None, "ignore")]:
        sheet.notes.append(f"Columns left out, as neither labels nor dBm: {', '.join(left_out)}.")
    source = {
        "format": "long table" if long else "wide table",
        "columns": {name: role for name, role in named if role not in (None, "ignore", "signal")},
        "notes": sheet.notes,
    }
    return Survey(scans, readings, degrees=degrees, source=source)


def roles_of(sheet: Sheet, given: Mapping[str, str]) -> list[str | None]:
    try:
        return assign_roles(sheet.headers, given)
    except InputError as error:
        raise InputError(f"{sheet.name}: {error}") from None


def parse_columns(sheet: Sheet, roles: list[str | None]) -> tuple[pd.DataFrame, bool]:
    """Every column that is not a signal, under its role; and whether x and y are degrees."""
    number = partial(cells.numbers, decimal_comma=sheet.decimal_comma)
    parsers: dict[str | None, Callable[[pd.Series], pd.Series]] = {
        **dict.fromkeys(("x", "y", "longitude", "latitude", "count", "share"), number),
        **dict.fromkeys(
            ("scan", "id", "floor", "building", "device", "user", "walk"), cells.labels
        ),
        "room": partial(cells.labels, whole_numbers=False),
        "time": cells.times,
        "date": cells.times,
        "heading": partial(cells.headings, decimal_comma=sheet.decimal_comma),
        "frequency": lambda column: _megahertz(number(column)),
        "ssid": lambda column: cells.texts(column).astype("category"),
        "mode": partial(cells.each_distinct, _modes),
        "ap": partial(cells.each_distinct, _ap_names),
    }
    rows = pd.DataFrame(
        {role: sheet.parse(n, parsers[role]) for n, role in enumerate(roles) if role in parsers},
        index=pd.RangeIndex(len(sheet.table)),
        copy=False,
    )
    if "heading" in rows and rows["heading"].abs().max() < 6.3 and (rows["heading"] % 1).any():
        rows["heading"] = np.degrees(rows["heading"]) % 360
    if "date" in rows:
        clock = rows.get("time", rows["date"])
        dateless = clock.dt.year == 1970
        rows["time"] = clock.mask(dateless, rows["date"] + (clock - clock.dt.normalize()))

    pair = ("x", "y") if "x" in rows or "y" in rows else ("longitude", "latitude")
    if (pair[0] in rows) != (pair[1] in rows):
        raise InputError(f"{sheet.name}: needs both {pair[0]} and {pair[1]}, or neither")
    if pair[0] not in rows:
        return rows, False
    for axis, role in zip("xy", pair, strict=True):
        rows[axis] = rows[role] * METRES.get(split_unit(sheet.headers[roles.index(role)])[1], 1)
    # No building spans half a degree, or as little as five centimetres.
    on_earth = rows["x"].abs().max() <= 180 and rows["y"].abs().max() <= 90
    sites = rows[["x", "y"]].groupby(rows.get("building", np.zeros(len(rows))), dropna=False)
    span = (sites.max() - sites.min()).max(axis=None) if on_earth else np.inf
    return rows, bool(0 < span < 0.05 if pair[0] == "x" else span < 0.5)


def _megahertz(frequency: pd.Series) -> pd.Series:
    return frequency.mask(frequency > 1e6, frequency / 1e6).mask(frequency < 100, frequency * 1e3)


def _modes(text: pd.Series) -> pd.Series:
    ad_hoc = text.str.strip().str.lower().str.fullmatch(r"1(\.0)?|ad.?hoc|ibss")
    return pd.Series(np.where(ad_hoc, AD_HOC, ACCESS_POINT), dtype=np.int8)


def _ap_names(text: pd.Series) -> pd.Series:
    names = cells.texts(text).map(macs.canonical, na_action="ignore")
    return names.mask(names == "").astype("str").astype("category")


def _role_by_content(sheet: Sheet, column: int, unheard: float | None) -> str:
    """A column of unfamiliar name is an AP if it holds mostly dBm."""
    values = sheet.table[column]
    filled = values.notna()
    if not pd.api.types.is_numeric_dtype(values):
        text = values.astype("str").str.replace("\u2212", "-").str.strip()
        values, filled = text.str.extract(r"^(-?\d+)")[0].astype(float), text.str.contains(r"\d")
    filled &= ~(values.isin([100, 0, unheard]) | (values < signals.WEAKEST))
    if filled.any():
        return "signal" if values[filled].between(signals.WEAKEST, -15).mean() > 0.6 else "ignore"
    return "signal" if (values == 100).all() else "ignore"


def _signals(sheet: Sheet, columns: list[int], unheard: float | None) -> sparse.coo_array:
    """The readings in these columns, row by row."""
    table = sheet.table[columns]
    number = partial(cells.numbers, decimal_comma=sheet.decimal_comma)
    for column, kind in table.dtypes.items():
        if not (isinstance(kind, np.dtype) and kind.kind in "if"):
            table[column] = sheet.parse(column, number)
    try:
        cell, dbm = signals.heard(table.to_numpy().ravel("F"), unheard)
    except cells.BadCell as bad:
        column, row = divmod(bad.row, len(table))
        raise sheet.refusal(row, columns[column], bad) from None
    places = (cell % len(table), cell // len(table))
    return sparse.csr_array((dbm, places), shape=table.shape).tocoo()


def _wide(sheet: Sheet, roles: list[str | None], unheard: float | None) -> pd.DataFrame:
    columns = [n for n, role in enumerate(roles) if role == "signal"]
    names = pd.Categorical([ap_name(sheet.headers[n]) for n in columns])
    if (again := pd.Series(names).duplicated()).any():
        raise InputError(f"{sheet.name}: two columns name the AP {names[again.argmax()]!r}")
    by_scan = _signals(sheet, columns, unheard)
    readings = pd.DataFrame(
        {"scan": by_scan.row.astype(np.int32), "ap": names[by_scan.col], "dbm": by_scan.data}
    )
    gaps = len(sheet.table) * len(columns) - len(readings)
    marker = signals.hidden_marker(readings["dbm"].to_numpy(), gaps) if unheard is None else None
    if marker is not None:
        sheet.notes.append(f"{marker:g} is read as unheard; --unheard names another marker.")
        readings = readings[readings["dbm"] != marker]
    if silent := np.count_nonzero(np.bincount(by_scan.col, minlength=len(columns)) == 0):
        sheet.notes.append(f"APs left out because no scan hears them: {silent}.")
    return readings


def _long(
    sheet: Sheet, rows: pd.DataFrame, dbm_column: int, unheard: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    found = _signals(sheet, [dbm_column], unheard)
    heard, dbm = found.row, found.data
    if (nameless := rows["ap"].isna().to_numpy()[heard]).any():
        raise sheet.refusal(heard[nameless][0], dbm_column, "belongs to no AP")
    if silent := int(rows["ap"].notna().sum()) - len(heard):
        sheet.notes.append(f"Rows left out because their signal is blank or unheard: {silent}.")
    scan = number_scans(rows)
    readings = rows[[name for name in READING_COLUMNS[1:] if name in rows]].iloc[heard]
    readings = readings.assign(scan=scan[heard], dbm=dbm)
    scans = rows[~pd.Series(scan).duplicated()]
    return scans, readings[[name for name in READING_COLUMNS if name in readings]]
