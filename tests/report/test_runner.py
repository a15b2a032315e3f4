"""Reruns, failures and interruptions, with trivial notebooks."""

import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest
from stand_ins import EVERYTHING, STUDY

from rtlslib.report import processes, store


def test_a_touched_file_or_a_new_title_reruns_nothing(rtls, project):
    (project.folder / "office.csv").touch()
    project.append("study.yaml", "title: Another title\n")
    assert project.run(rtls) == set()
    assert "Another title" in (project.out / "report.html").read_text()


def test_adding_and_removing_a_configuration(rtls, project):
    project.append("study.yaml", '  b: {drop: ["0b"]}\n')
    assert project.run(rtls) == {"04 b", "08"}
    (project.folder / "study.yaml").write_text(STUDY)
    assert project.run(rtls) == {"08"}
    assert not list(project.out.glob("notebooks/*-b.ipynb"))


def test_an_edited_notebook_reruns_with_those_that_read_it(rtls, project):
    project.chapter("04_each", "print('edited')")
    project.chapter("08_last", "print(['edited' in open(name).read() for name in runs])")
    assert project.run(rtls) == {"04 a", "08"}
    assert project.printed("08_last.ipynb") == "[True]"


def test_data_is_judged_by_content_not_by_size_or_date(rtls, project):
    before = (data := project.folder / "office.csv").stat()
    data.write_bytes(data.read_bytes().replace(b"-56", b"-55"))
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run(rtls) == EVERYTHING


def test_an_edit_to_the_library_changes_every_key(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "PACKAGE", tmp_path)
    (tmp_path / "knn.py").write_text("k = 1")
    before = store.Store(tmp_path).key("recipe", {})
    (tmp_path / "knn.py").write_text("k = 2")
    assert store.Store(tmp_path).key("recipe", {}) != before


def test_a_damaged_stored_result_is_computed_again(rtls, project):
    for entry in project.out.glob(".cache/*.zip"):
        entry.write_bytes(entry.read_bytes()[:-40])
    assert project.run(rtls) == EVERYTHING


@pytest.mark.parametrize("place", ["chapters", "elsewhere"])
def test_a_change_in_a_module_that_a_module_imports_reruns_the_notebook(rtls, project, place):
    (folder := project.folder / place).mkdir(exist_ok=True)
    (folder / "helper.py").write_text("from inner import VALUE")
    (folder / "inner.py").write_text("VALUE = 1")
    find = f"import sys; sys.path.append({str(folder)!r})\n" * (place == "elsewhere")
    project.chapter("01_first", f"{find}import helper; print(helper.VALUE)")
    assert project.run(rtls) == {"01"}
    (folder / "unused.py").write_text("VALUE = 0")
    assert project.run(rtls) == set()
    before = (folder / "inner.py").stat()
    (folder / "inner.py").write_text("VALUE = 2")
    os.utime(folder / "inner.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run(rtls) == {"01"}
    assert project.printed("01_first.ipynb") == "2"


def test_a_users_method_reruns_when_edited_and_where_it_was_published(rtls, project, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    source = "from rtlslib import KNNLocator\nclass Mine(KNNLocator):\n    '{}'"
    (module := project.folder / "beside_the_study.py").write_text(source.format("first"))
    project.append("study.yaml", "methods: [beside_the_study.Mine]\n")
    code = """from rtlslib.report.study import load_study
from rtlslib.models import locator
print(locator(method).__doc__, load_study(study).train.stat().st_size > 0)"""
    project.chapter("04_each", code)
    assert project.run(rtls) == {"04 a", "08"}
    module.write_text(source.format("second"))
    assert project.run(rtls) == {"04 a", "08"}

    name = "04_each-a.ipynb"
    command = [sys.executable, "-m", "papermill", name, name, "-k", "python3", "-l", "python"]
    subprocess.run(command, cwd=project.out / "notebooks", check=True, capture_output=True)
    assert project.printed(name) == "second True"
    assert project.run(rtls) == set()  # and a notebook that was only rerun is still ours


@pytest.mark.parametrize("forks", [True, False] if sys.platform == "linux" else [False])
def test_no_kernel_inherits_anything_from_another(rtls, project, monkeypatch, forks):
    monkeypatch.setattr(processes, "_FORKS", forks)
    code = "import json; print(hasattr(json, 'seen')); json.seen = True"
    project.chapter("01_first", code)
    project.chapter("08_last", code)
    assert project.run(rtls, "--jobs", 1) == {"01", "08"}
    assert project.printed("01_first.ipynb") == project.printed("08_last.ipynb") == "False"


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_kernels_are_forked_from_a_process_with_one_thread(tmp_path):
    kernels = processes.Kernels()
    try:
        kernel = kernels.start(tmp_path, str(tmp_path / "connection.json"), [])
        assert kernel.parent().num_threads() == 1
    finally:
        kernels.stop()


@pytest.mark.parametrize(
    ("code", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "Kernel died")]
)
def test_a_failure_is_named_and_leaves_the_report_whole(rtls, project, code, cause):
    before = [(project.out / name).read_bytes() for name in ("report.html", "results.csv")]
    project.chapter("04_each", code)
    result = rtls(*project.arguments)
    assert result.status == 1
    assert re.search(rf"04_each.ipynb \(a\) failed: .*{cause}", result.err)
    if cause == "ZeroDivisionError":
        assert cause in (project.out / "failed" / "04_each-a.ipynb").read_text()
    assert before == [(project.out / name).read_bytes() for name in ("report.html", "results.csv")]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_or_a_kill_leaves_no_kernel_and_the_sweep_resumes(rtls, project, how):
    waiting = project.folder / "waiting"
    stall = f"""
import pathlib, time
if configuration == "c" and not pathlib.Path({str(waiting)!r}).exists():
    pathlib.Path({str(waiting)!r}).touch()
    time.sleep(600)
"""
    project.chapter("04_each", stall)
    project.append("study.yaml", "  c: {}\n")
    process = project.start("--jobs", "1")
    assert "ran 04_each.ipynb (a)" in process.stderr.readline()
    while not waiting.exists():
        assert process.poll() is None
        time.sleep(0.05)
    kernels = process.children(recursive=True)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    left = psutil.wait_procs(kernels, 3)[1]
    assert kernels and all(kernel.status() == psutil.STATUS_ZOMBIE for kernel in left)
    assert project.run(rtls) == {"04 c", "08"}


def test_two_runs_at_one_folder_take_turns(project):
    project.append("study.yaml", "  b: {}\n")
    runs = [project.start(), project.start()]
    summaries = sorted(run.communicate()[1].splitlines()[-1] for run in runs)
    assert summaries == ["0 notebooks run, 4 unchanged.", "2 notebooks run, 2 unchanged."]
    assert (project.out / "report.html").read_text().rstrip().endswith("</html>")
