"""Numbers, times and labels as people and spreadsheets write them."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from rtlslib.writing import FORMULA_START

_BLANK = ("", "na", "n/a", "nan", "null", "none", "-", "--", "#n/a")
_UNITS = r" ?(dbm|db|mhz|ghz|hz|m|°|deg)$"
_COMPASS = {
    name: str(45 * n) for n, name in enumerate(["n", "ne", "e", "se", "s", "sw", "w", "nw"])
}
_COMPASS |= {"north": "0", "east": "90", "south": "180", "west": "270"}


class BadCell(ValueError):
    """A cell that cannot be read. The table's reader knows its line and column."""

    def __init__(self, wrong: np.ndarray | pd.Series, cause: str) -> None:
        super().__init__(cause)
        self.row = int(np.argmax(wrong))


def refuse(wrong: np.ndarray | pd.Series, cause: str) -> None:
    if wrong.any():
        raise BadCell(wrong, cause)


def each_distinct(parse: Callable[[pd.Series], pd.Series], cells: pd.Series) -> pd.Series:
    """Parse each distinct value once: a long table repeats most of its cells."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    try:
        parsed = parse(pd.Series(np.asarray(values, object)).astype("str"))
    except BadCell as bad:
        raise BadCell(codes == bad.row, str(bad)) from None
    return parsed.take(codes).reset_index(drop=True)


def _tidy(text: pd.Series) -> pd.Series:
    text = text.str.normalize("NFKC").str.strip().str.lower().str.replace("\u2212", "-")
    return text.mask(text.isin(_BLANK))


def numbers(cells: pd.Series, decimal_comma: bool = False) -> pd.Series:
    """Floats, with NaN for a blank.

    >>> numbers(pd.Series(["-56 dBm", "1,5", "n/a"])).tolist()
    [-56.0, 1.5, nan]
    """
    if not pd.api.types.is_numeric_dtype(cells):
        cells = each_distinct(lambda text: _numbers(text, decimal_comma), cells)
    values = cells.astype(float)
    refuse(np.isinf(values), "is not a number")
    return values


def _numbers(text: pd.Series, decimal_comma: bool) -> pd.Series:
    text = _tidy(text).str.replace(_UNITS, "", regex=True).str.strip()
    text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^(.+)-$", r"-\1", regex=True)
    text = text.str.replace(r"(?<=\d)[ '](?=\d{3}\b)", "", regex=True)
    commas = text.str.contains(",")
    thousands = text.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
    if commas.any() and (decimal_comma or (commas & ~thousands).any()):
        dotted = text.str.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")
        text = text.mask(dotted, text.str.replace(".", "")).str.replace(",", ".")
    elif commas.any():
        if not text.str.contains(r"\.|,.*,").any():
            raise BadCell(commas, "could be thousands or decimals; write it with a decimal point")
        text = text.str.replace(",", "")
    refuse(
        text.notna() & ~text.str.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"), "is not a number"
    )
    return text.astype(float)


def headings(cells: pd.Series, decimal_comma: bool = False) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(cells):
        cells = each_distinct(lambda text: _tidy(text).replace(_COMPASS), cells)
    return numbers(cells, decimal_comma)


def texts(cells: pd.Series) -> pd.Series:
    """Text as it was typed, less the apostrophe that kept a spreadsheet from running it."""

    def unguard(text: pd.Series) -> pd.Series:
        text = text.str.strip()
        return text.str.replace(f"^'({FORMULA_START})", r"\1", regex=True).mask(text == "")

    return each_distinct(unguard, cells)


def labels(cells: pd.Series, whole_numbers: bool = True) -> pd.Series:
    """Names in one spelling each, or integers where every label is one.

    >>> labels(pd.Series(["Lab", " lab ", "Lab"])).tolist(), labels(pd.Series(["2.0"])).tolist()
    (['Lab', 'Lab', 'Lab'], [2])
    """

    def parse(text: pd.Series) -> pd.Series:
        text = texts(text).str.normalize("NFC").str.replace(r"\s+", " ", regex=True).str.strip()
        text = text.mask(text == "").str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
        plain = _tidy(text)
        if whole_numbers and plain.dropna().str.fullmatch(r"-?\d{1,15}").all():
            return plain.astype(float).astype("Int64")
        return text.groupby(text.str.casefold()).transform("first").astype("str")

    if whole_numbers and pd.api.types.is_integer_dtype(cells):
        return cells.astype("Int64")
    return each_distinct(parse, cells)


def times(cells: pd.Series) -> pd.Series:
    """Timestamps to the millisecond, in UTC where the file gives an offset."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        parsed = pd.to_datetime(cells, utc=True)
    elif pd.api.types.is_numeric_dtype(cells):
        parsed = _counted_times(numbers(cells))
    else:
        parsed = each_distinct(_written_times, cells)
    return parsed.dt.tz_localize(None).astype("datetime64[ms]")


def _counted_times(count: pd.Series) -> pd.Series:
    """Seconds or finer since 1970, told apart by size, or a spreadsheet's days since 1900."""
    typical = count.abs().median()
    if 30_000 < typical < 60_000 and np.diff(np.unique(count.dropna())).min(initial=1) < 0.01:
        milliseconds = (count - 25_569) * 86_400_000
    else:
        milliseconds = count * 1000.0 ** (1 - sum(typical > size for size in (1e11, 1e14, 1e17)))
    refuse(milliseconds.abs() > 1e14, "is not a time")
    return pd.Series(milliseconds.round().to_numpy().astype("datetime64[ms]")).dt.tz_localize("UTC")


def _written_times(text: pd.Series) -> pd.Series:
    text = _tidy(text).str.upper()
    if text.dropna().str.fullmatch(r"[\d ]*[.,]?\d*(E\+?\d+)?|[\d,]+").all():
        return _counted_times(_numbers(text, decimal_comma=False))
    text = text.str.replace(r"^(\d{4})[/.](\d+)[/.](\d+)[-_ ]?", r"\1-\2-\3 ", regex=True)
    text = text.str.replace(r"^(\d+:\d\d)", r"1970-01-01 \1", regex=True).str.strip()

    def parse(form: str) -> pd.Series:
        with warnings.catch_warnings(action="ignore"):
            return pd.to_datetime(text, format=form, utc=True, errors="coerce")

    if (dates := text.str.extract(r"^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b(.*)"))[0].notna().any():
        text = _year_first(dates).fillna(text)
    parsed = parse("ISO8601")
    if (text.notna() & parsed.isna()).any():
        parsed = parse("mixed")
    refuse(text.notna() & parsed.isna(), "is not a time")
    return parsed


def _year_first(dates: pd.DataFrame) -> pd.Series:
    """Reorder 14/03/2026 or 3/14/2026, provided that the column shows which it is."""
    first, separator, second, year, clock = (dates[n] for n in range(5))
    a, b = first.astype(float), second.astype(float)
    day_first = (a > 12).any() or (separator == ".").any()
    if not day_first and not (b > 12).any():
        cause = "could have the day or the month first; write dates as YYYY-MM-DD"
        refuse(a.notna() & (a != b), cause)
    day, month = (first, second) if day_first else (second, first)
    year = year.str.replace(re.compile(r"^(\d\d)$"), r"20\1", regex=True)
    return year + "-" + month + "-" + day + clock.str.lstrip(",")
