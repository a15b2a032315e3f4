"""Adding labelled scans to a survey file."""

import codecs
import math
import platform
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rtlslib.errors import InputError
from rtlslib.files import replacing
from rtlslib.io import nmcli
from rtlslib.io.readers import read_survey
from rtlslib.prepare.cleaning import without_ad_hoc
from rtlslib.prepare.misfits import stands_out
from rtlslib.survey import LABELS, Survey
from rtlslib.writing import to_csv

COLUMNS = ["scan", "time", "x", "y", *LABELS, "device", "ap", "ssid", "frequency", "dbm"]
_HEADER = ",".join(COLUMNS).encode()
_PATIENCE = 20  # cached repeats in a row, a second apart, before giving up


def capture_scans(
    path: Path, labels: dict[str, Any], count: int = 10, export: str | None = None
) -> Iterator[str]:
    """Append `count` fresh scans, or those of a phone's export. Yields messages as it goes."""
    if "x" not in labels and "room" not in labels:
        raise InputError("say where the scans are taken, with --at X,Y or --room NAME")
    if not all(math.isfinite(labels.get(axis, 0)) for axis in "xy"):
        raise InputError("--at needs two finite numbers")
    earlier = _read_so_far(path)
    number = 0 if earlier is None else _next_number(earlier)
    here = None if earlier is None else _taken_at(earlier, labels)
    scans = _from_export(export, earlier) if export else _from_radio(count, earlier)
    for saved, rows in enumerate(scans, start=1):
        _append(path, rows.assign(scan=number + saved - 1, **labels))
        yield f"Scan {saved} saved: {rows['ap'].count()} APs."
        if here is not None and len(here) and stands_out(_followed_by(here, rows)):
            yield "This scan does not resemble earlier ones with this label. Is the label right?"
            here = None


def _read_so_far(path: Path) -> Survey | None:
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines() if path.exists() else []
    if content and content[0] != _HEADER:
        raise InputError(
            f"{path}: is no capture file (its header should be {_HEADER.decode()}); use a new file"
        )
    return read_survey(path) if any(content[1:]) else None


def _next_number(earlier: Survey) -> int:
    numbers = pd.to_numeric(earlier.scans.get("id", earlier.scans.index), errors="coerce")
    return int(max(len(earlier), numbers.max() + 1))


def _taken_at(survey: Survey, labels: dict[str, Any]) -> Survey:
    same = survey.heard > 0
    for name, value in labels.items():
        if name != "room" or "x" not in labels:
            column = survey.scans.reindex(columns=[name])[name].astype("str")
            same &= column.str.casefold().to_numpy() == str(value).strip().casefold()
    return survey.take(same)


def _followed_by(survey: Survey, rows: pd.DataFrame) -> Survey:
    new = rows[["ap", "dbm"]].dropna().assign(scan=len(survey))
    readings = pd.concat([survey.readings.astype({"ap": "str"}), new.astype({"ap": "str"})])
    return Survey(pd.DataFrame(index=range(len(survey) + 1)), readings)


def _from_radio(count: int, earlier: Survey | None) -> Iterator[pd.DataFrame]:
    def signals(rows: pd.DataFrame) -> set[tuple[str, float]]:
        return set(zip(rows["ap"], rows["dbm"], strict=True))

    # The cache may still hold the scan from the previous point.
    last = set() if earlier is None else signals(earlier.take([-1]).readings)
    for _ in range(count):
        for _ in range(_PATIENCE):
            if signals(rows := nmcli.scan()) != last:
                break
            time.sleep(1)
        else:
            raise InputError("nmcli keeps repeating its last scan; the fresh ones so far are saved")
        last = signals(rows)
        now = datetime.now().astimezone().isoformat(timespec="milliseconds")
        yield rows.assign(time=now, device=platform.node())


def _from_export(export: str, earlier: Survey | None) -> Iterator[pd.DataFrame]:
    survey = without_ad_hoc(read_survey(export))
    table = survey.long_table().drop(columns=["x", "y", *LABELS], errors="ignore")
    if earlier is not None and survey.has("time") and earlier.has("time"):
        seen = table.merge(earlier.long_table()[["time", "ap", "dbm"]].drop_duplicates())
        if np.array_equal(seen["scan"], table["scan"]):
            raise InputError(f"{export}: these scans are already in the survey")
    for _, rows in table.groupby("scan"):
        yield rows


def _append(path: Path, rows: pd.DataFrame) -> None:
    """Replace the file with a longer one, so that no power cut can leave half a scan."""
    before = path.read_bytes().rstrip(b"\r\n") if path.exists() else b""
    with replacing(path) as file:
        file.write((before or _HEADER) + b"\n")
        file.write(to_csv(rows.reindex(columns=COLUMNS), header=False).encode())
