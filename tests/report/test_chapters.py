"""The notebooks that only some studies use."""

import json

import pandas as pd

from rtlslib import files
from rtlslib.io.simulate import Building
from rtlslib.io.simulate_walks import simulate_walks


def test_notebooks_have_parameters_and_no_outputs():
    for path in files.NOTEBOOKS.glob("*.ipynb"):
        cells = json.loads(path.read_bytes())["cells"]
        assert sum("parameters" in cell["metadata"].get("tags", []) for cell in cells) == 1
        assert not any(cell.get("outputs") for cell in cells)


def test_a_walked_survey_gets_its_chapter(rtls, tmp_path, browse):
    simulate_walks(Building(), walks=6, seconds=60).write(tmp_path / "walks.csv")
    (study := tmp_path / "study.yaml").write_text("train: walks.csv\nconfigurations: {all: {}}")
    assert rtls("report", study, "--out", tmp_path).status == 0
    _, text = browse(tmp_path / "report.html")
    assert "each walk is held out whole" in text
    assert "True and estimated paths" in text
    assert "motion model" in pd.read_csv(tmp_path / "results.csv")["configuration"].tolist()


def test_the_benchmark(rtls, public, tmp_path, browse):
    public("cetc331")
    (study := tmp_path / "study.yaml").write_text("benchmark: [cetc331]")
    assert rtls("report", study, "--out", tmp_path).status == 0
    assert "Does each part earn its place?" in browse(tmp_path / "report.html")[1]
    errors = pd.read_csv(tmp_path / "results.csv").set_index("variant")["mean_error"]
    assert errors["hindsight kNN"] <= errors[["1-NN", "13-NN"]].min()
