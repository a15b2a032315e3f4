"""Reading files, beside the plain ways to do it."""

import io
import json
import sys
import zipfile

import numpy as np
import pandas as pd
from timing import RTLS, command_seconds, faster, seconds

from rtlslib import read_survey
from rtlslib.io import datasets
from rtlslib.io.readers import read_scan_lines


def line_loop(path):
    rows = []
    with zipfile.ZipFile(path) as archive:
        for line in io.TextIOWrapper(archive.open(archive.namelist()[0])):
            if not line.startswith("#"):
                time, device, position, heading, *readings = line.rstrip().split(";")
                x, y, _ = map(float, position[4:].split(","))
                scan = (int(time[2:]), device[3:], x, y, float(heading[7:]))
                for reading in readings:
                    mac, values = reading.split("=")
                    dbm, frequency, mode = values.split(",")
                    rows.append((*scan, mac, int(dbm), int(frequency), int(mode)))
    return rows


def dense_signals(scans):
    """Scans that each hear 40 of 50 APs."""
    generator = np.random.default_rng(0)
    dbm = pd.DataFrame(generator.integers(-95, -30, (scans, 50)), dtype="Int64").add_prefix("ap")
    return dbm.mask(generator.random(dbm.shape) < 0.2)


def wide_csv(work, path):
    """The best runs are those after the first, which does without the compiled loop."""
    peer = seconds(lambda: pd.read_csv(path), 8)
    faster(work, seconds(lambda: read_survey(path), 8), {"read_csv": peer}, 2)


def reading(folder):
    """Reading files, and starting up."""
    trace = datasets.fetch(datasets.DATASETS["mannheim"].train)
    peer = seconds(lambda: line_loop(trace), 3)
    faster("the zipped Mannheim trace", seconds(lambda: read_survey(trace)), {"line loop": peer}, 3)

    with zipfile.ZipFile(datasets.fetch(datasets.DATASETS["ujiindoorloc"].train)) as archive:
        table = archive.extract("UJIndoorLoc/trainingData.csv", folder)
    wide_csv("UJIIndoorLoc's training CSV", table)
    x, y = np.divmod(np.arange(100_000) // 20, 100)
    dense_signals(len(x)).assign(x=x, y=y).to_csv(folder / "dense.csv", index=False)
    wide_csv("a dense CSV of 100,000 scans", folder / "dense.csv")

    lines = [
        json.dumps({"t": 1_773_478_800_000, "d": "tag", "s": {"wifi": heard}}).encode()
        for heard in dense_signals(1000).fillna(-99).to_dict("records")
    ]
    peer = seconds(lambda: pd.json_normalize([json.loads(line) for line in lines]))
    ours = seconds(lambda: read_scan_lines(lines))
    faster("1,000 lines of a stream", ours, {"json_normalize": peer}, 2)

    peer = command_seconds(sys.executable, "-c", "import pandas")
    faster("rtls --help", command_seconds(*RTLS, "--help"), {"import pandas": peer}, 1)
