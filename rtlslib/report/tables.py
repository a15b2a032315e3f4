"""The tables that describe a survey."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.prepare.cleaning import without_ad_hoc
from rtlslib.survey import LABELS, Survey

_MEANINGS = {
    "time": "When the scan was taken",
    "x": "Position along the first axis ({x})",
    "y": "Position along the second axis ({y})",
    **{name: f"The {name}" for name in LABELS},
    "heading": "Which way the surveyor faced (degrees)",
    "device": "The scanning device",
    "user": "Who scanned",
    "walk": "The walk that the scan is part of",
    "ap": "The MAC address or name of a transmitter that was heard",
    "dbm": "Its signal strength (dBm; nearer zero is stronger)",
    "ssid": "Its network's name",
    "frequency": "Its channel's frequency (MHz)",
    "mode": "3 for an access point, 1 for an ad-hoc device",
}


def variables(survey: Survey) -> pd.DataFrame:
    """A row for each variable of a survey: what it means, and the values that it takes."""
    units = ("longitude", "latitude") if survey.degrees else (survey.unit, survey.unit)
    rows = []
    for name, column in [*survey.scans.items(), *survey.readings.items()]:
        if name not in _MEANINGS or column.isna().all():
            continue
        if name == "time":
            values = f"{column.min():%Y-%m-%d %H:%M} to {column.max():%Y-%m-%d %H:%M}"
        elif pd.api.types.is_float_dtype(column) and name not in LABELS:
            ends = column.agg(["min", "max"]).astype(float).round(6 if survey.degrees else 1)
            values = " to ".join(f"{end:z,.10g}" for end in ends)
        else:
            values = f"{column.nunique():,} distinct"
        rows.append((name, _MEANINGS[name].format(x=units[0], y=units[1]), values))
    if heights := survey.source.get("heights"):
        rows.append(("z", "The height, which no model uses", f"{heights:,} distinct"))
    return pd.DataFrame(rows, columns=["variable", "meaning", "values"])


def tally(raw: Survey, kept: Sequence[str] = ()) -> pd.Series:
    """What a survey holds as read, and what is left of it if only some APs are `kept`."""
    heard = without_ad_hoc(raw)
    counts = {
        "Lines": raw.source.get("lines"),
        "Comment lines": raw.source.get("comment_lines"),
        "Scans": len(raw),
        "Scans with no reading": (raw.heard == 0).sum(),
        "Scans with no label, dropped": (raw.position_ids < 0).sum(),
        "Scans in which an AP answers twice": (np.diff(heard.matrix().indptr) < heard.heard).sum(),
        "Ad-hoc readings, dropped": len(raw.readings) - len(heard.readings),
        "Access-point readings": len(heard.readings),
        "MACs heard": len(heard.aps),
        "Positions" if raw.has("x") else "Places": raw.counts["positions"],
    }
    if kept:
        counts[f"Readings of the {len(kept)} most heard"] = heard.readings["ap"].isin(kept).sum()
    return pd.Series(counts, dtype="Int64")


def by_name(rows: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """These rows of a survey, indexed by `place`: their labels and coordinates in words."""
    names = pd.Index(geometry.place_names(rows, survey.scans), name="place")
    return rows.drop(columns=["x", "y", *LABELS], errors="ignore").set_axis(names)
