"""Tracking against the clock, and a long stream's memory."""

import json
from itertools import count, islice
from time import perf_counter

import numpy as np
import psutil
from timing import at_most, line, seconds

from rtlslib import RadioMapLocator, track
from rtlslib.io import datasets
from rtlslib.io.simulate import Building
from rtlslib.tracking.stream import locate_stream

STREAM = 100_000


def walks():
    """Tracking the mall's walks, and streaming scans from devices that come and go."""
    survey, _ = datasets.load("walks")
    held = survey.scans["walk"].isin(survey.scans["walk"].unique()[::4]).to_numpy()
    model, walked = RadioMapLocator().fit(survey.take(~held)), survey.take(held)
    times = walked.scans.groupby("walk")["time"]
    duration = (times.max() - times.min()).sum().total_seconds()
    for mode in ("live", "smooth"):
        speed = duration / seconds(lambda mode=mode: track(model, walked, mode), 2)
        line(f"{mode} tracking", f"{speed:.0f} times as fast as the walk", speed >= 100, "100x")

    building = Building()
    model = RadioMapLocator().fit(building.survey(scans=1))
    heard = building.visits(500, scans=1).readings.groupby("scan")
    scans = [dict(zip(rows["ap"], rows["dbm"], strict=True)) for _, rows in heard]
    records = (
        {
            "t": 1_800_000_000_000 + 1000 * n,
            "d": f"phone {n // 8}",
            "s": {"wifi": scans[n // 4 % len(scans)]},
        }
        for n in count()
    )
    answers = locate_stream(model, (json.dumps(record).encode() for record in records), live=True)
    memory, start = [], perf_counter()
    for _ in range(10):
        sum(1 for _ in islice(answers, STREAM // 10))
        memory.append(psutil.Process().memory_info().rss / 1e6)
    line("a streamed scan", f"{1000 * (perf_counter() - start) / STREAM:.1f} ms")
    at_most(f"growth from scan {STREAM // 10:,} to {STREAM:,}", np.ptp(memory), 10, "MB")
