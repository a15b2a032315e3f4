"""A table of methods by surveys, checked against the one fit-and-score path."""

import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import rtlslib
from rtlslib import validation
from rtlslib.errors import InputError
from rtlslib.report import benchmark
from rtlslib.report.build import build_report
from rtlslib.report.study import load_study

STUDY = """\
benchmark:
  - office.csv
  - office-rooms.jsons
  - {name: <b>Later</b>, train: train.csv, test: test.csv}
methods:
  nearest: {method: knn, k: 1, metric: euclidean, representation: positive}
  beacon: {}
  ridge: {method: sklearn.linear_model.Ridge, alpha: 30}
"""


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    for name in ("office.csv", "office-rooms.jsons"):
        (folder / name).write_bytes((cases / name).read_bytes())
    table = pd.read_csv(cases / "office.csv")
    later = table.groupby(["x", "y"]).ngroup() % 4 == 1
    table[~later].to_csv(folder / "train.csv", index=False)
    table[later].to_csv(folder / "test.csv", index=False)
    (folder / "study.yaml").write_text(STUDY)
    return folder


@pytest.fixture(scope="module")
def report(folder):
    return build_report(load_study(folder / "study.yaml"), folder / "report")


def results(report):
    rows = pd.read_csv(report.with_name("results.csv"))
    return rows[rows["experiment"] == "method"].set_index(["configuration", "variant"])


def test_own_methods_on_own_surveys_score_as_they_do_alone(report, folder, office):
    rows = results(report)
    train, test = (rtlslib.read_survey(folder / f"{name}.csv") for name in ("train", "test"))
    rooms = rtlslib.read_survey(folder / "office-rooms.jsons")
    for name, model in {"nearest": rtlslib.KNNLocator(1), "ridge": Ridge(30)}.items():
        for survey, column, table in [
            ("office", "mean_error", validation.evaluate(model, office)),
            ("<b>Later</b>", "mean_error", validation.evaluate(model, train, test)),
            ("office-rooms", "room_hit", validation.evaluate(model, rooms)),
        ]:
            assert rows.at[(survey, name), column] == pytest.approx(rtlslib.score(table)[column])
    assert len(rows) == 8  # closest beacon needs coordinates
    assert set(rows.loc["<b>Later</b>", "protocol"]) == {"test set"}


def test_the_page_has_the_table_and_only_these_methods(report, browse):
    text = browse(report)[1]
    assert "office (m)\toffice-rooms (% wrong)\t<b>Later</b> (m)" in text
    assert "has the best mean rank over 3 surveys" in text
    assert "alpha=30" in text
    assert "Hindsight" not in text
    assert "earn its place" not in text


def test_stitching_runs_by_hand_adds_the_leaderboard(report, rtls, tmp_path):
    runs = sorted(report.parent.glob("notebooks/09*.ipynb"))
    assert rtls("stitch", *runs, "--out", tmp_path).status == 0
    assert "best mean rank over 3 surveys" in (tmp_path / "report.html").read_text("utf-8")


def test_the_usual_methods_with_stress_and_ablation(folder):
    study = load_study(
        None, benchmark=[{"train": str(folder / "train.csv"), "test": str(folder / "test.csv")}]
    )
    report = build_report(study, folder / "usual")
    assert "Does each part earn its place?" in report.read_text("utf-8")
    errors = results(report)["mean_error"].droplevel(0)
    assert len(errors) == 7
    assert errors["hindsight kNN"] <= errors[["1-NN", "13-NN", "tuned kNN"]].min()
    quieter = results(report)["loss_if_quieter"].droplevel(0)
    assert quieter["closest beacon"] == pytest.approx(errors["closest beacon"])
    assert quieter["trilateration"] > errors["trilateration"]


def test_the_grid_agrees_with_a_fit_for_each_setting(office):
    folds = validation.Folds.draw(office, folds=2)
    grid = benchmark.knn_grid(rtlslib.KNNLocator(), folds, weights=["inverse"], ks=[3, 1000])
    assert len(grid) == 12
    for (metric, representation, weights, k), table in list(grid.items())[::5]:
        alone = validation.evaluate(rtlslib.KNNLocator(k, metric, representation, weights), folds)
        pd.testing.assert_frame_equal(table, alone)


def test_a_survey_is_picked_by_name(folder):
    ((name, case),) = benchmark.surveys(folder / "study.yaml", "office-rooms")
    assert (name, case.features["coordinates"]) == ("office-rooms", False)
    with pytest.raises(InputError, match="office-rooms"):
        next(benchmark.surveys(folder / "study.yaml", "office-room"))
