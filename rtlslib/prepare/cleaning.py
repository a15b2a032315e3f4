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


def _contents(survey: Survey) -> np.ndarray:
    """A hash of each scan's readings, in whatever order they come."""
    readings = survey.readings[["ap", "dbm"]].astype({"dbm": np.float32})
    content = np.zeros(len(survey), np.uint64)
    hashes = pd.util.hash_pandas_object(readings, index=False).to_numpy()
    np.add.at(content, survey.readings["scan"].to_numpy(), hashes)
    return content


def copies(test: Survey, train: Survey) -> np.ndarray:
    """Which test scans are also in the training set: the same readings at the same place."""
    both = [_contents(survey) for survey in (test, train)]
    found = np.isin(both[0], both[1]) & (test.heard > 0)
    if not found.any() or not (test.has("x", "y") and train.has("x", "y")):
        return found
    # With few APs, scans from different places can be equal by chance.
    ours, theirs = (
        pd.DataFrame(survey.in_metres(train.centre).xy, columns=["x", "y"]).assign(content=content)
        for survey, content in zip((test, train), both, strict=True)
    )
    places = theirs.groupby("content").agg(["min", "max"]).reindex(ours["content"]).to_numpy()
    xy, slack = ours[["x", "y"]].to_numpy(), train.metre / 2
    elsewhere = (xy < places[:, ::2] - slack) | (xy > places[:, 1::2] + slack)
    return found & ~elsewhere.any(axis=1)


def repeats(survey: Survey) -> np.ndarray:
    """Which scans equal their device's previous one, as when a phone throttles scanning."""
    scans = survey.scans.reindex(columns=["time", "device"])
    scans["content"] = pd.factorize(_contents(survey))[0]
    scans = scans.sort_values("time", kind="stable")
    previous = scans.groupby("device", dropna=False)["content"].shift()
    return (scans["content"] == previous).sort_index().to_numpy() & (survey.heard > 0)
