"""The live stream against the first release's, and a long stream's memory."""

import json
import os
import subprocess
import tarfile
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from timing import RTLS, at_most, faster, line

from rtlslib.io import datasets
from rtlslib.io.simulate import Building

ROOT = Path(__file__).parents[2]
RELEASE = "1fa8e7f"
TAGS, SECONDS = 1000, 10


def stream(folder):
    """A thousand tags on TUT6 through a pipe, start-up included; then tags that come and go."""
    survey, test = datasets.load("tut6")
    survey.write(folder / "survey.csv")
    lines = _lines(test, TAGS * SECONDS, lambda n: (n % TAGS, n // TAGS))
    subprocess.run(["git", "archive", "-o", folder / "release.tar", RELEASE], cwd=ROOT, check=True)
    with tarfile.open(folder / "release.tar") as archive:
        archive.extractall(folder / "release", filter="data")

    times = {}
    for name, source in {"release": folder / "release", "now": ROOT}.items():
        how = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(source)}, "check": True}
        subprocess.run(
            [*RTLS, "fit", "survey.csv", "-o", name + ".rtls"], **how, capture_output=True
        )
        command = [*RTLS, "locate", name + ".rtls", "-", "--track", "live"]
        start = _processor_seconds()
        rows = subprocess.run(command, input=lines, stdout=subprocess.PIPE, **how).stdout
        times[name] = _processor_seconds() - start
        assert rows.count(b"\n") == 1 + TAGS * SECONDS
    ours = times.pop("now")
    faster(f"{TAGS:,} tags for {SECONDS} seconds", ours, times, target=4)
    line("scans a second of processor time", f"{TAGS * SECONDS / ours:,.0f}")
    _memory(folder)


def _processor_seconds():
    return os.times().children_user + os.times().children_system


def _memory(folder, scans=200_000):
    building = Building()
    building.survey(scans=1).write(folder / "small.csv")
    subprocess.run(
        [*RTLS, "fit", "small.csv", "-o", "small.rtls"], cwd=folder, check=True, capture_output=True
    )
    lines = _lines(building.visits(500, scans=1), scans, lambda n: (n // 4, n // 10))
    (folder / "scans.jsons").write_bytes(lines)
    command = [*RTLS, "locate", folder / "small.rtls", "-", "--track", "live"]
    with (folder / "scans.jsons").open() as source:
        running = psutil.Popen(command, stdin=source, stdout=subprocess.PIPE)
    with running:
        marks = range(scans // 5, scans * 9 // 10, scans // 10)
        rows = enumerate(running.stdout)
        memory = [running.memory_info().rss / 1e6 for number, _ in rows if number in marks]
    at_most(f"growth while {scans // 4:,} tags come and go", np.ptp(memory), 10, "MB")


def _lines(survey, count, tag_and_second):
    scans = cycle(
        dict(zip(rows["ap"], rows["dbm"], strict=True))
        for _, rows in survey.readings.groupby("scan")
    )
    records = (
        {"d": f"tag {tag}", "t": 1_800_000_000_000 + 1000 * second, "s": {"wifi": next(scans)}}
        for tag, second in map(tag_and_second, range(count))
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()
