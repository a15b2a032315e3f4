"""Leaving out readings that must not, or need not, reach a model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rtlslib.survey import AD_HOC, Survey


def without_ad_hoc(survey: Survey) -> Survey:
    """Drop laptops and phones: they come and go, and so give away the day of a survey."""
    if "mode" not in survey.readings or not (ad_hoc := survey.readings["mode"] == AD_HOC).any():
        return survey
    return replace(survey, readings=survey.readings[~ad_hoc])


def readings_per_ap(survey: Survey) -> pd.Series:
    """The number of readings of each AP, most heard first."""
    counts = survey.readings["ap"].value_counts()
    counts.index = counts.index.astype("str")
    return counts[survey.aps].sort_values(ascending=False, kind="stable")


def repeats(survey: Survey) -> np.ndarray:
    """Which scans equal their device's previous one, as when a phone throttles scanning."""
    readings = survey.readings
    prints = pd.util.hash_pandas_object(readings[["ap", "dbm"]], index=False).to_numpy()
    content = np.zeros(len(survey), np.uint64)
    np.add.at(content, readings["scan"].to_numpy(), prints)  # a sum ignores the readings' order
    scans = survey.scans.reindex(columns=["time", "device"]).assign(
        content=pd.factorize(content)[0]
    )
    scans = scans.sort_values("time", kind="stable")
    previous = scans.groupby("device", dropna=False)["content"].shift()
    return (scans["content"] == previous).sort_index().to_numpy() & (survey.heard > 0)
