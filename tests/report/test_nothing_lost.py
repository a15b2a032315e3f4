"""No command replaces a file that it did not write, and none leaves half a report."""

import json
import shutil
from pathlib import Path

import nbformat
import pytest

from rtlslib import InputError, KNNLocator, save_model
from rtlslib.cli import parser
from rtlslib.report import written
from rtlslib.report.publish import publish, require_free

PAGE = b"<html></html>"
USERS_FILES = {
    "survey.csv": b"x,y,ap1\n1,2,-50\n",
    "page.html": b"<html>Mine</html>",
    "notes.ipynb": nbformat.writes(nbformat.v4.new_notebook()).encode(),
    "archive.zip": b"PK\x05\x06" + bytes(18),
}
WRITERS = {
    "capture": "capture {file} --room Lab --from {export}",
    "evaluate": "evaluate {survey} --method knn -o {file}",
    "fit": "fit {survey} --method knn -o {file}",
    "init": "init {file} --train {survey}",
    "locate": "locate {model} {survey} --map {file}",
    "report": "report --train {survey} --out {file}",
    "stitch": "stitch {notebook} --out {file}",
}
IN_FOLDERS = {
    "init": ["study.yaml", "notebooks/04_modeling.ipynb"],
    "report": [
        *("report.html", "results.csv", "scans.csv", ".cache", "notebooks"),
        *("notebooks/study.yaml", "notebooks/01_cleaning.ipynb"),
    ],
    "stitch": ["report.html", "results.csv"],
}


