"""A survey's signals, summarised by position, access point, device and visit."""

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.prepare.devices import device_offsets
from rtlslib.survey import LABELS, Survey


def joined(survey: Survey, *columns: str) -> pd.DataFrame:
    """Each reading's scan, AP and dBm, beside these columns of its scan."""
    scans = survey.scans.filter(columns).take(survey.readings["scan"]).reset_index(drop=True)
    return pd.concat([survey.readings[["scan", "ap", "dbm"]], scans], axis=1)


def position_means(survey: Survey) -> pd.DataFrame:
    """A row for each position (`scan`) and AP heard there: the mean dBm and the labels."""
    return joined(survey.average(), "x", "y", *LABELS)


def positions(survey: Survey) -> pd.DataFrame:
    """A row for each position: its labels, and how many scans, readings and APs it has."""
    means, labelled = survey.average(), survey.position_ids >= 0
    readings = np.bincount(survey.position_ids[labelled], survey.heard[labelled])
    return means.scans.filter(["x", "y", *LABELS]).assign(
        scans=means.scans["count"].astype(int), readings=readings.astype(int), aps=means.heard
    )


def _by_stance(survey: Survey, *columns: str) -> pd.api.typing.SeriesGroupBy:
    """The dBm of each AP, grouped by position, rounded heading and these columns."""
    survey = survey.assign(position=survey.position_ids)
    if survey.has("heading"):
        survey = survey.assign(heading=geometry.round_heading(survey.scans["heading"].to_numpy()))
    table = joined(survey, "position", "heading", *columns)
    keys = [name for name in table if name not in ("scan", "dbm")]
    return table[table["position"] >= 0].groupby(keys, dropna=False)["dbm"]


def signal_statistics(survey: Survey) -> pd.DataFrame:
    """Median, mean, count, SD and IQR for each position, heading and AP."""
    groups = _by_stance(survey)
    table = groups.agg(["median", "mean", "count", "std"]).rename(columns={"std": "sd"})
    quartiles = groups.quantile([0.25, 0.75]).to_numpy().reshape(-1, 2)
    table = table.assign(iqr=quartiles[:, 1] - quartiles[:, 0]).reset_index()
    places = survey.scans.filter(["x", "y", *LABELS]).groupby(survey.position_ids).first()
    return table.join(places, on="position")


def scatter(survey: Survey) -> pd.Series:
    """Each AP's typical SD in dB while one device stands still; needs repeated scans."""
    spread = _by_stance(survey, "device").agg(["std", "count"])
    return spread.loc[spread["count"] >= 3, "std"].groupby("ap").median()


def offsets(survey: Survey, group: pd.Series) -> pd.DataFrame:
    """Each group's size, and its `device_offsets` in dB if the groups were devices."""
    rows = (survey.position_ids >= 0) & (survey.heard > 0)
    survey = survey.assign(device=group, user=0, walk=0).take(rows)
    scans = pd.DataFrame({"readings a scan": survey.heard, "offset (dB)": device_offsets(survey)})
    groups = scans.groupby(survey.scans["device"].rename("group"))
    return groups.size().to_frame("scans").join(groups.mean())


def turnover(train: Survey, test: Survey) -> tuple[list[str], list[str]]:
    """The APs that the test set lost, and those that it gained."""
    return sorted(set(train.aps) - set(test.aps)), sorted(set(test.aps) - set(train.aps))


def thin_spots(places: pd.DataFrame) -> pd.Series:
    """Why each poorly covered row of `positions` is so; other rows are left out."""
    signs = {
        "few APs heard": places["aps"] < max(3, places["aps"].median() / 3),
        "few scans": places["scans"] < places["scans"].median() / 3,
    }
    if "x" in places:
        gap = pd.Series(geometry.neighbouring_points(places, 2)[0][:, -1], places.index)
        signs["far from other points"] = gap > max(3 * gap.median(), 3)
    table = pd.DataFrame(signs)
    return table[table.any(axis=1)].idxmax(axis=1).astype("str")


def by_name(rows: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """These rows of a survey, indexed by `place`: their labels and coordinates in words."""
    names = pd.Index(geometry.place_names(rows, survey.scans), name="place")
    return rows.drop(columns=["x", "y", *LABELS], errors="ignore").set_axis(names)
