"""The manual's commands, run as written."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from rtlslib import read_survey

DOCS = Path(__file__).parents[1] / "docs"


def follow(page, folder):
    """Run a page's shell and Python blocks in order, and return what each printed."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S
    ):
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        printed.append(done.stdout)
    return printed


def located(printed):
    return pd.read_csv(io.StringIO(next(out for out in printed if out.startswith("scan,x,y"))))


def test_from_a_file_to_a_located_scan(cases, tmp_path):
    shutil.copy(cases / "office.csv", tmp_path / "survey.csv")
    shutil.copy(cases / "scan-phone-export.txt", tmp_path / "scan.txt")
    assert located(follow("your-building.md", tmp_path))["room"].tolist() == ["Küche"]
    assert (tmp_path / "reports" / "survey" / "report.html").exists()


def test_capture_report_fit_and_locate(nmcli, cases, tmp_path):
    generator = np.random.default_rng(0)

    def listing(x):
        levels = {
            ap: 100 - 5 * abs(x - at) + generator.integers(-4, 1)
            for ap, at in enumerate([0, 7, 15])
        }
        return "".join(
            rf"02\:00\:00\:00\:00\:0{ap}:Net:Infra:2412 MHz:{q}" + "\n" for ap, q in levels.items()
        )

    visited = re.findall(
        r"capture survey.csv --at (\d+),\d+ .*--scans (\d+)",
        (DOCS / "capture.md").read_text("utf-8"),
    )
    nmcli(
        *(listing(int(x)) for x, scans in visited for _ in range(int(scans))),
        *map(listing, [3] * 9),
    )
    shutil.copy(cases / "scan-phone-export.txt", tmp_path / "export.txt")
    printed = follow("capture.md", tmp_path)
    assert read_survey(tmp_path / "survey.csv").counts["positions"] == len(visited)
    assert (tmp_path / "reports" / "survey" / "report.html").exists()
    assert set(located(printed)["room"]) == {"Lab"}
