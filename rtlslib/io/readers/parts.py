"""Sources with several files or worksheets: which are for training and which for testing, and
how those of one part become one survey."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from rtlslib.errors import InputError
from rtlslib.io.readers import cells
from rtlslib.io.readers.source import NoSurvey, listing
from rtlslib.survey import Survey

PARTS = ("train", "test")
# The last such word in a name counts. FIND3 dumps FAMILY.learn.TIME and FAMILY.track.TIME.
_PART_WORD = re.compile(
    r".*(?:(?P<train>train|trn|offline|\.learn\.)|(?P<test>(?<!la)test|tst|valid|online)"
    r"|(?P<unlabelled>\.track\.))",
    re.I,
)
_TRAINING_HINT = re.compile("survey|calib", re.I)
_FLOOR = re.compile(
    r"(?:floor|level|storey)[ _]*(-?\d+|[a-z]\d*\b)|(\d+)(?:st|nd|rd|th)[ _]floor"
    r"|^(ground|basement|[bfl]-?\d{1,2}|\d{1,2}f|g)(?:[ _]floor)?(?:\.|$)",
    re.I,
)


def read_part(readers: Mapping[str, Callable[[], Survey]], part: str, source: object) -> Survey:
    """Read the files or worksheets of this part, given by name, as one survey."""
    names, held = pick(list(readers), part)
    if not names:
        raise InputError(f"{source}: none of {listing([*readers])} is named as the {part} set")
    surveys, refusals = {}, []
    for name in names:
        try:
            surveys[name] = readers[name]()
        except NoSurvey as refusal:
            refusals.append(refusal)
    if not surveys:
        raise refusals[0]
    survey = _joined(_with_floors(surveys), source)
    other_part = pick(list(readers), PARTS[part == "train"])[0] if held else []
    if left_out := [name for name in readers if name not in [*surveys, *other_part]]:
        survey.source["notes"].append(
            f"Read: {listing([*surveys])}. Left out: {listing(left_out)}."
        )
    survey.source["parts"] = held or survey.source.get("parts", [])
    return survey


def pick(names: list[str], part: str) -> tuple[list[str], list[str]]:
    """The names that belong to this part, and the labelled parts that the names show."""
    found = {name: match.lastgroup if (match := _PART_WORD.match(name)) else None for name in names}
    if "train" not in found.values():
        unnamed = [name for name in names if not found[name]]
        found |= dict.fromkeys([*filter(_TRAINING_HINT.search, unnamed)] or unnamed, "train")
    kinds = set(found.values())
    if len(kinds) == 1:
        return names, []
    wanted = "unlabelled" if part == "test" and part not in kinds else part
    return [name for name in names if found[name] == wanted], [p for p in PARTS if p in kinds]


def _with_floors(surveys: Mapping[str, Survey]) -> dict[str, Survey]:
    """Where tables are named for floors and have no such column, their names give it."""
    floors = {name: _FLOOR.search(name.strip()) for name in surveys}
    if len(surveys) < 2 or any(not floors[n] or s.has("floor") for n, s in surveys.items()):
        return dict(surveys)
    next(iter(surveys.values())).source["notes"].append("Each table's name gives its floor.")
    return {n: surveys[n].assign(floor=f[f.lastindex or 0]) for n, f in floors.items() if f}


def _joined(surveys: Mapping[str, Survey], source: object) -> Survey:
    """One survey from several, by name, whose APs are matched by theirs."""
    first, *rest = surveys.values()
    if not rest:
        return first
    placed = [survey for survey in surveys.values() if survey.has("x")] or [first]
    if len({(survey.degrees, survey.unit or "m") for survey in placed}) > 1:
        raise InputError(f"{source}: the coordinates of {listing([*surveys])} differ in their unit")
    scans = pd.concat([survey.scans for survey in surveys.values()], ignore_index=True)
    for name in {"id", "floor", "building", "room", "device", "user", "walk"} & set(scans):
        scans[name] = cells.labels(scans[name].values, numbered=name != "room")
    starts = np.cumsum([0, *map(len, surveys.values())], dtype=np.int32)
    tables = [survey.readings for survey in surveys.values()]
    readings = pd.concat(
        table.assign(scan=table["scan"] + start)
        for table, start in zip(tables, starts, strict=False)
    )
    readings["ap"] = union_categoricals([table["ap"] for table in tables], sort_categories=True)
    names, about = list(surveys), defaultdict(list)
    for name, survey in surveys.items():
        for note in survey.source["notes"]:
            about[note].append(name)
    notes = [f"Read as one survey: {listing(names, most=12)}."]
    notes += [f"{listing(each)}: {note}" for note, each in about.items()]

    def place(scan: int) -> str:
        at = np.searchsorted(starts, scan, "right") - 1
        return f"{surveys[names[at]].source['place'](scan - starts[at])} of {names[at]}"

    facts = first.source | {"notes": notes, "place": place}
    return replace(placed[0], scans=scans, readings=readings, source=facts)
