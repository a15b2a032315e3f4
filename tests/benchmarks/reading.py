"""Reading files, beside the plain ways to do it."""

import io
import sys
import zipfile

import pandas as pd
from timing import RTLS, command_seconds, faster, seconds

from rtlslib import read_survey
from rtlslib.io import datasets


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


def reading(folder):
    """Reading files, and starting up."""
    trace = datasets.fetch(datasets.DATASETS["mannheim"].train)
    peer = seconds(lambda: line_loop(trace), 3)
    faster("the zipped Mannheim trace", seconds(lambda: read_survey(trace)), {"line loop": peer}, 3)

    with zipfile.ZipFile(datasets.fetch(datasets.DATASETS["ujiindoorloc"].train)) as archive:
        table = archive.extract("UJIndoorLoc/trainingData.csv", folder)
    peer = seconds(lambda: pd.read_csv(table))
    faster(
        "UJIIndoorLoc's training CSV", seconds(lambda: read_survey(table)), {"read_csv": peer}, 1
    )

    peer = command_seconds(sys.executable, "-c", "import pandas")
    faster("rtls --help", command_seconds(*RTLS, "--help"), {"import pandas": peer}, 1)
