"""The manual's commands, run as written."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import api_page
import numpy as np
import pandas as pd
import pytest

from rtlslib import read_survey

DOCS = Path(__file__).parents[1] / "docs"


def follow(page, folder):
    """Run a page's shell and Python blocks in order, and return what each printed.

    A block that starts with a file's name in a comment is saved as that file.
    """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for language, code in re.findall(
        r"```(sh|python|yaml)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S
    ):
        if named := re.match(r"# (\w+\.(py|yaml))\n", code):
            (folder / named[1]).write_text(code, "utf-8")
        if named or language == "yaml":
            continue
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


def test_a_method_of_ones_own_gets_one_score_by_every_route(cases, tmp_path):
    shutil.copy(cases / "office.csv", tmp_path / "survey.csv")
    python, command, *_, search = follow("own-method.md", tmp_path)
    expected = pytest.approx(float(python), abs=1e-3)
    assert json.loads(command)["mean_error"] == expected
    for folder, rows in {"sweep": 2, "benchmark": 1}.items():
        results = pd.read_csv(tmp_path / folder / "results.csv")
        errors = results["mean_error"][results["method"].str.contains("kernel")]
        assert errors.nunique() == rows
        assert errors.iloc[0] == expected
    assert search == "{'k': 3}\n"


def test_the_list_of_functions_is_current():
    assert api_page.PAGE.read_text("utf-8") == api_page.page(), "run `make api`"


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
