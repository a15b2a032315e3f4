"""The side chapters: radio map, toolbox, walks and replication."""

import json
import re

import pandas as pd
import pytest

import rtlslib
from rtlslib import files, validation
from rtlslib.io.simulate import Building
from rtlslib.io.simulate_walks import simulate_walks
from rtlslib.report.build import build_report
from rtlslib.report.study import load_study

# Computed without this library.
PUBLISHED = """\
e1:c0|6|1197.6|272.4092|1.762|659.4003|306.7025
dd:cd|7|1002.6|258.0750|1.709|411.6403|270.4581
both|8|1458.6|235.1959|1.616|510.4003|244.2070
both, weighted|9|1396.1|227.4423|1.575|510.4003|243.6695"""


def build(folder, survey, *chapters, **keys):
    return build_report(load_study(survey, only=list(chapters), **keys), folder / "report")


@pytest.mark.parametrize("path", sorted(files.NOTEBOOKS.glob("*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_has_parameters_and_no_outputs(path):
    cells = json.loads(path.read_bytes())["cells"]
    assert sum("parameters" in cell["metadata"].get("tags", []) for cell in cells) == 1
    assert not any(cell.get("outputs") for cell in cells)


def test_the_published_study_to_the_digit(public, tmp_path):
    public("mannheim")
    report = build(tmp_path, "mannheim", "07_replication")
    rows = pd.read_csv(report.with_name("results.csv")).query("protocol == 'published'")
    form = "{configuration}|{k:.0f}|{cv_sse:.1f}|{test_sse:.4f}|{mean_error:.3f}"
    form += "|{test_sse_k1:.4f}|{test_sse_k3:.4f}"
    assert [form.format(**row) for row in rows.to_dict("records")] == PUBLISHED.splitlines()
    text = report.read_text("utf-8")
    for wanted in (
        "10 of the 60",
        "within 0.0001 m²",
        "from 227.4 to 205.1 m²",
        "213.3267",
        "picks “dd:cd”",
    ):
        assert wanted in text


def test_the_replication_claims_nothing_of_a_simulated_building(tmp_path):
    report = build(tmp_path, "demo", "07_replication", notebooks=["07_replication.ipynb"])
    assert "slip" not in report.read_text("utf-8")


def test_tracking_a_walk_beats_its_single_scans(tmp_path):
    walks = simulate_walks(Building(), walks=6, seconds=30)
    walks.write(survey := tmp_path / "walks.csv")
    keys = {"methods": ["knn"], "configurations": {"all": {}}, "folds": 6}
    report = build(tmp_path, survey, "04_modeling", "06_walks", **keys)
    assert "the worst of the longer walks" in report.read_text("utf-8")
    rows = pd.read_csv(report.with_name("results.csv"))
    errors = rows.query("method == 'tracking'").set_index(["configuration", "variant"])
    errors = errors["mean_error"]
    alone = rows.query("method == 'knn'")["mean_error"].item()
    assert errors["each scan alone", "live"] == pytest.approx(alone)
    assert errors["motion model"].max() < alone


def test_the_radio_map_and_the_toolbox_on_the_office(cases, office, tmp_path, browse):
    report = build(tmp_path, cases / "office.csv", "03_radio_map", "05_toolbox")
    text = browse(report)[1]
    assert "The probability of each cell" in text
    assert "Shortcuts" not in text
    rows = pd.read_csv(report.with_name("results.csv")).set_index("method")
    expected = validation.evaluate(rtlslib.TrilaterationLocator(), office)["error"].mean()
    assert rows.at["trilateration", "mean_error"] == pytest.approx(expected)


def test_without_coordinates_they_speak_of_no_distance(cases, tmp_path, browse):
    report = build(tmp_path, cases / "office-rooms.jsons", "03_radio_map", "05_toolbox")
    text = browse(report)[1]
    assert "The most probable places" in text
    assert not re.search(r"\d m\b|radius|Trilateration", text)
