"""The role of each column, from its contents where its name does not tell."""

import re
from collections.abc import Mapping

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
        unused = (None, "signal") if "scan" in roles else (None, "signal", "id")
        return ["ignore" if role in unused else str(role) for role in roles]
    for column in _signal_columns(sheet, roles, unheard):
        roles[column] = "signal"
    if "signal" not in roles:
        raise NoSurvey(
            f"{sheet.name}: no signal columns; expected a column of dBm for each AP, or columns "
            f"such as bssid and rssi (name others with --column NAME=ROLE). {RECIPE}"
        )
    unused = (None, "radio", *READING_COLUMNS[1:])
    return ["ignore" if role in unused else str(role) for role in roles]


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
    return any(cells.tidy(str(cell)) for cell in pd.factorize(column)[1])


def _signal_columns(sheet: Sheet, roles: list[str | None], unheard: float | None) -> list[int]:
    """The columns of unfamiliar name that hold mostly dBm and do not behave like coordinates."""
    found = {}
    for column in (n for n, role in enumerate(roles) if role is None):
        values = _leading_numbers(sheet.columns[column])
        marked = np.isnan(values) | (values == 100) | (values == 0) | (values == unheard)
        heard = values[~marked & (values >= WEAKEST)]
        heard = -np.abs(heard) if SAYS_DBM.search(sheet.headers[column]) else heard
        if (
            ((heard >= WEAKEST) & (heard <= -15)).mean() > 0.6
            if len(heard)
            else (values == 100).all()
        ):
            found[column] = values
    known = [
        _leading_numbers(sheet.columns[n])
        for n, role in enumerate(roles)
        if role == "signal" and found
    ]
    placed = "x" in roles or "longitude" in roles
    axes = _coordinates_among(found, known[:50], placed)
    if len(axes) > 1 and not placed:
        first, second = (sheet.headers[column] for column in axes[:2])
        raise InputError(
            f"{sheet.name}: {first!r} and {second!r} look like coordinates, not APs. Say so "
            f"with --column '{first}=x' --column '{second}=y', or give them the role signal"
        )
    return [column for column in found if column not in axes]


def _coordinates_among(
    found: dict[int, np.ndarray], known: list[np.ndarray], placed: bool
) -> list[int]:
    """A coordinate is never unheard. It holds still while signals flicker, or has decimals where
    they have none, or is the odd name out in a table whose other columns say no position."""
    columns = [*found.values(), *known]
    if not found or len(columns[0]) < 6:
        return []
    still = np.array([(np.diff(values) == 0).mean() for values in columns])
    fractional = np.array([(values % 1 > 0).mean() for values in columns])
    odd = (still >= 0.5) & (np.sort(still)[len(still) // 3] < 0.3)
    odd |= (fractional > 0.3) & (np.median(fractional) == 0)
    axes = []
    for is_odd, (column, values) in zip(odd, found.items(), strict=False):
        always = ((values > -100) & (values != 100)).mean() > 0.95
        levels = np.unique(values)
        on_grid = (
            2 < len(levels) <= len(values) / 2
            and np.ptp(np.diff(levels)) < 1e-6 < np.diff(levels)[0] - 1
        )
        if always and (is_odd or on_grid or (len(known) > len(found) and not placed)):
            axes.append(column)
    return axes


def _leading_numbers(column: Cells) -> np.ndarray:
    """The number that each cell starts with; 1 for other text with a digit, which is no signal."""
    if column.dtype.kind in "iuf":
        return np.asarray(column, float)

    def leading(text: str) -> float:
        number = re.match(r"-?\d+([.,]\d+)?", cells.tidy(text))
        return (
            float(number[0].replace(",", "."))
            if number
            else 1
            if re.search(r"\d", text)
            else np.nan
        )

    return cells.each_distinct(lambda texts: np.array([leading(text) for text in texts]), column)
