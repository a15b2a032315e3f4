"""Floors and other labels: when two are the same, which lies above, and how to keep them apart."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

APART = 1e9  # between floors in `stacked`: farther than any two points of one floor

_GROUND = r"g|gf|gnd|ground|eg|erdgeschoss|pb|rdc"
_BASEMENT = r"b|ug|lg|basement|keller"
_WORD = r"f|fl|floor|l|level|lvl|og|etage|storey|story|piso|planta|st|nd|rd|th|层|楼|階"


def spelling(labels: pd.Series) -> pd.Series:
    """Labels in one spelling, so that files match however each was typed.

    In a Series named `floor`, names that give a floor's number become that number.

    >>> spelling(pd.Series(["G", "01", "F1", 1.0, "B1", "Attic"], name="floor")).tolist()
    ['0', '1', '1', '1', '-1', 'attic']
    """
    codes, distinct = pd.factorize(labels)
    text = pd.array([_spelt(str(label), labels.name == "floor") for label in distinct], "str")
    return pd.Series(text.take(codes, allow_fill=True), labels.index, name=labels.name)


@lru_cache(maxsize=4096)
def _spelt(label: str, floor: bool) -> str:
    text = label.strip().casefold()
    if floor:
        text = re.sub(rf"(?<![a-z])({_WORD})(?![a-z])", "", text).strip(" ._") or text
        if re.fullmatch(_GROUND, text):
            return "0"
        if below := re.fullmatch(rf"(\d*)[ .]*(?:{_BASEMENT})[ .]*(\d*)", text):
            text = f"-{below[1] or below[2] or 1}"
    return re.sub(r"^\+?(-?)0*(\d+)(?:\.0)?$", r"\1\2", text)


def same_labels(one: pd.Series, other: pd.Series) -> np.ndarray:
    """Row by row, whether two columns name the same floor, building or room."""
    codes = _together(one, other)[0]
    return codes[: len(one)] == codes[len(one) :]


def floor_numbers(labels: pd.Series) -> pd.Series:
    """Each floor's height in floors, or NaN where its name does not say.

    A building with a `B1` and an `F1` but no ground floor has them one floor apart.

    >>> floor_numbers(pd.Series(["B1", "G", "F1"])).tolist()
    [-1.0, 0.0, 1.0]
    """
    codes, distinct = pd.factorize(labels)
    names = [_spelt(str(label), True) for label in distinct]
    numbers = np.array([*pd.to_numeric(names, errors="coerce"), np.nan])
    basements = any(re.fullmatch(r"[Bb]\d+", str(label)) for label in distinct)
    if basements and "0" not in names:
        numbers[numbers < 0] += 1
    return pd.Series(numbers[codes], labels.index)


def floors_apart(one: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    """How many floors lie between two tables' rows; floors with no order are one apart or none."""
    if "floor" not in one or "floor" not in other:
        return np.zeros(len(one))
    codes, labels = _together(one["floor"], other["floor"])
    ours, theirs = codes.reshape(2, -1)
    numbers = np.append(floor_numbers(labels), np.nan)
    gap = np.abs(numbers[ours] - numbers[theirs])
    return np.where(np.isnan(gap), ours != theirs, gap)


def stacked(table: pd.DataFrame, like: pd.DataFrame | None = None) -> np.ndarray:
    """Rows as (x, y, z), with a z that puts other floors and buildings APART or more away.

    With `like`, a floor has the z that it has in `stacked(like)`.
    """
    like, level = (table if like is None else like), np.zeros(len(table))
    for name in ("building", "floor"):
        if name in like and name in table and like[name].nunique() > 1:
            codes = _together(like[name], table[name])[0]
            known = codes[: len(like)].max() + 1
            level = level * (known + 2) + 1 + np.minimum(codes[len(like) :], known)
    return np.column_stack([table[["x", "y"]].to_numpy(float), APART * level])


def _together(one: pd.Series, other: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Both columns end to end as numbers (-1 for none), and a label as typed for each number."""
    (first, ours), (second, theirs) = pd.factorize(one.array), pd.factorize(other.array)
    typed = np.array([str(label) for label in (*ours, *theirs)], object)
    spelt = np.array([_spelt(label, one.name == "floor") for label in typed], object)
    number = pd.factorize(spelt)[0]
    codes = np.concatenate([first, np.where(second < 0, -1, second + len(ours))])
    return np.append(number, -1)[codes], pd.Series(typed[np.unique(number, return_index=True)[1]])


def floor_names(table: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.Series:
    """Each row's building and floor in words, as far as they vary (in `like`, if given)."""
    like = table if like is None else like
    names = pd.Series("", table.index, dtype="str")
    for column in ("building", "floor"):
        if column in like and column in table and like[column].nunique() > 1:
            codes, labels = _together(like[column], table[column])
            words = np.array([f", {column} {label}" for label in (*labels, "unknown")], object)
            names += pd.array(words[codes[len(like) :]], "str")
    return names.str.removeprefix(", ")
