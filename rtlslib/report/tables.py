"""The descriptive tables of a report, ready to show."""

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.prepare import summaries
from rtlslib.prepare.cleaning import without_ad_hoc
from rtlslib.report.case import Case
from rtlslib.survey import LABELS, Survey

_MEANINGS = {
    "time": "When the scan was taken",
    "x": "Position along the first axis (m)",
    "y": "Position along the second axis (m)",
    "floor": "The floor",
    "building": "The building",
    "room": "The room",
    "heading": "Which way the surveyor faced (degrees)",
    "device": "The scanning device",
    "user": "Who scanned",
    "walk": "The walk that the scan is part of",
    "ap": "The MAC address or name of a responding transmitter",
    "dbm": "Its signal strength (dBm; nearer zero is stronger)",
    "ssid": "Its network's name",
    "frequency": "Its channel's frequency (MHz)",
    "mode": "3 for an access point, 1 for an ad-hoc device",
}
_TIMES_OF_DAY = ["00 to 06", "06 to 12", "12 to 18", "18 to 24"]


def variables(survey: Survey) -> pd.DataFrame:
    meanings = _MEANINGS | ({"x": "Longitude", "y": "Latitude"} if survey.degrees else {})
    rows = []
    for name, column in [*survey.scans.items(), *survey.readings.items()]:
        if name not in meanings:
            continue
        if name == "time":
            values = f"{column.min():%Y-%m-%d %H:%M} to {column.max():%Y-%m-%d %H:%M}"
        elif pd.api.types.is_float_dtype(column):
            digits = 6 if survey.degrees else 1
            values = " to ".join(
                f"{round(end, digits):,.10g}" for end in column.agg(["min", "max"])
            )
        else:
            values = f"{column.nunique():,} distinct"
        rows.append({"variable": name, "meaning": meanings[name], "values": values})
    return pd.DataFrame(rows)


def answers_twice(survey: Survey) -> int:
    """The number of scans in which some AP has two readings."""
    survey = without_ad_hoc(survey)
    return int((np.diff(survey.matrix().indptr) < survey.heard).sum())


def cleaning_counts(case: Case) -> pd.DataFrame:
    def counts(raw: Survey, clean: Survey) -> dict[str, int | None]:
        heard = without_ad_hoc(raw)
        return {
            "Lines": raw.source.get("lines"),
            "Comment lines": raw.source.get("comment_lines"),
            "Scans": len(raw),
            "Scans with no reading": int((raw.heard == 0).sum()),
            "Scans with no label, dropped": int((raw.position_ids < 0).sum()),
            "Scans in which an AP answers twice": answers_twice(raw),
            "Ad-hoc readings, dropped": len(raw.readings) - len(heard.readings),
            "Access-point readings": len(heard.readings),
            "MACs heard": len(heard.aps),
            "Readings kept": len(clean.readings),
            "Positions" if raw.has("x") else "Places": clean.counts["positions"],
        }

    sets = {"training": counts(case.raw_train, case.train)}
    if case.raw_test is not None and case.test is not None:
        sets["test"] = counts(case.raw_test, case.test)
    table = pd.DataFrame(sets).astype("Int64")
    return table[table.sum(axis=1) > 0].rename_axis("count")


def off_grid(headings: pd.Series) -> pd.Series:
    """How far rounding moves each heading."""
    return pd.Series(
        np.abs(geometry.turn(headings.to_numpy(), geometry.round_heading(headings.to_numpy())))
    )


def channels(survey: Survey) -> pd.DataFrame:
    used = survey.readings[["ap", "frequency"]].dropna().drop_duplicates().astype({"ap": "str"})
    frequencies = used.sort_values("frequency").groupby("ap")["frequency"]
    listed = frequencies.agg(lambda each: ", ".join(f"{value:g}" for value in each))
    return pd.DataFrame({"channels": frequencies.size(), "frequency (MHz)": listed})


def places(rows: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """These rows with their labels and coordinates joined into one name."""
    names = geometry.place_names(rows, survey.scans)
    return rows.drop(columns=["x", "y", *LABELS], errors="ignore").set_axis(
        pd.Index(names, name="place")
    )


def misfit_places(survey: Survey, misfits: np.ndarray) -> pd.DataFrame:
    scans = survey.scans.filter(["x", "y", *LABELS]).assign(misfits=misfits, scans=1)
    scans["first misfit"] = (
        (survey.scans.get("id", survey.scans.index.to_series())).astype("str").where(misfits)
    )
    totals = dict.fromkeys(scans, "first") | {"misfits": "sum", "scans": "sum"}
    table = (
        scans.groupby(survey.position_ids).agg(totals).query("misfits > 0").nlargest(8, "misfits")
    )
    return places(table, survey).rename(columns={"first misfit": "first such scan"})


def statistics(rows: pd.DataFrame, case: Case) -> pd.DataFrame:
    rows = rows.drop(columns="position").assign(ap=rows["ap"].astype("str").map(case.short))
    if "heading" in rows:
        rows["heading"] = rows["heading"].astype("Int64")
    return places(rows, case.train).rename(columns={"ap": "MAC", "sd": "SD", "iqr": "IQR"})


def means_by_place(means: pd.DataFrame, case: Case) -> pd.DataFrame:
    table = places(means[means["ap"].isin(case.featured)], case.train)
    table = table.assign(ap=table["ap"].astype("str").map(case.short))
    return table.pivot_table("dbm", "place", "ap").round().astype("Int64").head(30)


def differences(survey: Survey) -> dict[str, pd.DataFrame]:
    """For each of device, user and time of day that varies, its twelve largest groups."""
    groups = {
        name: survey.scans[name].astype("str") for name in ("device", "user") if survey.has(name)
    }
    if survey.has("time"):
        hours = (survey.scans["time"].dt.hour // 6).map(dict(enumerate(_TIMES_OF_DAY)))
        groups["hour of the day (as logged)"] = hours
    return {
        kind: summaries.offsets(survey, group).nlargest(12, "scans").rename_axis(kind)
        for kind, group in groups.items()
        if group.nunique() > 1
    }


def readings_by_heading(survey: Survey) -> pd.DataFrame:
    heading = geometry.round_heading(survey.scans["heading"].to_numpy())
    scans = survey.scans.assign(heading=heading, readings=survey.heard).sort_values(["x", "y"])
    table = places(scans, survey).pivot_table("readings", "place", "heading", "sum", 0, sort=False)
    return table.sort_index(axis=1).rename(columns="{:.0f}°".format)


def by_reason(suspects: pd.Series, case: Case) -> pd.DataFrame:
    names = suspects.index.to_series().map(case.short).groupby(suspects)
    return pd.DataFrame({"count": names.size(), "APs": names.agg(", ".join)})


def loss_by_place(queries: Survey, loss: pd.Series) -> pd.DataFrame:
    scans = queries.scans.filter(["x", "y", *LABELS]).loc[loss.index].assign(loss=loss.to_numpy())
    totals = dict.fromkeys(scans, "first") | {"loss": "mean"}
    return scans.groupby(queries.position_ids[loss.index]).agg(totals).dropna(subset="loss")
