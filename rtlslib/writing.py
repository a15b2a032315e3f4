"""Tables for other programs to read. Users' text stays text in a spreadsheet."""

from pathlib import Path

import pandas as pd

from rtlslib.files import replacing

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA_START = r"['=+\-@\t\r]"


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


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """As CSV, or as Parquet if the name ends so."""
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".parquet":
            table.to_parquet(file, index=False)
        else:
            file.write(to_csv(table).encode())
