"""Locating scans as they arrive."""

from collections.abc import Callable, Iterator
from queue import Queue
from threading import Thread
from typing import BinaryIO

import numpy as np
import pandas as pd

from rtlslib.io.readers import read_scan_lines
from rtlslib.models.base import ESTIMATE_COLUMNS
from rtlslib.survey import Survey
from rtlslib.writing import estimates_csv

LONGEST_LINE = 2**20  # bytes
_CHUNK, _WAITING = 2**16, 32  # bytes that are read at once, and reads that may wait


def locate_stream(
    locate: Callable[[Survey], pd.DataFrame], source: BinaryIO, warn: Callable[[str], None]
) -> Iterator[str]:
    """A CSV header, then the rows for whichever FIND3-style JSON lines are waiting in `source`.

    `locate` is a model's `predict` or a tracker's `update`. A bad line only goes to `warn`.
    `source` must be unbuffered, so that `read` does not wait for more than there is.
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


def _batches(source: BinaryIO) -> Iterator[list[bytes]]:
    """The whole lines that have come since the last batch; it waits only while there are none."""
    chunks: Queue[bytes | OSError] = Queue(_WAITING)
    Thread(target=_read_ahead, args=(source, chunks), daemon=True).start()
    lines: list[bytes] = []
    unfinished, reads = b"", 0
    while chunk := chunks.get():
        if isinstance(chunk, OSError):
            raise chunk
        *whole, unfinished = (unfinished[: LONGEST_LINE + 1] + chunk).split(b"\n")
        lines, reads = lines + whole, reads + 1
        if lines and (chunks.empty() or reads >= _WAITING):
            yield lines
            lines, reads = [], 0
    yield [*lines, unfinished]


def _read_ahead(source: BinaryIO, chunks: Queue[bytes | OSError]) -> None:
    """A pipe holds too few lines for a good batch, so it is emptied while others are located."""
    try:
        while chunk := source.read(_CHUNK):
            chunks.put(chunk)
        chunks.put(b"")
    except OSError as error:
        chunks.put(error)
