"""Locating scans as they arrive."""

from collections.abc import Callable, Iterator
from io import BufferedIOBase

import numpy as np
import pandas as pd

from rtlslib.io.readers import read_scan_lines
from rtlslib.models.base import ESTIMATE_COLUMNS
from rtlslib.survey import Survey
from rtlslib.writing import estimates_csv

LONGEST_LINE = 2**20  # bytes, and the most that is read at once


def locate_stream(
    locate: Callable[[Survey], pd.DataFrame], source: BufferedIOBase, warn: Callable[[str], None]
) -> Iterator[str]:
    """A CSV header, then the rows for whichever FIND3-style JSON lines are waiting in `source`.

    `locate` is a model's `predict` or a tracker's `update`. A bad line only goes to `warn`.
    """
    yield ",".join(["scan", *ESTIMATE_COLUMNS, "status", "device", "time"]) + "\n"
    line, scan = 1, 0
    for lines in _batches(source):
        long = {n: "longer than 1 MB" for n, text in enumerate(lines) if len(text) > LONGEST_LINE}
        survey, bad = read_scan_lines([b"" if n in long else t for n, t in enumerate(lines)], line)
        filled = [number for number, text in enumerate(lines) if text.strip()]
        for number in filter(bad.__contains__, filled):
            warn(f"line {line + number}: {long.get(number, bad[number])}")
        for note in survey.source.get("notes", []):
            warn(note)
        if len(survey):
            now = pd.Timestamp.now("UTC").tz_localize(None).floor("ms")
            ids = scan + np.flatnonzero([number not in bad for number in filled])
            survey = survey.assign(id=ids, time=survey.scans["time"].fillna(now))
            yield estimates_csv(with_device_and_time(locate(survey), survey), header=False)
        line, scan = line + len(lines), scan + len(filled)


def with_device_and_time(estimates: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """The estimates with each scan's device, and its time in ISO 8601 to the millisecond."""
    time = np.datetime_as_string(survey.scans["time"].to_numpy("datetime64[ms]"))
    return estimates.assign(device=survey.scans.get("device"), time=time)


def _batches(source: BufferedIOBase) -> Iterator[list[bytes]]:
    """The whole lines that are waiting. `read1` waits only while there is nothing to read."""
    unfinished = b""
    while waiting := source.read1(LONGEST_LINE):
        *lines, unfinished = (unfinished[: LONGEST_LINE + 1] + waiting).split(b"\n")
        if lines:
            yield lines
    if unfinished:
        yield [unfinished]
