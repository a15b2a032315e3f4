"""`rtls locate --map`, and surveys that were clicked on a plan."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

# A turned plan: pixel column = 20 + 10 y, and row = 10 + 10 x.
STUDY = """train: survey.csv
floor_plans:
  - image: plan.png
    control_points:
      - {pixel: [20, 10], position: [0, 0]}
      - {pixel: [120, 10], position: [0, 10]}
"""
SURVEY = pd.DataFrame(
    {"x": [1, 8, 8], "y": [2, 2, 15], "ap1": [-40, -60, -80], "ap2": [-80, -50, -40]}
)
CLICKED = SURVEY.assign(x=20 + 10 * SURVEY["y"], y=10 + 10 * SURVEY["x"])


@pytest.fixture
def mapped(rtls, tmp_path, monkeypatch):
    """Fit a survey and map its own scans. Returns the page and the estimates."""
    monkeypatch.chdir(tmp_path)
    Image.new("L", (200, 100), "white").save("plan.png")
    (tmp_path / "study.yaml").write_text(STUDY)

    def run(survey, *options, fit=("--method", "knn", "--set", "k=1")):
        survey.to_csv("survey.csv", index=False)
        assert rtls("fit", "survey.csv", "-o", "model.rtls", *fit).status == 0
        result = rtls("locate", "model.rtls", "survey.csv", "--map", "map.html", *options)
        assert result.status == 0, result.err
        return (tmp_path / "map.html").read_text("utf-8"), pd.read_csv(io.StringIO(result.out))

    return run


def numbers(page, tag, *names):
    pattern = rf"<{tag}" + "".join(rf'[^>]*? {name}="([^"]+)"' for name in names)
    return np.array(re.findall(pattern, page), float)


def dots_in_pixels(page):
    ((left, top, width),) = numbers(page, "image", "x", "y", "width")
    return (numbers(page, "circle", "cx", "cy") - (left, top)) * 200 / width


@pytest.mark.parametrize("survey", [SURVEY, CLICKED.rename(columns={"x": "x_px", "y": "y_px"})])
def test_estimates_lie_at_their_pixels_of_a_turned_plan(mapped, survey):
    page, _ = mapped(survey, "--plan", "study.yaml")
    assert dots_in_pixels(page) == pytest.approx(CLICKED[["x", "y"]].to_numpy(), abs=0.1)
    assert not re.search(r'<script|(href|src)="(?!data:)', page)


def test_clicked_pixels_are_fitted_as_metres(mapped, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY + "pixels: true")
    fit = ("--method", "knn", "--set", "k=1", "--plan", "study.yaml")
    page, estimates = mapped(CLICKED, "--plan", "study.yaml", fit=fit)
    assert estimates[["x", "y"]].to_numpy() == pytest.approx(SURVEY[["x", "y"]].to_numpy())
    assert dots_in_pixels(page) == pytest.approx(CLICKED[["x", "y"]].to_numpy(), abs=0.1)


def test_radii_are_to_the_plans_scale(mapped, office):
    page, estimates = mapped(office.long_table(), "--plan", "study.yaml", fit=())
    per_metre = 10 * numbers(page, "image", "width")[0] / 200
    assert numbers(page, "ellipse", "rx") / per_metre == pytest.approx(
        estimates["radius"], abs=0.01
    )


@pytest.mark.parametrize("method", ["knn", "beacon", "trilateration"])
def test_a_map_a_floor_and_a_line_a_device_with_names_as_text(mapped, office, method):
    scans = office.fingerprints().assign(x=office.xy[:, 0], y=office.xy[:, 1], device="<b>one")
    upstairs = scans.rename(columns=lambda name: name.replace(":10:", ":20:")).assign(device="two")
    survey = pd.concat([scans.assign(floor=1), upstairs.assign(floor=2)])
    survey["time"] = 1_800_000_000 + np.arange(len(survey))
    page, _ = mapped(survey, "--track", "live", fit=("--method", method))
    assert re.findall("<h2>(.*)</h2>", page) == ["floor 1", "floor 2"]
    assert page.count("<polyline") == 2
    assert "<b>" not in page and "&lt;b&gt;one" in page


def test_what_cannot_be_mapped_is_refused(rtls, mapped, tmp_path):
    mapped(SURVEY)
    locate = ("locate", "model.rtls", "survey.csv", "--map", "map.html")
    assert "stream" in rtls("locate", "model.rtls", "-", "--map", "map.html").err
    (tmp_path / "plan.png").unlink()
    assert "plan.png: no such file" in rtls(*locate, "--plan", "study.yaml").err
    SURVEY.drop(columns=["x", "y"]).assign(room=[*"ABC"]).to_csv("rooms.csv", index=False)
    assert rtls("fit", "rooms.csv", "-o", "model.rtls").status == 0
    assert "knows only rooms" in rtls(*locate).err


def test_a_survey_in_degrees_is_drawn_to_scale(mapped):
    east, north = 1e-4 * SURVEY["x"], 1e-4 * SURVEY["y"]
    page, _ = mapped(SURVEY.filter(like="ap").assign(longitude=10 + east, latitude=60 + north))
    width, height = np.ptp(numbers(page, "circle", "cx", "cy"), axis=0)
    assert width / height == pytest.approx(7 / 13 / 2, rel=0.01)  # a degree east is half as long
