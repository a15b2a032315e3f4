"""A study of one's own: `rtls init`, some edits, and the report that they give."""

import json
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rtlslib import load_model, read_survey
from rtlslib.cli import main

MAIN_LINE = ("01_cleaning", "02_exploration", "04_modeling", "08_comparison")
ROOMS = {"Küche": "<script>alert(1)</script>", "Lab": "会议室 $x^$", "Office 2": "=1+1 ![a](b)"}
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
# A chapter as the manual of version 0.1 describes it.
TAGGED = [
    new_code_cell('study = "demo"\nout = ""', metadata={"tags": ["parameters"]}),
    new_markdown_cell("A note to myself."),
    new_markdown_cell("## Rooms of ours", metadata={"tags": ["part:extra"]}),
    new_code_cell(
        "import matplotlib.pyplot as plt\n"
        "from rtlslib.report.case import open_case\n"
        "from rtlslib.report.show import figure, say, table\n"
        "case = open_case(study)\n"
        "print('printed aside')\n"
        "say(f'We took {len(case.train)} scans.')\n"
        "table(case.train.scans[['x', 'y']].head(2), 'Two of our points.')\n"
        "table(case.train.scans[['room']].drop_duplicates(), 'Our rooms.')\n"
        "drawing, ax = plt.subplots()\n"
        "figure(drawing, 'A drawing of our own.')"
    ),
]


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    table = pd.read_csv(cases / "office-degrees.csv").replace({"room": ROOMS})
    table = table.rename(columns={"a4:5e:60:0c:10:0e": "<b>$y^$</b>"})
    later = table.index % 3 == 0
    table[~later].to_csv(train := folder / "train.csv", index=False)
    table[later].drop(columns="a4:5e:60:0c:10:0a").assign(ap9=-70).to_csv(
        test := folder / "test.csv", index=False
    )
    assert main(["init", str(folder), "--train", str(train), "--test", str(test)]) == 0

    for path in (folder / "notebooks").iterdir():
        if path.stem not in MAIN_LINE:
            path.unlink()
    edited = nbformat.read(path := folder / "notebooks" / "02_exploration.ipynb", 4)
    edited.cells[0].source += "\n\nSurveyed on a Sunday."
    edited.cells += [
        new_markdown_cell("The kitchen has a microwave."),
        new_code_cell("import matplotlib.pyplot as plt\nplt.plot([1, 2]);"),
        new_code_cell("pd.DataFrame({'ovens': [7]})"),
    ]
    nbformat.write(edited, path)
    nbformat.write(new_notebook(cells=TAGGED, metadata=KERNEL), folder / "mine.ipynb")
    with (folder / "study.yaml").open("a") as study:
        study.write('title: "<i>Mine</i>"\ntarget: 2\nconfigurations: {"=2+2 $z$": {}}\n')
        study.write("notebooks: [mine.ipynb]\n")
    assert main(["report", str(folder / "study.yaml"), "--out", str(folder / "out")]) == 0
    return folder


@pytest.fixture
def report(folder, browse):
    return browse(folder / "out" / "report.html")


def test_edits_reach_the_report_without_tags(report):
    page, text = report
    assert "The kitchen has a microwave." in text
    assert "Exploration\n\nSurveyed on a Sunday.\n\nFigures show" in text
    assert "ovens" in text
    assert page.get_by_alt_text("A figure of this chapter").count() == 1


def test_a_tagged_chapter_shows_what_follows_its_tag(report):
    page, text = report
    for shown in ("Rooms of ours", "We took 30 scans.", "Two of our points."):
        assert shown in text
    assert page.get_by_alt_text("A drawing of our own.").count() == 1
    assert "A note to myself" not in text
    assert "printed aside" not in text


def test_users_text_stays_text(folder, report):
    for name in (*ROOMS.values(), "<i>Mine</i>", "=2+2 $z$"):
        assert name in report[1]
    for path in [*(folder / "out").glob("*.csv"), *(folder / "out" / "tables").glob("*.csv")]:
        cells = pd.read_csv(path, header=None, dtype=str).stack()
        assert not cells.str.startswith("=").any()


def test_it_says_which_aps_the_test_set_lost_and_gained(report):
    assert "Lost: 10:0a. Gained: ap9." in report[1]


def test_the_first_paragraph_agrees_with_a_count_of_the_scans(folder, report):
    scans = pd.read_csv(folder / "out" / "scans.csv")
    assert scans["true_x"].tolist() == pytest.approx(read_survey(folder / "test.csv").xy[:, 0])
    first, error = report[0].inner_text("#abstract p"), scans["error"]
    assert f"a mean error of {error.mean():.2f} m (95% interval" in first
    assert f"target of 2 m is met by {(error <= 2).mean():.1%}" in first
    assert f"Nine in ten are within {error.quantile(0.9):.1f} m" in first
    assert f"the worst miss is {error.max():.1f} m" in first


def test_the_command_fits_the_recommended_model(folder, report, monkeypatch):
    monkeypatch.chdir(folder)
    assert main(shlex.split(report[0].inner_text("#abstract code"))[1:]) == 0
    estimates = load_model("model.rtls").predict(read_survey("test.csv"))
    assert estimates["x"].tolist() == pytest.approx(pd.read_csv("out/scans.csv")["x"], abs=1e-7)


def test_figures_and_tables_lie_beside_the_report(folder, report):
    out, tables = folder / "out", report[0].locator("figure.table").count()
    assert len([*out.glob("tables/*.csv")]) == len([*out.glob("tables/*.tex")]) == tables
    assert len([*out.glob("figures/*")]) == report[0].locator("figure.figure").count()
    (rooms,) = out.glob("figures/*estimated-room.svg")
    assert ROOMS["Lab"] in "".join(ElementTree.parse(rooms).getroot().itertext())


def test_the_folded_code_shows_the_analysis(report):
    code = "".join(report[0].locator("details pre").all_text_contents())
    for call in ("read_survey(", "without_ad_hoc(", "cross_validate(", ".fit(", ".predict("):
        assert call in code


def test_executed_notebooks_run_again_where_they_lie(folder, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved") / "out" / "notebooks"
    for path in moved.glob("*.ipynb"):
        assert str(folder) not in path.read_text("utf-8")
    (executed,) = moved.glob("04_modeling*")
    command = [sys.executable, "-m", "papermill", executed.name, "again.ipynb"]
    subprocess.run(command, cwd=moved, check=True, capture_output=True)
    assert "train.csv" in (moved / "again.ipynb").read_text("utf-8")


def test_init_copies_the_notebooks_that_apply_and_replaces_nothing(rtls, cases, tmp_path):
    assert rtls("init", tmp_path, "--train", cases / "office.csv").status == 0
    names = {path.stem for path in (tmp_path / "notebooks").iterdir()}
    assert names >= {*MAIN_LINE}
    assert not names & {"06_walks", "07_replication", "09_benchmark"}
    cells = json.loads((tmp_path / "notebooks" / "04_modeling.ipynb").read_bytes())["cells"]
    assert cells[1]["source"][0].startswith('study = "../study.yaml"')

    (tmp_path / "study.yaml").write_text("mine")
    again = rtls("init", tmp_path, "--train", cases / "office.csv")
    assert (again.status, (tmp_path / "study.yaml").read_text()) == (1, "mine")


def test_init_writes_nothing_for_a_bad_survey(rtls, cases, tmp_path):
    assert "-5O" in rtls("init", tmp_path / "new", "--train", cases / "bad-signal.csv").err
    assert not (tmp_path / "new").exists()
