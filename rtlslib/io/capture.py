"""Adding labelled scans to a survey file."""

import csv
import io
import math
import platform
import re
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from rtlslib.errors import InputError
from rtlslib.files import replacing
from rtlslib.io import nmcli
from rtlslib.io.readers import read_survey
from rtlslib.survey import AD_HOC, LABELS, Survey
from rtlslib.writing import to_csv

COLUMNS = ["scan", "time", "x", "y", *LABELS, "device", "ap", "ssid", "frequency", "dbm"]
_PATIENCE = 20  # cached repeats in a row, a second apart, before giving up


def capture_scans(
    path: Path,
    labels: dict[str, Any],
    stands_out: Callable[[Survey], bool],
    count: int = 10,
    export: str | None = None,
) -> Iterator[str]:
    """Append `count` fresh scans, or those of a phone's export. Yields messages as it goes.

    `labels` are x and y in metres, building, floor and room. `stands_out` says whether the last
    scan of a survey is unlike the others, which have the same labels.
    """
    if "x" not in labels and "room" not in labels:
        raise InputError("say where the scans are taken, with --at X,Y or --room NAME")
    if not all(math.isfinite(labels.get(axis, 0)) for axis in "xy"):
        raise InputError("--at needs two finite numbers")
    earlier = read_survey(path) if _CaptureFile(path).rows else None
    here = earlier and _taken_at(earlier, labels)
    said: set[str] = set()
    saved = 0
    for table, notes in [_from_export(export, earlier)] if export else _from_radio(count, earlier):
        yield from (note for note in notes if note not in said)
        said.update(notes)
        # The file is read again under the lock, since another capture may have added to it.
        with FileLock(path.resolve().with_name(f".{path.resolve().name}.lock")):
            _CaptureFile(path).append(table.assign(**labels))
        for _, rows in table.groupby("scan"):
            yield f"Scan {(saved := saved + 1)} saved: {rows['ap'].count()} APs."
            if here and stands_out(_followed_by(here, rows)):
                yield "This scan does not resemble earlier ones with this label. Is it right?"
                here = None


class _CaptureFile:
    """A capture file as it is now, which may be as a spreadsheet saved it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = path.read_bytes() if path.exists() else b""
        try:
            self.text = data.decode().rstrip("\r\n") or ",".join(COLUMNS)
            self.mark = max(",;\t", key=self.text.splitlines()[0].count)
            lines = io.StringIO(self.text.lstrip("\ufeff"), newline="")
            reader = csv.DictReader(lines, delimiter=self.mark, restval="")
            self.header = [name.strip().lower() for name in reader.fieldnames or ()]
            reader.fieldnames = self.header
            self.rows = list(reader)
        except UnicodeError, csv.Error:
            raise InputError(
                f"{path}: is not CSV in UTF-8; save it so, or use a new file"
            ) from None
        if not set(COLUMNS) <= set(self.header):
            expected = f"its header should be {','.join(COLUMNS)}"
            raise InputError(f"{path}: is no capture file ({expected}); use a new file")

    def append(self, table: pd.DataFrame) -> None:
        """Number the new scans, and write them with the separator and decimal sign of the old."""
        numbers = pd.to_numeric(pd.Series([row["scan"] for row in self.rows]), errors="coerce")
        first = int(np.nanmax([-1, *numbers])) + 1
        table = table.assign(scan=first + pd.factorize(table["scan"])[0]).reindex(columns=COLUMNS)
        coordinates = "".join(row["x"] + row["y"] for row in self.rows)
        commas = "," in coordinates or (self.mark == ";" and "." not in coordinates)
        ending = "\r\n" if "\r\n" in self.text else "\n"
        added = io.StringIO()
        writer = csv.DictWriter(added, self.header, delimiter=self.mark, lineterminator=ending)
        for row in csv.DictReader(io.StringIO(to_csv(table))):
            for name in ("x", "y", "frequency", "dbm") if commas else ():
                # With a fourth digit, 5,125 cannot be taken for thousands.
                row[name] = re.sub(r"(,\d{3})$", r"\g<1>0", row[name].replace(".", ","))
            writer.writerow(row)
        with replacing(self.path) as file:  # whole, so that no power cut can leave half a scan
            file.write((self.text + ending + added.getvalue()).encode())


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


def _from_radio(count: int, earlier: Survey | None) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    def signals(rows: pd.DataFrame) -> set[tuple[str, float]]:
        return set(zip(rows["ap"], rows["dbm"], strict=True))

    # The cache may still hold the scan from the previous point.
    last = signals(earlier.take([-1]).readings) if earlier else set()
    for _ in range(count):
        for _ in range(_PATIENCE):
            rows, notes = nmcli.scan()
            if len(rows) and signals(rows) != last:
                break
            time.sleep(1)
        else:
            cause = (
                "nmcli keeps repeating its last scan, as it does when a scan is denied: over ssh, "
                "use sudo. Any fresh scans so far are saved."
            )
            raise InputError(" ".join([cause, *notes]))
        last = signals(rows)
        now = datetime.now().astimezone().isoformat(timespec="milliseconds")
        yield rows.assign(scan=0, time=now, device=platform.node()), notes


def _from_export(export: str, earlier: Survey | None) -> tuple[pd.DataFrame, list[str]]:
    survey = read_survey(export)
    table = survey.long_table().drop(columns=["x", "y", *LABELS], errors="ignore")
    if "mode" in table:
        table = table[~table["mode"].isin([AD_HOC])]
    if earlier and survey.has("time") and earlier.has("time"):
        seen = table.merge(earlier.long_table()[["time", "ap", "dbm"]].drop_duplicates())
        if np.array_equal(seen["scan"], table["scan"]):
            raise InputError(f"{export}: these scans are already in the survey")
    return table, [f"{export}: {note}" for note in survey.source.get("notes", [])]
