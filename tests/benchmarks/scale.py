"""A simulated campus of UJIIndoorLoc's size, and one ten times as large."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from timing import RTLS, line, process

from rtlslib import Survey
from rtlslib.io.simulate import Building
from rtlslib.models import METHODS

QUERIES = 1111


def campus(buildings):
    """Three buildings make 20,000 scans of about 18 readings, from 500 APs."""
    train, test = [], []
    for number in range(buildings):
        building = Building(width=120, depth=32, floors=4, routers=42, exponent=3.35, seed=number)
        survey = building.survey(spacing=6.5, scans=19, headings=1)
        visits = building.visits(points=-(-QUERIES // buildings), scans=1)
        for parts, part in ((train, survey), (test, visits)):
            scans = part.scans.drop(columns="heading").assign(building=number)
            parts.append(replace(part, scans=scans.assign(y=scans["y"] + 100 * number)))
    return joined(train), joined(test).take(slice(QUERIES))


def joined(parts):
    starts = np.cumsum([0, *map(len, parts)])
    readings = [
        p.readings.assign(scan=p.readings["scan"] + n) for p, n in zip(parts, starts, strict=False)
    ]
    return Survey(pd.concat(part.scans for part in parts), pd.concat(readings))


def scale(folder):
    """Time and peak memory at one and ten times UJIIndoorLoc, from a long Parquet table."""
    measured = {}
    for times in (1, 10):
        train, test, model = (
            folder / f"{times}-{name}" for name in ("a.parquet", "b.parquet", "m")
        )
        surveys = campus(3 * times)
        line(f"{times}x", str(surveys[0]))
        surveys[0].write(train)
        surveys[1].write(test)
        steps = {
            "read": [sys.executable, "-c", f"import rtlslib; rtlslib.read_survey({str(train)!r})"]
        }
        for method in METHODS:
            steps[f"fit {method}"] = [*RTLS, "fit", train, "-o", model, "--method", method]
            steps[f"locate {method}"] = [*RTLS, "locate", model, test]
        steps["report"] = [
            *RTLS,
            "report",
            "--train",
            train,
            "--test",
            test,
            "--out",
            f"{model}-report",
        ]
        for step, command in steps.items():
            measured.setdefault(step, []).append(process(*command))
    for step, (small, large) in measured.items():
        time, memory = np.divide(large, small)
        figures = f"{small[0]:.1f} to {large[0]:.1f} s: {time:.1f}x; "
        figures += f"{small[1]:.2f} to {large[1]:.2f} GB: {memory:.1f}x"
        line(step, figures, max(time, memory) <= 12, "at most 12x")
