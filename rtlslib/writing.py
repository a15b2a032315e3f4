"""Tables for other programs to read. Users' text stays text in a spreadsheet."""

from pathlib import Path

import pandas as pd

from rtlslib.files import replacing
from rtlslib.survey import Survey

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA_START = r"['=+\-@\t\r]"
_HEADERS = {"count": "scans_merged", "share": "share_heard", "id": "scan_name"}


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which no text cell can be taken for a formula.

    >>> to_csv(pd.DataFrame({"room": ["=1+1"], "x": [-2]})).splitlines()
    ['room,x', "'=1+1,-2"]
    """
    text = table.select_dtypes(["str", "object", "category"])
    safe = {
        name: text[name].astype("str").str.replace(f"^({FORMULA_START})", r"'\1", regex=True)
        for name in text
    }
    return table.assign(**safe).to_csv(index=False, header=header, lineterminator="\n")


def estimates_csv(estimates: pd.DataFrame, header: bool = True) -> str:
    """Estimates to the millimetre."""
    digits = 8 if estimates.attrs.get("degrees") else 3
    return to_csv(estimates.round({"x": digits, "y": digits, "radius": 3}), header)


def long_table(survey: Survey) -> pd.DataFrame:
    """A row a reading. A scan that heard nothing keeps one row, with no AP."""
    scans = survey.scans.rename_axis("scan").reset_index()
    table = scans.merge(survey.readings, how="left", on="scan").rename(columns=_HEADERS)
    return table.rename(columns={"x": "longitude", "y": "latitude"}) if survey.degrees else table


def write_survey(survey: Survey, path: str | Path) -> None:
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".parquet":
            long_table(survey).to_parquet(file, index=False)
        else:
            file.write(to_csv(long_table(survey)).encode())
