"""Read any survey. The format is recognised from the file's contents, not from its name."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from rtlslib.errors import InputError, require
from rtlslib.io.readers import find3, matrices, sheet, trace, walks
from rtlslib.io.readers.source import MATRIX_NAME, File, survey_files, unpack
from rtlslib.io.readers.table import parse_columns, read_table, roles_of
from rtlslib.survey import Survey

__all__ = ["read_access_points", "read_survey", "survey_files"]

Source: TypeAlias = str | Path | pd.DataFrame
_PART_NAMES = {"train": "train|trn|offline|calib|survey", "test": "test|tst|valid|online"}


def read_survey(
    source: Source,
    *,
    part: str = "train",
    columns: Mapping[str, str] | None = None,
    unheard: float | None = None,
    access_points: Source | None = None,
) -> Survey:
    """Read a survey from a file, an archive, a folder of walks or a DataFrame.

    `part` picks "train" or "test" from a source that holds both. `columns` gives a role to
    columns of unusual name, `unheard` is the value that marks an unheard AP, and
    `access_points` is a table of AP positions.

    >>> read_survey(pd.DataFrame({"x": [0, 4], "y": [1, 1], "AP1": [-48, 100]}))
    <Survey: 2 scans, 2 positions, 1 access_points, 1 readings>
    """
    require("part", part, _PART_NAMES)
    if isinstance(source, pd.DataFrame):
        survey = read_table(sheet.from_frame(source, "the DataFrame"), columns or {}, unheard)
    else:
        survey = _read_files(Path(source), part, columns or {}, unheard)
    if access_points is None:
        return survey
    sites = read_access_points(access_points)
    name = "the AP table" if isinstance(access_points, pd.DataFrame) else access_points
    numbered = {re.sub(r"^\D+0*", "", ap): ap for ap in survey.aps}  # "1" for "rssi_1"
    sites = sites.rename(lambda ap: ap if ap in survey.aps else numbered.get(ap, ap))
    if not sites.index.isin(survey.aps).any():
        raise InputError(f"{name}: none of these APs is heard in the survey")
    if survey.has("x") and len(sites) > 1 and sites.attrs["degrees"] != survey.degrees:
        raise InputError(f"{name}: AP and survey positions must both be metres or both degrees")
    return replace(survey, access_points=sites)


def read_access_points(source: Source) -> pd.DataFrame:
    """AP positions, indexed by AP: x and y, and floor and building where given."""
    if isinstance(source, pd.DataFrame):
        table = sheet.from_frame(source, "the AP table")
    else:
        table = _as_sheet(unpack(Path(source))[0], {})
    roles = roles_of(table, {})
    if "ap" not in roles:
        roles = ["ap" if role == "id" else role for role in roles]
    rows, degrees = parse_columns(table, roles)
    if not {"ap", "x", "y"} <= set(rows):
        raise InputError(f"{table.name}: AP positions need the columns ap, x and y")
    rows = rows.dropna(subset=["ap", "x", "y"]).astype({"ap": "str"})
    sites = rows.filter(["ap", "x", "y", "floor", "building"]).drop_duplicates().set_index("ap")
    if sites.index.has_duplicates:
        twice = sites.index[sites.index.duplicated()][0]
        raise InputError(f"{table.name}: the AP {twice!r} is given two positions")
    sites.attrs["degrees"] = degrees
    return sites


def _read_files(path: Path, part: str, columns: Mapping[str, str], unheard: float | None) -> Survey:
    files = unpack(path)
    if any(map(walks.is_walk, files)):
        return walks.read_walks(files, path)
    labels = {f.name: f for f in files if (m := MATRIX_NAME.fullmatch(f.name)) and m[4] == "crd"}
    file, parts = _pick([f for f in files if f.name not in labels], path, part)
    if partner := labels.get(MATRIX_NAME.sub(r"\1\2\3crd\5", file.name)):
        survey = read_table(matrices.from_pair(file, partner), {}, unheard)
        survey.source.update(format="headerless matrices", columns={})
    elif file.data.startswith(matrices.SIGNATURE):
        parts = list(_PART_NAMES)
        survey = read_table(matrices.from_bundle(file, part), {}, unheard)
        survey.source.update(format="MATLAB bundle", columns={})
    elif find3.SIGNATURE.search(file.data[:256]):
        survey = read_table(find3.from_export(file), {}, unheard)
        survey.source.update(format="FIND3 export", columns={})
    elif trace.SIGNATURE.search(file.data[: 2**16]):
        survey = trace.read_trace(file)
    else:
        survey = read_table(_as_sheet(file, columns), columns, unheard)
    survey.source["parts"] = parts
    return survey


def _pick(files: list[File], path: Path, part: str) -> tuple[File, list[str]]:
    """The file for this part, and the parts that the source holds."""
    if len(files) == 1:
        return files[0], []
    named = {
        name: [file for file in files if re.search(pattern, Path(file.name).name, re.I)]
        for name, pattern in _PART_NAMES.items()
    }
    if len(named[part]) != 1:
        raise InputError(f"{path}: holds {len(files)} files, and not exactly one is named {part!r}")
    return named[part][0], [name for name, found in named.items() if len(found) == 1]


def _as_sheet(file: File, columns: Mapping[str, str]) -> sheet.Sheet:
    if file.data.startswith(b"PAR1"):
        return sheet.from_parquet(file)
    if file.data.startswith(b"PK\x03\x04"):
        return sheet.from_workbook(file, columns)
    if file.data.count(0, 0, 4096) > 3:
        raise file.error("this is binary data in no survey format; if it is text, save it as UTF-8")
    if not re.search(rb"\w", file.data):
        raise file.error("the file is empty")
    return sheet.from_text(file, columns)
