import subprocess
import sys

import pandas as pd
import pytest
from matplotlib.image import imsave

from rtlslib import files, read_survey
from rtlslib.plots import maps
from rtlslib.report import trials, verdicts
from rtlslib.report.case import open_case
from rtlslib.report.experiments import main_trials
from rtlslib.report.study import load_study

HOSTILE = {
    "Küche": "<script>alert(1)</script>",
    "Lab": "$x^$",
    "Office 2": "=1+1 ![a](http://127.0.0.1:1/)",
}


def test_users_text_stays_text(rtls, cases, tmp_path, browse):
    table = pd.read_csv(cases / "office-degrees.csv").replace({"room": HOSTILE})
    table = table.rename(columns={"a4:5e:60:0c:10:0e": "<b>$y^$</b>"})
    table.to_csv(tmp_path / "train.csv", index=False)
    table.drop(columns="a4:5e:60:0c:10:0a").assign(ap9=-70).to_csv(
        tmp_path / "test.csv", index=False
    )
    (study := tmp_path / "study.yaml").write_text(
        'title: "<i>Mine</i>"\ntrain: train.csv\ntest: test.csv\nconfigurations: {"=2+2 $z$": {}}'
    )
    assert rtls("report", study, "--out", tmp_path).status == 0
    _, text = browse(tmp_path / "report.html")
    for name in (HOSTILE["Küche"], "<b>$y^$</b>", "<i>Mine</i>", "=2+2 $z$"):
        assert name in text
    assert "no longer hears 1 AP of the survey: 10:0a" in text
    assert "gained 1 AP, which no model can use: ap9" in text
    assert "'=2+2" in (tmp_path / "results.csv").read_text()


def test_rooms_alone(rtls, cases, tmp_path, browse):
    assert rtls("report", "--train", cases / "office-rooms.jsons", "--out", tmp_path).status == 0
    _, text = browse(tmp_path / "report.html")
    assert "every score comes from cross-validation" in text
    assert "Scans by true and estimated room" in text
    assert "floor plan" not in text
    assert "rilateration" not in text


def test_a_floor_plan_is_drawn_behind_the_points(office, tmp_path):
    imsave(tmp_path / "plan.png", [[0, 1], [1, 0]])
    figure = maps.survey_map(office.scans, plan=(tmp_path / "plan.png", (0, 20, 0, 10)))
    assert figure.axes[0].images[0].get_extent() == [0, 20, 0, 10]
    assert figure.axes[0].get_aspect() == 1


def test_test_labels_take_no_part_in_any_choice(cases, tmp_path):
    def choices(test):
        test.write(tmp_path / "test.csv")
        case = open_case(load_study(None, train=cases / "office.csv", test=tmp_path / "test.csv"))
        found = main_trials(case)
        return [trial.params for trial in found], verdicts.recommend(case, found).name

    test = read_survey(cases / "office.csv")
    assert choices(test) == choices(test.assign(x=test.xy[::-1, 0]))


def test_the_wording_follows_the_numbers(cases):
    case = open_case(load_study(None, train=cases / "office.csv"))
    truth = case.folds.queries.scans

    def trial(name, miss):
        return trials.Trial(name, "knn", {}, truth.assign(x=truth["x"] + miss), None)

    near, far, mixed = trial("near", 1), trial("far", 3), trial("mixed", truth["y"] / 4.8)
    assert (
        "“near” is clearly ahead of “far”, but the gap to “mixed” could be"
        in verdicts.which_aps(case, [far, mixed, near])
    )
    assert verdicts.Difference.between(case, far, near).in_words().startswith("2.00 m worse")


@pytest.mark.parametrize(
    ("notebook", "options", "says"),
    [
        (
            "04_modeling",
            ["-p", "configuration", "both", "-p", "metric", "manhattan"],
            "Manhattan distance, the",
        ),
        ("08_comparison", [], "In this simulated building, Wi-Fi"),
    ],
)
def test_notebooks_run_alone_under_stock_papermill(tmp_path, notebook, options, says):
    command = [
        sys.executable,
        "-m",
        "papermill",
        files.NOTEBOOKS / f"{notebook}.ipynb",
        "out.ipynb",
    ]
    subprocess.run([*command, *options], cwd=tmp_path, check=True, capture_output=True)
    assert says in (tmp_path / "out.ipynb").read_text("utf-8")
