"""Sweeps by hand: stock papermill, then `rtls stitch`."""

import json

import numpy as np
import pandas as pd
import papermill
import pytest

import rtlslib
from rtlslib.files import NOTEBOOKS

FOREST = "sklearn.ensemble.ExtraTreesRegressor"


def run(chapter, path, **parameters):
    papermill.execute_notebook(NOTEBOOKS / f"{chapter}.ipynb", path, parameters, progress_bar=False)
    return path


@pytest.fixture(scope="module")
def sweep(cases, tmp_path_factory):
    folder, study = tmp_path_factory.mktemp("sweep"), str(cases / "office.csv")
    forest = {"method": FOREST, "settings": "{n_estimators: 5, random_state: 0}"}
    return [
        run("04_modeling", folder / "a.ipynb", study=study, k=3, drop="10:0a"),
        run("04_modeling", folder / "b.ipynb", study=study, k=15, drop="10:0a"),
        run("04_modeling", folder / "c.ipynb", study=study, **forest),
    ]


def test_runs_become_one_report(rtls, sweep, office, tmp_path, browse):
    assert rtls("stitch", *sweep, "--out", tmp_path).status == 0
    rows = pd.read_csv(tmp_path / "results.csv")
    assert rows["method"].tolist() == ["knn", "knn", FOREST]
    assert rows["k"].tolist()[:2] == [3, 15]
    model = rtlslib.KNNLocator(15, "sorensen", "powed", drop=["10:0a"])
    expected = rtlslib.score(rtlslib.cross_validate(model, office), office)
    assert rows["mean_error"][1] == pytest.approx(expected["mean_error"])

    page, text = browse(tmp_path / "report.html")
    assert "How many neighbours?" in page.inner_text("#abstract")
    assert text.count("Every model's scores") == text.count("error against k") == 1


def test_a_failed_or_unfinished_run_is_refused_by_name(rtls, sweep, cases, tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="k is 99"):
        run("04_modeling", tmp_path / "failed.ipynb", study=str(cases / "office.csv"), k=99)
    (tmp_path / "text.ipynb").write_text("[1]")
    for bad in (
        tmp_path / "failed.ipynb",
        tmp_path / "text.ipynb",
        NOTEBOOKS / "04_modeling.ipynb",
    ):
        refused = rtls("stitch", sweep[0], bad, "--out", tmp_path / "out")
        assert refused.status == 1
        assert bad.name in refused.err
    assert not (tmp_path / "out" / "report.html").exists()


def test_a_survey_of_rooms_alone_does_not_mix_with_another(rtls, sweep, cases, tmp_path, browse):
    rooms = run("08_comparison", tmp_path / "rooms.ipynb", study=str(cases / "office-rooms.jsons"))
    refused = rtls("stitch", sweep[0], rooms, "--out", tmp_path)
    assert all(words in refused.err for words in ("rooms.ipynb", "a.ipynb", "different surveys"))

    assert rtls("stitch", rooms, "--out", tmp_path).status == 0
    text = browse(tmp_path / "report.html")[1]
    assert f"room is right for {pd.read_csv(tmp_path / 'scans.csv')['room_hit'].mean():.1%}" in text
    assert "mean error" not in text


def test_without_mannheim_the_first_output_says_simulated(tmp_path, monkeypatch):
    for name in ("RTLS_DATA", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    cells = json.loads(run("01_cleaning", tmp_path / "out.ipynb").read_bytes())["cells"]
    first = next(output for cell in cells for output in cell.get("outputs", []))
    assert "simulated" in "".join(first["data"]["text/markdown"])


def test_cached_repeats_do_not_hide_the_noise(tmp_path):
    fresh = pd.DataFrame({"x": np.repeat(range(6), 12), "y": 0})
    for ap in ("ap1", "ap2", "ap3"):
        fresh[ap] = np.random.default_rng(int(ap[-1])).normal(-70, 4, len(fresh)).round()
    # The phone scans properly only at first, and then hands out its last result.
    cached = fresh.loc[fresh.index.repeat(np.where(fresh.index % 12 == 11, 150, 1))]
    cached.to_csv(survey := tmp_path / "survey.csv", index=False)
    said = run("02_exploration", tmp_path / "out.ipynb", study=str(survey)).read_text("utf-8")
    noise = fresh.drop(columns="y").groupby("x").std().stack().median()
    assert f"standard deviation at one place is {noise:.1f} dB" in said
