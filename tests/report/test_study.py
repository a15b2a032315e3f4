import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from rtlslib.report.study import BUILT_IN, Study, load_study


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
        ("seed: -1", "seed: Input should be greater than or equal to 0"),
        ("target: 0", "target: expected a distance above zero"),
        ("target: nan", "target: expected a distance above zero"),
        ("methods: [knm]", "did you mean 'knn'"),
        ("methods: {knn: {kk: 3}}", "methods: knn: unknown parameter 'kk'"),
        ("methods: [knn, knn]", "comes twice"),
        ("methods: [radiomap]\nsweep: {k: [1]}", "unknown sweep parameter 'k'"),
        ("methods: [radiomap]\nconfigurations: {a: {k: 1}}", "methods has no knn"),
        ("sweep: {k: [0]}", "sweep: k must be a whole number"),
        ("chapters: gone/", "gone: no such file"),
        ("only: [04_modelling]", "did you mean '04_modeling'"),
        ("benchmark: [tut9]", "unknown public survey 'tut9'"),
        ("benchmark: {mine: {test: office.csv}}", "mine: name the survey"),
        ("floor_plans: [{image: gone.png, control_points: []}]", "gone.png: no such file"),
        ("floor_plans: [{image: office.csv, control_points: []}]", "is no readable image"),
        ("floor_plans: [{image: a, control_points: [{pixel: [1, 2]}]}]", "item 1: position"),
        pytest.param("title: " + "[" * 5000 + "]" * 5000, "nested too deeply", id="deep"),
        pytest.param(f"methods: {'{a: ' * 30}{'}' * 30}", "nested too deeply", id="30 levels"),
        pytest.param(f"sweep: {{k: {list(range(1, 2002))}}}", "limit of 2000 runs", id="long"),
        pytest.param(
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "limit of 100,000 values",
            id="aliases",
        ),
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


def test_a_sweep_is_every_combination_for_the_methods_that_have_its_parameters(study):
    variants = load_study(study("sweep: {k: [1, 2, 3], weights: [uniform, inverse]}")).variants()
    assert [variant.method for variant in variants] == ["knn"] * 6 + ["radiomap"]
    assert variants[5].swept == {"k": 3, "weights": "inverse"}
    assert variants[5].settings["metric"] == "sorensen"


def test_a_sweep_may_name_one_method(study):
    text = "methods: {a: {method: knn}, b: {method: knn, k: 9}}\nsweep: {a.k: [1, 2]}"
    variants = load_study(study(text)).variants()
    assert [(each.name, each.settings["k"]) for each in variants] == [("a", 1), ("a", 2), ("b", 9)]


def test_what_a_sweep_overrides_loses_its_name(study):
    text = """
methods: {three: {method: knn, k: 3}}
configurations:
  both: {}
  both, weighted: {weights: inverse}
  fewer, weighted: {drop: [0a], weights: inverse}
sweep: {weights: [uniform, inverse], k: [3, 4]}
"""
    variants = load_study(study(text)).variants()
    assert [(v.configuration, v.settings["weights"]) for v in variants if v.name == "three"] == [
        ("both", "uniform"),
        ("both", "inverse"),
        ("both, weighted", "inverse"),
        ("without 0a", "uniform"),
        ("fewer, weighted", "inverse"),
    ]
    assert {(v.name, v.settings["k"]) for v in variants} == {("three", 3), ("knn", 4)}


@pytest.mark.parametrize(
    "text",
    [
        "{knn: {k: 3, drop: 007}, beacon: }",
        "[{knn: {k: 3, drop: [007]}}, beacon]",
        "[{method: knn, k: 3, drop: [007]}, {method: beacon}]",
    ],
)
def test_methods_as_a_mapping_or_a_list(study, text):
    knn, beacon = load_study(study(f"methods: {text}")).variants()
    assert (knn.settings["k"], knn.drop, beacon.method, beacon.settings) == (
        3,
        ["007"],
        "beacon",
        {},
    )


def test_a_benchmark_takes_public_and_own_surveys(study, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("RTLS_DATA", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("RTLS_OFFLINE", "1")
    text = "folds: 3\nbenchmark: [tut1, office.csv, {name: again, train: office.csv, unheard: 0}]"
    surveys = load_study(study(text)).surveys()
    assert [(name, s.train, s.unheard, s.folds) for name, s in surveys.items()] == [
        ("office", tmp_path / "office.csv", None, 3),
        ("again", tmp_path / "office.csv", 0, 3),
    ]
    assert "Leaving out tut1" in capsys.readouterr().err


def test_a_survey_file_is_a_study(cases):
    assert load_study(cases / "office.csv").train == cases / "office.csv"


def test_a_copy_of_a_built_in_study_finds_the_packaged_files(tmp_path, cases):
    copy = load_study(shutil.copy(BUILT_IN / "mannheim.yaml", tmp_path), train=cases / "office.csv")
    assert copy.fold_file.read_bytes().startswith(b"x,y")
    assert copy.access_points.is_file() and copy.notebooks[0].is_file()


@pytest.mark.parametrize("option", ["--seed=-1", "--target=0"])
def test_a_wrong_option_gets_a_message(rtls, capsys, option):
    with pytest.raises(SystemExit):
        rtls("report", "demo", option)
    assert f"{option.partition('=')[0]}: expected a" in capsys.readouterr().err


def test_the_manual_has_every_key_and_its_examples_load(tmp_path, cases):
    manual = (Path(__file__).parents[2] / "docs" / "study-files.md").read_text("utf-8")
    assert all(f"`{key}`" in manual for key, own in Study.model_fields.items() if not own.exclude)
    for name in ("survey.csv", "revisit.csv", "depot.csv"):
        shutil.copy(cases / "office.csv", tmp_path / name)
    Image.new("L", (800, 600)).save(tmp_path / "ground.png")
    labels = []
    for text in re.findall(r"```yaml\n(.*?)```", manual, re.S):
        (tmp_path / "study.yaml").write_text(text)
        labels += [variant.label for variant in load_study(tmp_path / "study.yaml").variants()]
    assert "all APs, trees, max_features=0.3" in labels
