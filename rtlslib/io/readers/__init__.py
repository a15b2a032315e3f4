"""Read any survey. The format is recognised from the file's contents, not from its name."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rtlslib.errors import InputError, about, printable, require
from rtlslib.io.readers import find3, matrices, packed, parts, trace
from rtlslib.io.readers.columns import assign_roles
from rtlslib.io.readers.delimited import from_text
from rtlslib.io.readers.find3 import read_scan_lines
from rtlslib.io.readers.loggers import logger_of
from rtlslib.io.readers.screening import in_degrees, screened
from rtlslib.io.readers.sheet import Sheet, from_frame
from rtlslib.io.readers.source import File, NoSurvey, listing, unpack
from rtlslib.io.readers.table import parse_columns, read_table
from rtlslib.io.readers.walks import read_walks
from rtlslib.survey import Survey

__all__ = ["read_access_points", "read_scan_lines", "read_survey"]

type Source = str | Path | pd.DataFrame
_NAMES_ROWS = re.compile(r"\b(line|row) \d")
_AP_PREFIX = re.compile(r"^\D*0*(?=\d+$)|^(rssi?|dbm|signal)[\W_]+")


def read_survey(
    source: Source,
    *,
    part: str = "train",
    columns: Mapping[str, str] | None = None,
    unheard: float | None = None,
    access_points: Source | None = None,
) -> Survey:
    """Read a survey from a file, an archive, a folder or a DataFrame (see docs/formats.md).

    `part` picks "train" or "test" from a source that holds both. `columns` gives a role to
    columns of unusual name, `unheard` is the value that marks an unheard AP, and
    `access_points` is a table of AP positions. `survey.source["notes"]` lists whatever was left
    out or assumed; the notes that name a faulty row are also logged as warnings.

    >>> read_survey(pd.DataFrame({"x": [0, 4], "y": [1, 1], "AP1": [-48, 100]}))
    <Survey: 2 scans, 2 positions, 1 access_points, 1 readings>
    """
    require("part", part, parts.PARTS)
    if isinstance(source, pd.DataFrame):
        survey = read_table(from_frame(source, "the DataFrame"), columns or {}, unheard)
    else:
        survey = _read_path(Path(source), part, columns or {}, unheard)
    if "place" in survey.source:  # walks are screened by their waypoints
        survey = screened(survey, keep_scans=part == "test")
    notes = survey.source["notes"]
    if len(survey.source.setdefault("parts", [])) > 1 and part == "test":
        notes[:] = [f"Test set: {note}" for note in notes]
    for note in filter(_NAMES_ROWS.search, notes):
        name = "the DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
        logging.getLogger(__name__).warning("%s", printable(f"{name}: {note}"))
    if access_points is None:
        return survey
    short = {_AP_PREFIX.sub("", ap): ap for ap in survey.aps if ap} | {ap: ap for ap in survey.aps}
    sites = read_access_points(access_points).rename(short)  # "1" may stand for "rssi_1"
    name = "the AP table" if isinstance(access_points, pd.DataFrame) else str(access_points)
    if not sites.index.isin(survey.aps).any():
        raise InputError(f"{name}: none of these APs is heard in the survey")
    if survey.has("x") and len(sites) > 1 and sites.attrs["degrees"] != survey.degrees:
        raise InputError(f"{name}: AP and survey positions must both be metres or both degrees")
    return replace(survey, access_points=sites)


def read_access_points(source: Source) -> pd.DataFrame:
    """AP positions from a table, indexed by AP: x and y, and floor and building where given."""
    if isinstance(source, pd.DataFrame):
        sheet = from_frame(source, "the AP table")
    else:
        sheet = next(iter(_sheets(unpack(Path(source))[0], {}).values()))
    with about(sheet.name):
        roles = assign_roles(sheet.headers, {})
    for stand_in in ("id", "ssid", "device", None):
        if "ap" not in roles and stand_in in roles:
            roles[roles.index(stand_in)] = "ap"
    rows = pd.DataFrame(parse_columns(sheet, [role or "ignore" for role in roles]))
    if not {"ap", "x", "y"} <= set(rows):
        raise InputError(f"{sheet.name}: AP positions need the columns ap, x and y")
    rows = rows.dropna(subset=["ap", "x", "y"]).astype({"ap": "str"})
    if not len(rows):
        raise InputError(f"{sheet.name}: no AP has both an x and a y")
    sites = rows.filter(["ap", "x", "y", "floor", "building"]).drop_duplicates().set_index("ap")
    if sites.index.has_duplicates:
        twice = sites.index[sites.index.duplicated()][0]
        raise InputError(f"{sheet.name}: the AP {twice!r} is given two positions")
    sites.attrs["degrees"] = in_degrees(np.unique(sites["x"] + 1j * sites["y"]), "x" not in roles)
    return sites


def _read_path(path: Path, part: str, columns: Mapping[str, str], unheard: float | None) -> Survey:
    files = unpack(path)
    if any(map(logger_of, files)):
        return read_walks(files, path)
    pairs = matrices.pairs(files)
    files = [file for file in files if file not in pairs.values()]
    unnamed = [f.short_name for f in files if f in pairs or f.data.startswith(matrices.SIGNATURE)]

    def read(file: File) -> Survey:
        if len(unnamed) > 1 and len(parts.pick(unnamed, part)[0]) > 1:  # their APs do not match
            raise InputError(f"{path}: holds several surveys; name one of {listing(unnamed)}")
        if file in pairs:
            survey = read_table(matrices.from_pair(file, pairs[file], columns), columns, unheard)
            survey.source.update(format="headerless matrices", columns={})
        elif file.data.startswith(matrices.SIGNATURE):
            survey = read_table(matrices.from_bundle(file, part), {}, unheard)
            survey.source.update(format="MATLAB bundle", columns={}, parts=list(parts.PARTS))
        elif find3.SIGNATURE.search(file.data[:256]):
            survey = find3.read_export(file)
        elif trace.SIGNATURE.search(file.data[: 2**16]):
            survey = trace.read_trace(file)
        else:
            sheets = _sheets(file, columns)
            readers = {name: partial(read_table, s, columns, unheard) for name, s in sheets.items()}
            survey = parts.read_part(readers, part, file.name)
        return survey

    names = [file.short_name for file in files]
    names = names if len(set(names)) == len(names) else [file.name for file in files]
    readers: dict[str, Callable[[], Survey]] = {
        name: partial(read, file) for name, file in zip(names, files, strict=True)
    }
    return parts.read_part(readers, part, path)


def _sheets(file: File, columns: Mapping[str, str]) -> dict[str, Sheet]:
    if file.data.startswith(b"PAR1"):
        return {"": packed.from_parquet(file)}
    if file.data.startswith(b"PK\x03\x04"):
        return packed.from_workbook(file, columns)
    if file.data.count(0, 0, 4096) > 3:
        raise file.error("this is binary data in no survey format; if it is text, save it as UTF-8")
    if not re.search(rb"\w", file.data):
        raise NoSurvey(f"{file.name}: the file is empty")
    return {"": from_text(file, columns)}
