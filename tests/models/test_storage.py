import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rtlslib import InputError, KNNLocator, load_model, read_survey, save_model
from rtlslib.models import METHODS, locator, storage

RELEASED = Path(__file__).parent / "version-1"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["office.csv", "office-degrees.csv"])
def test_a_saved_model_gives_the_same_answers(cases, tmp_path, method, name):
    survey = read_survey(cases / name)
    survey = survey.assign(floor=pd.array(survey.scans.index // 30, "Int64"), building="North")
    save_model(model := locator(method).fit(survey), tmp_path / "a")
    save_model(locator(method).fit(survey), tmp_path / "b")
    pd.testing.assert_frame_equal(load_model(tmp_path / "a").predict(survey), model.predict(survey))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"radiomap"}))
def test_version_1_files_still_give_their_answers(office, method):
    expected = pd.read_csv(RELEASED / "estimates.csv").query("method == @method")
    found = load_model(RELEASED / f"{method}.rtls").predict(
        office.take(expected["scan"].to_numpy())
    )
    np.testing.assert_allclose(
        found[["x", "y", "radius"]], expected[["x", "y", "radius"]], atol=0.01
    )
    assert found["room"].tolist() == expected["room"].tolist()


def rewritten(path, change):
    with zipfile.ZipFile(RELEASED / "knn.rtls") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_a_newer_file_says_to_upgrade(tmp_path):
    def newer(name, data):
        return json.dumps(json.loads(data) | {"version": 99}) if name == "model.json" else data

    with pytest.raises(InputError, match="format 99.*upgrade"):
        load_model(rewritten(tmp_path / "model", newer))


@pytest.mark.parametrize(
    "array", [np.array([{}]), np.full(175, 10**6)], ids=["pickle", "wild indices"]
)
def test_foreign_arrays_are_refused(tmp_path, array):
    np.save(buffer := io.BytesIO(), array)
    path = rewritten(
        tmp_path / "model", lambda name, data: buffer.getvalue() if name == "1.npy" else data
    )
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


@pytest.mark.parametrize("keep", [0, 10, 900])
def test_a_truncated_file_is_refused(tmp_path, keep):
    (tmp_path / "model").write_bytes((RELEASED / "knn.rtls").read_bytes()[:keep])
    with pytest.raises(InputError, match="model: damaged"):
        load_model(tmp_path / "model")


def test_a_failed_save_leaves_the_old_model(office, tmp_path, monkeypatch):
    save_model(KNNLocator(1).fit(office), path := tmp_path / "model")
    monkeypatch.setattr(storage.np, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        save_model(KNNLocator(2).fit(office), path)
    assert load_model(path).k == 1
    assert list(tmp_path.iterdir()) == [path]