def contents(folder):
    """Every file but the cache's."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != ".cache")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, cases, office):
    folder = tmp_path_factory.mktemp("inputs")
    save_model(KNNLocator().fit(office), folder / "model.rtls")
    (folder / "run.ipynb").write_bytes(USERS_FILES["notes.ipynb"])
    files = {"survey": cases / "office.csv", "export": cases / "scan-phone-export.txt"}
    return files | {"model": folder / "model.rtls", "notebook": folder / "run.ipynb"}


def aim(rtls, command, file, inputs):
    return rtls(*(word.format(file=file, **inputs) for word in WRITERS[command].split()))


def test_every_command_that_writes_is_tried():
    (commands,) = parser()._subparsers._group_actions
    assert commands.choices.keys() - WRITERS.keys() <= {"check", "inspect"}


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_aimed_at_a_users_file(rtls, inputs, tmp_path, command):
    for name, data in USERS_FILES.items():
        (tmp_path / name).write_bytes(data)
    for name in USERS_FILES:
        result = aim(rtls, command, tmp_path / name, inputs)
        assert (result.status, name in result.err, result.out) == (1, True, "")
    assert contents(tmp_path) == USERS_FILES


@pytest.mark.parametrize(("command", "name"), [(c, n) for c in IN_FOLDERS for n in IN_FOLDERS[c]])
def test_a_command_aimed_at_a_users_folder(rtls, inputs, tmp_path, command, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(data := USERS_FILES["notes.ipynb"])
    result = aim(rtls, command, tmp_path, inputs)
    assert (result.status, str(tmp_path / name) in result.err) == (1, True)
    assert "] ran" not in result.err
    assert contents(tmp_path) == {name: data}


@pytest.mark.parametrize("command", ["evaluate", "fit", "locate"])
def test_a_command_replaces_its_own_output(rtls, inputs, tmp_path, command):
    assert [aim(rtls, command, tmp_path / "out", inputs).status for _ in range(2)] == [0, 0]


def test_a_report_spares_its_own_input_and_chapters(rtls, project):
    shutil.copy(project.folder / "office.csv", survey := project.folder / "results.csv")
    before = contents(project.folder)
    assert "is an input" in rtls("report", "--train", survey, "--out", project.folder).err
    assert contents(project.folder) == before


def test_a_rebuild_leaves_the_users_files_in_its_folders(rtls, project):
    names = ["notes.txt", "notebooks/04_mine.ipynb", "failed/01_first.ipynb", "figures/01-map.svg"]
    files = [project.out / name for name in (*names, f".cache/{'0' * 64}.zip", ".cache/lock")]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(USERS_FILES["notes.ipynb"])
    project.append("study.yaml", "title: Another\n")
    assert project.run(rtls) == set()
    assert {file.read_bytes() for file in files} == {USERS_FILES["notes.ipynb"]}


@pytest.mark.parametrize("lost", [".cache", "report.html", written.LISTING])
def test_a_folder_rebuilds_without_any_one_record(rtls, project, tmp_path, lost):
    (project.out / lost).rename(tmp_path / "moved")
    require_free(project.out, names=contents(project.out))


@pytest.mark.parametrize("name", ["report.html", "results.csv", "notebooks/04_each-a.ipynb"])
def test_an_edited_output_is_the_users(rtls, project, name):
    file = project.out / name
    file.write_text(file.read_text().replace("pass", "1").replace("e", "e!", name[0] == "r"))
    before = contents(project.out)
    project.chapter("04_each", "2")
    result = rtls(*project.arguments)
    assert (result.status, f"{file}: has been edited" in result.err) == (1, True)
    assert "] ran" not in result.err and contents(project.out) == before


def test_an_edited_notebook_stays_when_its_configuration_goes(project):
    file = project.out / "notebooks/04_each-a.ipynb"
    file.write_text(file.read_text().replace("pass", "1"))
    publish({"report.html": PAGE}, project.out)
    assert contents(project.out / "notebooks").keys() == {file.name}


def test_a_notebook_rerun_in_jupyter_or_checked_out_on_windows_is_still_ours(project):
    notebook = nbformat.read(file := project.out / "notebooks/01_first.ipynb", 4)
    notebook.cells[-1].update(execution_count=9, outputs=[nbformat.v4.new_output("stream")])
    notebook.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(notebook, file)
    for name, data in contents(project.out).items():
        (project.out / name).write_bytes(data.replace(b"\n", b"\r\n"))
    require_free(project.out, names=contents(project.out))


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A folder as release 0.1 wrote it, but for a shorter notebook."""
    cell = nbformat.v4.new_code_cell("clean()", metadata={"papermill": {}, "tags": []})
    metadata = {"papermill": {"input_path": "/tmp/rtlsk3_x/source.ipynb"}}
    notebook = json.dumps(nbformat.v4.new_notebook(cells=[cell], metadata=metadata))
    digest = written.checksum(".ipynb", notebook.encode())
    monkeypatch.setitem(written._EARLY_CHAPTERS, "04_modeling", digest)
    files = {
        "report.html": "<h2>Software</h2>\n<p>rtlslib 0.1.0, Python 3.11</p>\n</html>",
        "results.csv": "configuration,protocol,method,k,cv_sse,test_sse,mean_error,variant\n",
        "notebooks/04_modeling-a.ipynb": notebook,
        "notebooks/04_modeling-b.ipynb": notebook,
    }
    (tmp_path / "notebooks").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_folder_of_the_last_release_rebuilds_unless_it_was_edited(released):
    new = {"report.html": PAGE, "results.csv": b"new", "notebooks/04_modeling-a.ipynb": b"new"}
    text = (file := released / "notebooks/04_modeling-a.ipynb").read_text()
    file.write_text(text.replace("clean()", "mine()"))
    with pytest.raises(InputError, match=r"04_modeling-a\.ipynb: is not as rtls wrote it"):
        publish(new, released)
    file.write_text(text)
    publish(new, released)
    assert contents(released).keys() == {*new, written.LISTING}


@pytest.mark.parametrize("held", ["results.csv", "figures/new.svg", "report.html"])
def test_a_file_that_windows_holds_open_leaves_the_whole_old_report(tmp_path, monkeypatch, held):
    old = {"report.html": PAGE, "results.csv": b"old", "tables/gone.csv": b"old"}
    new = {"report.html": b"new" + PAGE, "results.csv": b"new", "figures/new.svg": b"new"}
    publish(old, tmp_path)
    before, replace = contents(tmp_path), Path.replace

    def as_on_windows(path, target):
        if target == tmp_path / held:
            raise PermissionError
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        with pytest.raises(InputError, match=f"{Path(held).name}: cannot be replaced"):
            publish(new, tmp_path)
    assert contents(tmp_path) | {written.LISTING: b""} == before | {written.LISTING: b""}
    publish(new, tmp_path)
    assert contents(tmp_path).keys() == {*new, written.LISTING}
