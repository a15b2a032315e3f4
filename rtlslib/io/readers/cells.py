"""Numbers, times and labels as people and spreadsheets write them.

Text is parsed once for each distinct value, since a table repeats most of its cells. Whatever
could be read two ways is decided by the bulk of its column, never by one cell.
"""

import re
import unicodedata
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

type Cells = Any  # a column: a NumPy array, or one of pandas' own

_BLANK = {"", "na", "n/a", "nan", "null", "none", "-", "--", "#n/a"}
_COMPASS = {name: 45 * n for n, name in enumerate(["n", "ne", "e", "se", "s", "sw", "w", "nw"])}
_COMPASS |= {"north": 0, "east": 90, "south": 180, "west": 270}
_PADDING = re.compile(r" ?(dbm|db|mhz|ghz|hz|m|°|deg)$|(?<=\d)[ '](?=\d{3}\b)")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_PLAIN = re.compile(r"[+-]?(?:\d+([.,])?\d*|([.,])\d+)(?:e[+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b,?(.*)")
_COUNT = re.compile(r"[\d ]*[.,]?\d+(e\+?\d+)?|\d{1,3}([.,]\d{3})+")
_COMPACT = re.compile(  # 20260314, and so on to 20260314090000250
    r"(20[0-4]\d)(0[1-9]|1[0-2])([0-3]\d)(?:([0-2]\d)([0-5]\d)(?:([0-5]\d)(\d{3})?)?)?"
)
_YEAR = 365 * 86_400_000  # ms


class BadCell(ValueError):
    """A cell that cannot be read. The table's reader knows its line and column."""

    def __init__(self, wrong: np.ndarray, cause: str) -> None:
        super().__init__(cause)
        self.row = int(np.argmax(wrong))


def refuse(wrong: Any, cause: str) -> None:
    if np.any(wrong):
        raise BadCell(wrong, cause)


def each_distinct(parse: Callable[[list[str]], Cells], cells: Cells) -> Cells:
    """Apply `parse` to the distinct cells, as text, and spread its result over the column."""
    try:
        codes, values = pd.factorize(cells)
    except TypeError:  # a DataFrame's cells may hold lists
        codes, values = pd.factorize(np.array([*map(str, cells)]))
    try:
        return parse([*map(str, values.tolist()), ""])[codes]  # a missing cell's code is -1
    except BadCell as bad:
        raise BadCell(codes == bad.row, str(bad)) from None


def tidy(text: str) -> str:
    """Lower case and plain characters; empty for any way of writing "nothing"."""
    text = unicodedata.normalize("NFKC", text).strip().lower()
    text = text.replace("\u2212", "-").replace("\u2013", "-")
    return "" if text in _BLANK else text


def numbers(cells: Cells, decimal_comma: bool = False) -> np.ndarray:
    """Floats, with NaN for a blank.

    >>> numbers(np.array(["-56 dBm", "1,5", "1.625", "n/a"])).tolist()
    [-56.0, 1.5, 1.625, nan]
    """
    if cells.dtype.kind in "iuf":
        values = np.asarray(cells, float)
    else:
        values = each_distinct(lambda texts: _numbers(texts, decimal_comma), cells)
    refuse(np.isinf(values), "is not a number")
    return values


def _numbers(texts: list[str], decimal_comma: bool) -> np.ndarray:
    values, marks, doubts = zip(*map(_number, texts), strict=True)
    value, mark, doubtful = np.array(values), np.array(marks), np.array(doubts)
    sure = ~doubtful & np.isfinite(value) & (value != 0)
    commas, points = (np.count_nonzero(sure & (mark == sign)) for sign in ",.")
    decimal_sign = "," if commas > points or (decimal_comma and not points) else "."
    # 1.250 or 1,250 with the column's other sign holds thousands if that brings it nearer the rest.
    other = doubtful & (mark != decimal_sign)
    if other.any():
        size = np.log10(np.abs(value))
        if sure.any() and np.median(size[sure]) - np.median(size[other]) > 1.5:
            value[other] = np.round(value[other] * 1000)
        elif decimal_sign == ".":
            refuse(other, "could be thousands or decimals; write it with a decimal point")
    return value


def _number(text: str) -> tuple[float, str, bool]:
    """The value (infinite if it is none), its decimal sign, and whether that may mark thousands."""
    text = _PADDING.sub("", tidy(text)).strip()
    if negative := _NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    grouped = _GROUPED.fullmatch(text)
    if plain := _PLAIN.fullmatch(text):
        return float(text.replace(",", ".")), plain[1] or plain[2] or "", bool(grouped)
    if grouped:
        return float(text.replace(grouped[1], "").replace(",", ".")), grouped[2] or "", False
    return np.inf if text else np.nan, "", False


def compass_points(cells: Cells) -> Cells:
    """The column with N, NE and so on as degrees."""
    if cells.dtype.kind in "iuf":
        return cells
    return each_distinct(
        lambda texts: np.array([_COMPASS.get(tidy(text), text) for text in texts], object), cells
    )


def categories(cells: Cells, spell: Callable[[str], str] = str.strip) -> pd.Categorical:
    """Names as `spell` gives them; an empty one is missing."""
    return each_distinct(
        lambda texts: pd.Categorical(pd.array([spell(text) or None for text in texts], "str")),
        cells,
    )


