"""Locating scans one by one as they arrive."""

import logging
from collections.abc import Iterable, Iterator

import pandas as pd

from rtlslib.io.readers import read_scan_lines
from rtlslib.models.base import ESTIMATE_COLUMNS, Locator
from rtlslib.writing import estimates_csv


def locate_stream(model: Locator, lines: Iterable[bytes], live: bool = False) -> Iterator[str]:
    """A CSV header, then a line for each FIND3-style JSON line. A bad line is only reported."""
    answer = model.predict
    if live:
        from rtlslib.tracking import Tracker

        answer = Tracker(model).update
    yield ",".join(["scan", *ESTIMATE_COLUMNS, "status"]) + "\n"
    scan = 0
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        survey, bad = read_scan_lines([line])
        if bad:
            logging.getLogger("rtlslib").warning("standard input, line %d: %s", number, bad[0])
        else:
            time = survey.scans["time"].fillna(pd.Timestamp.now("UTC").tz_localize(None))
            yield estimates_csv(answer(survey.assign(id=scan, time=time)), header=False)
        scan += 1
