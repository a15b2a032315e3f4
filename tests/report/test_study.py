import shutil

import pytest

from rtlslib.report.study import load_study


@pytest.fixture
def study(tmp_path, cases):
    shutil.copy(cases / "office.csv", tmp_path)

    def write(text):
        (tmp_path / "study.yaml").write_text(f"train: office.csv\n{text}\n")
        return tmp_path / "study.yaml"

    return write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel: Mine", "unknown key 'titel'; did you mean 'title'"),
        ("configurations: {a: {dorp: []}}", "did you mean 'drop'"),
        ("sweep: {metrc: [cosine]}", "did you mean 'metric'"),
        ("sweep: {metric: [manhatan]}", "did you mean 'manhattan'"),
        ("sweep: {metric: []}", "no values"),
        ("sweep: {headings: [1, 3]}", "the survey has none"),
        ('configurations: {a: {drop: ["11:0a"]}}', "did you mean 'a4:5e:60:0c:10:0a'"),
        ('configurations: {a: {keep: ["0a"], drop: ["0a"]}}', "no AP is left"),
        ("configurations: {a: {}, a: {}}", "line 2: 'a' comes twice"),
        ("test: gone.csv", "gone.csv: no such file"),
        ("folds: [", "line 3"),
        ("group_by: user", "no user column"),
    ],
)
def test_a_wrong_study_is_refused_before_anything_runs(rtls, study, tmp_path, text, message):
    result = rtls("report", study(text), "--out", tmp_path / "out")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err


def test_unquoted_macs_stay_text(study):
    loaded = load_study(study("configurations:\n  10:20: {drop: [10:20, 007]}\n  all:"))
    assert loaded.configurations["10:20"].drop == ["10:20", "007"]
    assert loaded.configurations["all"].drop == []


def test_a_sweep_is_every_combination(study):
    loaded = load_study(study("sweep: {headings: [1, 2, 3], weights: [uniform, inverse]}"))
    assert len(loaded.sweep_points) == 6
    assert loaded.sweep_points[-1] == {"headings": 3, "weights": "inverse"}
