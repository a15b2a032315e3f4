"""Run the benchmarks named on the command line, or all. They need the public surveys."""

import inspect
import os
import platform
import sys
import tempfile
from pathlib import Path

import timing
from accuracy import development, parts, reserved
from advice import decisions_chapter, placement, ranking
from ageing import checking, faults, resurveying
from features import features
from neighbours import dense, extremes, sparse, tuning
from reading import reading
from scale import scale
from stream import stream
from walks import tracks, walks
from whole_reports import large_report, reports, sweep

PARTS = [
    *(dense, sparse, extremes, tuning),
    *(reading, features, scale),
    *(reports, large_report, sweep),
    *(tracks, walks, stream),
    *(checking, faults, resurveying),
    *(development, parts, reserved),
    *(ranking, decisions_chapter, placement),
]
ALL = {run.__name__: run for run in PARTS}

if __name__ == "__main__":
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in sys.argv[1:] or ALL:
        print(f"\n{name}: {ALL[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            ALL[name](*[Path(folder) for _ in inspect.signature(ALL[name]).parameters])
    print(f"\nMissed: {'; '.join(timing.missed)}" if timing.missed else "\nEvery target is met.")
