"""Tables for other programs to read. Users' text stays text in a spreadsheet."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
lazy from pyarrow import parquet

from rtlslib.files import replacing, require_ours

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


def write_table(
    table: pd.DataFrame, path: str | Path, is_ours: Callable[[list[str]], bool], kind: str
) -> None:
    """As CSV, or Parquet if the name ends so. Replaces only a file whose header `is_ours`."""
    require_replaceable(path, is_ours, kind)
    with replacing(path) as file:
        if _is_parquet(path):
            table.to_parquet(file, index=False)
        else:
            file.write(to_csv(table).encode())


def require_replaceable(path: str | Path, is_ours: Callable[[list[str]], bool], kind: str) -> None:
    """Refuse a path that holds anything but a table whose header `is_ours`."""
    require_ours(path, lambda file: is_ours(_header(file)), kind)


def _header(path: Path) -> list[str]:
    """The column names of a file that `write_table` wrote; none, or nonsense, for another."""
    try:
        if _is_parquet(path):
            return parquet.read_schema(path).names
        return list(pd.read_csv(path, nrows=0, compression=None))
    except ValueError:
        return []


def _is_parquet(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".parquet"
