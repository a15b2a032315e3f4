"""Locating scans one by one as they arrive."""

import json
import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from rtlslib.io.readers import cells
from rtlslib.io.readers.find3 import parse_scan
from rtlslib.models.base import ESTIMATE_COLUMNS, Locator
from rtlslib.survey import Survey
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
        try:
            yield estimates_csv(answer(_as_survey(line, scan)), header=False)
        except (ValueError, RecursionError) as error:
            cause = f"this is not JSON ({error.msg})" if hasattr(error, "msg") else error
            logging.getLogger("rtlslib").warning("standard input, line %d: %s", number, cause)
        scan += 1


def _as_survey(line: bytes, number: int) -> Survey:
    labels, heard = parse_scan(json.loads(line))
    if labels["time"] is None:
        time = pd.Series([pd.Timestamp.now("UTC")])
    else:
        time = pd.Series([labels["time"] if np.isscalar(labels["time"]) else str(labels["time"])])
    try:
        scans = {"id": number, "time": cells.times(time), "device": str(labels["device"])}
    except cells.BadCell as bad:
        raise ValueError(f"{labels['time']!r} {bad}") from None
    readings = {
        "scan": np.zeros(len(heard), np.int32),
        "ap": pd.Categorical(list(heard), pd.Index(list(heard), dtype="str")),
        "dbm": np.fromiter(heard.values(), float),
    }
    return Survey(pd.DataFrame(scans), pd.DataFrame(readings))
