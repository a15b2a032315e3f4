"""Radio maps that earlier releases wrote, beside the estimates that those releases gave."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rtlslib import load_model, read_survey, save_model

HERE = Path(__file__).parent


@pytest.fixture(params=[1, 2])
def released(request):
    def open_(name):
        folder = HERE / f"version-{request.param}"
        before = pd.read_csv(folder / "radiomap-estimates.csv")
        return load_model(folder / f"radiomap-{name}.rtls"), before[before["model"] == name]

    return open_


def assert_alike(found, before):
    assert np.median(np.hypot(*(found[["x", "y"]].to_numpy() - before[["x", "y"]]).T.values)) < 1
    assert found["radius"].median() == pytest.approx(before["radius"].median(), rel=0.25)
    assert (found["status"] == "ok").all()


def test_a_building_with_floors_and_headings(released, tmp_path):
    model, before = released("building")
    visits = read_survey(HERE / "building-visits.csv")
    assert_alike(found := model.predict(visits), before)
    assert found["floor"].tolist() == before["floor"].tolist()
    save_model(model, tmp_path / "model")
    pd.testing.assert_frame_equal(load_model(tmp_path / "model").predict(visits), found)


def test_parameters_still_serve_to_refit(released, office):
    model, before = released("office")
    assert model.without == ("twins",)  # less the parts that are gone
    assert_alike(model.predict(office), before)
    assert model.clone().fit(office).settings_ == model.settings_


def test_rooms_without_coordinates(released, cases):
    model, before = released("rooms")
    found = model.predict(read_survey(cases / "office-rooms.jsons"))
    assert (found["room"].to_numpy() == before["room"]).mean() > 0.95


def test_version_1_radii_are_what_they_were(office):
    before = pd.read_csv(HERE / "version-1/estimates.csv").query("method == 'radiomap'")
    model = load_model(HERE / "version-1/radiomap.rtls")
    assert_alike(found := model.predict(office.take(before["scan"].to_numpy())), before)
    assert found["room"].tolist() == before["room"].tolist()