def labels(cells: Cells, numbered: bool = True, spell: Callable[[str], str] = str) -> Cells:
    """Names in one spelling each. If they may be `numbered`, 02 is 2, and integers stay integers.

    >>> labels(np.array(["Lab", " lab ", "02"])).tolist(), labels(np.array(["2.0"])).tolist()
    (['Lab', 'Lab', '2'], [2])
    """

    def parse(texts: list[str]) -> Cells:
        if numbered and all(text.isdecimal() and len(text) < 16 for text in texts[:-1]):
            return pd.array([*map(int, texts[:-1]), None], "Int64")
        names = [" ".join(unicodedata.normalize("NFC", spell(text)).split()) for text in texts]
        names = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", name) for name in names]
        if numbered:
            whole = [int(t) if re.fullmatch(r"[+-]?\d{1,15}", t := tidy(n)) else t for n in names]
            if not any(isinstance(each, str) and each for each in whole):
                return pd.array([None if each == "" else each for each in whole], "Int64")
            names = [n if isinstance(w, str) else str(w) for n, w in zip(names, whole, strict=True)]
        first: dict[str, str] = {}
        return pd.array([first.setdefault(name.casefold(), name) or None for name in names], "str")

    if numbered and cells.dtype.kind == "i":
        return pd.array(cells, "Int64")
    return each_distinct(parse, cells)


def times(cells: Cells, unit: str = "") -> np.ndarray:
    """Timestamps to the millisecond, in UTC where the file gives an offset.

    >>> times(np.array(["14.03.26 09:00", "1773478800"])).astype(str).tolist()
    ['2026-03-14T09:00:00.000', '2026-03-14T09:00:00.000']
    """
    if cells.dtype.kind == "M":
        return np.asarray(cells, "datetime64[ms]")
    if cells.dtype.kind in "iuf":
        count = numbers(cells)
        if not _COMPACT.fullmatch(f"{_typical(count):.0f}"):
            return _counted_times(count, unit)
        cells = np.char.mod("%.0f", count) if cells.dtype.kind == "f" else cells
    return each_distinct(lambda texts: _written_times(texts, unit), cells)


def _typical(count: np.ndarray) -> float:
    known = np.abs(count[~np.isnan(count)])
    return np.quantile(known, 0.5, method="higher") if len(known) else 0.0


def _counted_times(count: np.ndarray, unit: str) -> np.ndarray:
    """A spreadsheet's days, or a count of seconds to nanoseconds since 1970."""
    known, typical = count[~np.isnan(count)], _typical(count)
    steps = np.diff(np.unique(known)) if 30_000 < typical < 60_000 and not unit else [np.inf]
    if not len(steps) or np.median(steps) < 0.2 or unit == "date":
        milliseconds = (count - 25_569.0) * 86_400_000
    else:
        least = {"ms": 1e12, "us": 1e15, "ns": 1e18}.get(unit, 0)

        def step(size: Any) -> Any:  # the milliseconds in a unit, by the size of the count
            return 1000.0 ** (1 - np.searchsorted([1e11, 1e14, 1e17], np.maximum(size, least)))

        bulk, own, middle = count * step(typical), count * step(count), typical * step(typical)
        milliseconds = np.where(np.abs(own - middle) < _YEAR, own, bulk)  # units may be mixed
    refuse(np.abs(milliseconds) > 1e14, "is not a time")
    return milliseconds.round().astype("datetime64[ms]")


def _written_times(texts: list[str], unit: str) -> np.ndarray:
    texts = [tidy(text) for text in texts]
    compact = [_COMPACT.fullmatch(re.sub(r"[.,]0+$|[., ](?=\d{3})", "", text)) for text in texts]
    if sum(map(bool, compact)) >= sum(map(bool, texts)) / 2:
        texts = [
            "{}-{}-{}t{}:{}:{}.{}".format(*match.groups("00")) if match else text
            for match, text in zip(compact, texts, strict=True)
        ]
    counts = [text if _COUNT.fullmatch(text) else "" for text in texts]
    written = ["" if count else text for text, count in zip(texts, counts, strict=True)]
    text = np.array(_year_first(written), object)
    found = _counted_times(_numbers(counts, decimal_comma=False), unit)
    for form in ("ISO8601", "mixed"):
        if (todo := np.isnat(found) & (text != "")).any():
            with warnings.catch_warnings(action="ignore"):
                parsed = pd.to_datetime(text[todo], format=form, utc=True, errors="coerce")
            found[todo] = parsed.to_numpy("datetime64[ms]")
    refuse(np.isnat(found) & (text != ""), "is not a time")
    return found


def _year_first(texts: list[str]) -> list[str]:
    """Reorder 14/03/2026 or 3/14/2026, provided that the column shows which it is."""
    dates = [_DAY_AND_MONTH.fullmatch(text) for text in texts]
    votes = [(int(d[1]) > 12 or d[2] == ".") - (int(d[3]) > 12) if d else 0 for d in dates]
    if not (most := sum(votes)):
        undecided = [
            bool(d and int(d[1]) != int(d[3]) and not v) for d, v in zip(dates, votes, strict=True)
        ]
        refuse(undecided, "could have the day or the month first; write dates as YYYY-MM-DD")
    reordered = []
    for text, date, vote in zip(texts, dates, votes, strict=True):
        if date:
            day, month = date.group(1, 3) if (vote or most) > 0 else date.group(3, 1)
            text = f"{date[4] if len(date[4]) == 4 else '20' + date[4]}-{month}-{day}{date[5]}"
        text = re.sub(r"^(\d{4})([-/.]?)(\d\d?)\2(\d\d?)[-_ ](?=\d\d)", r"\1-\3-\4 ", text)
        text = re.sub(r" (\d\d)[-.]?(\d\d)[-.]?(\d\d)\b", r" \1:\2:\3", text)
        reordered.append(re.sub(r"^(?=\d+:\d\d)", "1970-01-01 ", text).upper())
    return reordered
