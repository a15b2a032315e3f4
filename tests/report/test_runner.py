"""Reruns, failures and interruptions, in a copy of the project with trivial notebooks."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest

from rtlslib import files

PARAMETERS = "study = ''\nconfiguration = ''\nradio_map = ''\nresults = ''\nout = ''"
WRITE = """
import hashlib, pathlib
inputs = sorted(p for p in pathlib.Path().rglob("*") if p.suffix in (".csv", ".yaml"))
digest = hashlib.sha256(b"".join(p.read_bytes() for p in inputs)).hexdigest()
pathlib.Path(out, "results.csv").write_text(digest)
"""
STUDY = 'train: office.csv\nconfigurations:\n  a: {drop: ["0a"]}\n'
EVERYTHING = {"01", "02", "03", "04 a", "05", "08"}


class Project:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"

    def notebook(self, name, code=""):
        parameters = nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})
        cells = [parameters, nbformat.v4.new_code_cell(WRITE + code)]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), self.folder / "notebooks" / name)

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def start(self, *options):
        command = [
            sys.executable,
            "-m",
            "rtlslib",
            "report",
            "study.yaml",
            "--out",
            "out",
            *options,
        ]
        return psutil.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True)

    def run(self):
        """The notebooks that ran, by number and configuration."""
        messages = (process := self.start()).communicate()[1]
        assert process.returncode == 0, messages
        return {
            " ".join(found).strip()
            for found in re.findall(r"ran (\d\d)\S+(?: \((.*)\))?", messages)
        }


@pytest.fixture(scope="module")
def built(tmp_path_factory, cases):
    project = Project(folder := tmp_path_factory.mktemp("project"))
    shutil.copytree(files.PACKAGE, folder / "rtlslib")
    shutil.copy(cases / "office.csv", folder)
    (folder / "notebooks").mkdir()
    for notebook in files.NOTEBOOKS.glob("*.ipynb"):
        project.notebook(notebook.name)
    project.append("study.yaml", STUDY)
    assert project.run() == EVERYTHING
    return folder


@pytest.fixture
def project(built, tmp_path):
    return Project(shutil.copytree(built, tmp_path / "project"))


def test_touching_a_file_reruns_nothing(project):
    (project.folder / "office.csv").touch()
    assert project.run() == set()


def test_a_new_title_or_template_only_restitches(project):
    project.append("study.yaml", "title: Another title\n")
    project.append("rtlslib/report/template.html", "<!-- edited -->")
    assert project.run() == set()
    assert re.search(
        "Another title.*<!-- edited -->", (project.out / "report.html").read_text(), re.S
    )


def test_adding_and_removing_a_configuration(project):
    project.append("study.yaml", '  b: {drop: ["0b"]}\n')
    assert project.run() == {"04 b", "08"}
    (project.folder / "study.yaml").write_text(STUDY)
    assert project.run() == {"08"}
    assert not list(project.out.glob("notebooks/*-b.ipynb"))


def test_an_edited_notebook_reruns_what_depends_on_its_output(project):
    project.notebook("02_exploration.ipynb", "# only a comment")
    project.notebook("05_toolbox.ipynb", "pathlib.Path(out, 'trial').write_text('new')")
    assert project.run() == {"02", "05", "08"}


@pytest.mark.parametrize(
    ("name", "addition"),
    [("study.yaml", "seed: 1\n"), ("rtlslib/models/knn.py", "# edited\n")],
    ids=["a parameter", "the library"],
)
def test_a_change_beneath_all_notebooks_reruns_all(project, name, addition):
    project.append(name, addition)
    assert project.run() == EVERYTHING


def test_data_is_judged_by_content_not_by_size_or_date(project):
    before = (data := project.folder / "office.csv").stat()
    data.write_bytes(data.read_bytes().replace(b"-56", b"-55"))
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run() == EVERYTHING


def test_a_damaged_stored_result_is_computed_again(project):
    for entry in project.out.glob(".cache/*.zip"):
        entry.write_bytes(entry.read_bytes()[:-40])
    assert project.run() == EVERYTHING


def test_a_failure_is_named_and_leaves_the_report_whole(project):
    before = [(project.out / name).read_bytes() for name in ("report.html", "results.csv")]
    project.notebook("04_modeling.ipynb", "1 / 0")
    messages = (process := project.start()).communicate()[1]
    assert process.returncode == 1
    assert re.search(r"04_modeling.ipynb \(a\) failed: .*ZeroDivisionError", messages)
    assert "Traceback" not in messages
    assert "ZeroDivisionError" in (project.out / "failed" / "04_modeling-a.ipynb").read_text()
    assert before == [(project.out / name).read_bytes() for name in ("report.html", "results.csv")]


def test_ctrl_c_leaves_no_kernel_and_the_sweep_resumes(project):
    waiting = project.folder / "waiting"
    stall = f"""
import time
if configuration == "c" and not pathlib.Path({str(waiting)!r}).exists():
    pathlib.Path({str(waiting)!r}).touch()
    time.sleep(600)
"""
    project.notebook("04_modeling.ipynb", stall)
    project.append("study.yaml", "  b: {}\n  c: {}\n")
    process = project.start("--jobs", "1")
    while not waiting.exists():
        assert process.poll() is None
        time.sleep(0.05)
    kernels = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert (process.returncode, len(kernels), psutil.wait_procs(kernels, 2)[1]) == (130, 1, [])
    assert project.run() == {"04 c", "08"}


def test_two_runs_at_one_folder_take_turns(project):
    project.append("study.yaml", "  b: {}\n")
    runs = [project.start(), project.start()]
    summaries = sorted(run.communicate()[1].splitlines()[-1] for run in runs)
    assert summaries == ["0 notebooks run, 7 unchanged.", "2 notebooks run, 5 unchanged."]
    assert (project.out / "report.html").read_text().endswith("</html>")
