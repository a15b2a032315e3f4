"""Tracking against single scans on every survey with times, and against the clock."""

from timing import line, seconds

from rtlslib import RadioMapLocator, score, track
from rtlslib.io import datasets
from rtlslib.tracking import VARIANTS, held_out_tracks
from rtlslib.validation import Folds

DEVELOPMENT = ("tetam", "tetam-revisit", "ipin2016", "library-03", "library-months")
RESERVED = ("mannheim", "flat", "ujiindoorloc")


def tracks():
    """Mean error and share inside the radius: each scan alone, live and smoothed."""
    for name in (*DEVELOPMENT, *RESERVED):
        survey, test = datasets.load(name)
        found = held_out_tracks(RadioMapLocator(), survey, {"motion model": ("wifi",)}, test)
        alone, *tracked = scores = [score(table) for table in found.values()]
        worst = max(each["mean_error"] for each in tracked) / alone["mean_error"]
        line(name, _described(scores), worst <= 1.05, "at most 5% worse")


def walks():
    """The mall's walks, left out one at a time; and how fast they are tracked."""
    survey, _ = datasets.load("walks")
    model = RadioMapLocator(settings=RadioMapLocator().fit(survey).settings_)
    found = held_out_tracks(model, Folds.draw(survey, folds=43))
    for clues in ("each scan alone", *VARIANTS):
        line(clues, _described(score(found[key]) for key in found if key[0] == clues))

    held = survey.scans["walk"].isin(survey.scans["walk"].unique()[::4]).to_numpy()
    model, walked = model.fit(survey.take(~held)), survey.take(held)
    times = walked.scans.groupby("walk")["time"]
    duration = (times.max() - times.min()).sum().total_seconds()
    for mode in ("live", "smooth"):
        speed = duration / seconds(lambda mode=mode: track(model, walked, mode), 2)
        line(f"{mode} tracking", f"{speed:.0f} times as fast as the walk", speed >= 100, "100x")


def _described(scores):
    return ", ".join(f"{each['mean_error']:.2f} m {each['radius_hit']:.0%}" for each in scores)
