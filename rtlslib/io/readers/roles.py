"""The role of each column, from its contents where its name does not tell."""

import re
from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd

from rtlslib import macs
from rtlslib.errors import InputError, about
from rtlslib.io.readers import cells
from rtlslib.io.readers.cells import Cells
from rtlslib.io.readers.columns import assign_roles
from rtlslib.io.readers.sheet import Sheet
from rtlslib.io.readers.signals import WEAKEST
from rtlslib.io.readers.source import RECIPE, NoSurvey
from rtlslib.survey import READING_COLUMNS

SAYS_DBM = re.compile("rss|dbm", re.I)


def survey_roles(sheet: Sheet, given: Mapping[str, str], unheard: float | None) -> list[str]:
    """A long table's roles include `ap` and `dbm`, and a wide table's `signal`."""
    with about(sheet.name):
        roles = assign_roles(sheet.headers, given)
    if not len(sheet):
        raise NoSurvey(f"{sheet.name}: there are no scans below the header")
    if "dbm" in roles:
        _find_ap_column(sheet, roles)
    if "ap" in roles and "dbm" in roles:
        # A bare "id" numbers a long table's rows, not its scans.
        return _ignoring(roles, "signal", *([] if "scan" in roles else ["id"]))
    for column in _signal_columns(sheet, roles, unheard):
        roles[column] = "signal"
    if "signal" not in roles:
        raise NoSurvey(
            f"{sheet.name}: no signal columns; expected a column of dBm for each AP, or columns "
            f"such as bssid and rssi (name others with --column NAME=ROLE). {RECIPE}"
        )
    return _ignoring(roles, "radio", *READING_COLUMNS[1:])


def _ignoring(roles: list[str | None], *unused: str) -> list[str]:
    return [role if role and role not in unused else "ignore" for role in roles]


def _find_ap_column(sheet: Sheet, roles: list[str | None]) -> None:
    """Where no column is named for the APs, or it is blank, one of MACs serves, else the SSID."""
    if "ap" in roles:
        if "ssid" not in roles or _filled(sheet.columns[roles.index("ap")]):
            return
        if not _filled(sheet.columns[roles.index("ssid")]):
            return
        roles[roles.index("ap")] = "ignore"
    for column, role in enumerate(roles):
        if role in (None, "ignore") and _holds_macs(sheet.columns[column]):
            roles[column] = "ap"
            return
    if "ssid" in roles:
        roles[roles.index("ssid")] = "ap"
        sheet.notes.append("There is no BSSID, so APs that share an SSID count as one.")


def _holds_macs(column: Cells) -> bool:
    top = [str(cell).strip().lower() for cell in column[:20]]
    found = [cell for cell in top if macs.MAC.fullmatch(cell) and len(cell) > 12]
    return len(set(found)) > 1 and len(found) > len(top) / 2


def _filled(column: Cells) -> bool:
    return any(cells.tidy(str(cell)) for cell in column if cell is not pd.NA)


def _signal_columns(sheet: Sheet, roles: list[str | None], unheard: float | None) -> list[int]:
    """The columns of unfamiliar name that hold mostly dBm and do not behave like coordinates."""
    found = {}
    for column in (n for n, role in enumerate(roles) if role is None):
        values = _leading_numbers(sheet.columns[column])
        heard = values[(values >= WEAKEST) & ~np.isin(values, [0, 100, unheard or 0])]
        heard = -np.abs(heard) if SAYS_DBM.search(sheet.headers[column]) else heard
        if (heard <= -15).mean() > 0.6 if len(heard) else (values == 100).all():
            found[column] = values
    if not found:
        return []
    known = [column for column, role in enumerate(roles) if role == "signal"][:50]
    table = np.array([*found.values(), *(_leading_numbers(sheet.columns[n]) for n in known)])
    axes = list(compress(found, _like_coordinates(table)))
    if len(axes) > 3 or np.ptp(axes or 0) >= max(len(axes), 1):  # x, y and z stand together
        axes = []
    if "x" in roles or "longitude" in roles:
        axes = axes if len(axes) == 2 else []
    elif len(axes) > 1:
        first, second = (sheet.headers[column] for column in axes[:2])
        raise InputError(
            f"{sheet.name}: {first!r} and {second!r} look like coordinates, not APs. Say so with "
            f"--column '{first}=x' --column '{second}=y', or give them the role signal"
        )
    return [column for column in found if column not in axes]


def _like_coordinates(columns: np.ndarray) -> np.ndarray:
    """A coordinate is never unheard. Unlike most signals beside it, it holds still from row to
    row, or has decimals, or takes a few evenly spaced values."""

    def on_grid(values: np.ndarray) -> bool:
        levels, counts = np.unique(values, return_counts=True)
        steps = np.diff(levels)
        return bool(len(steps) > 1 and counts.min() > 2 and np.ptp(steps) < 1e-6 and steps[0] > 1)

    heard = (columns > -100) & (columns != 100) & (columns != 0)
    still = ((np.diff(columns) == 0) & heard[:, 1:]).sum(axis=1) / heard.sum(axis=1).clip(1)
    decimals = (columns % 1 > 0).mean(axis=1)
    signs = [
        (columns.shape[1] > 5) & (still >= 0.5) & (np.sort(still)[len(still) // 3] < 0.3),
        (decimals > 0.3) & ((decimals > 0).mean() <= 0.5),
        np.array([on_grid(values) for values in columns]),
    ]
    odd = np.any([sign & (sign.mean() <= 0.5) for sign in signs], axis=0)
    return odd & ((heard | (columns == 0)).mean(axis=1) > 0.95)


def _leading_numbers(column: Cells) -> np.ndarray:
    """The number that each cell starts with; 1 for other text with a digit, which is no signal."""
    if column.dtype.kind in "iuf":
        return np.asarray(column, float)

    def leading(text: str) -> float:
        if number := re.match(r"-?\d+([.,]\d+)?", cells.tidy(text)):
            return float(number[0].replace(",", "."))
        return 1 if re.search(r"\d", text) else np.nan

    return cells.each_distinct(lambda texts: np.array([leading(text) for text in texts]), column)
