import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave

import rtlslib
from rtlslib.plots import maps, signals
from rtlslib.plots.plans import FloorPlan
from rtlslib.plots.surfaces import signal_surface
from rtlslib.prepare.summaries import position_means, positions


def test_importing_and_drawing_leave_matplotlibs_settings_alone():
    program = """
import importlib, io, pkgutil, matplotlib, pandas, rtlslib.plots
before = matplotlib.rcParams.copy()
for module in pkgutil.iter_modules(rtlslib.plots.__path__, "rtlslib.plots."):
    importlib.import_module(module.name)
rtlslib.plots.results.k_curve(pandas.Series({1: 2.0, 2: 1.0}), 2, "SSE").savefig(io.BytesIO())
assert dict.items(matplotlib.rcParams) == dict.items(before)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_every_map_is_to_scale_on_its_plan_and_in_the_surveys_unit(office, tmp_path):
    imsave(tmp_path / "plan.png", [[0, 1], [1, 0]])
    on = {"unit": "px", "plans": [FloorPlan.from_extent(tmp_path / "plan.png", (0, 20, 0, 10))]}
    places, means = positions(office), position_means(office)
    for figure in (
        maps.survey_map(places, **on),
        maps.value_map(places, places["aps"], "APs", **on),
        maps.heat_maps({"one": means[means["ap"] == office.aps[0]]}, **on),
        maps.error_lines(places, {"k": rtlslib.evaluate(rtlslib.KNNLocator(), office)}, **on),
    ):
        ax = figure.axes[0]
        assert ax.get_aspect() == 1
        assert any(image.get_array().shape == (2, 2) for image in ax.images)
        assert "px" in ax.get_xlabel() + "".join(text.get_text() for text in ax.texts)


def test_each_floor_gets_its_own_panel_and_points():
    places = pd.DataFrame({"x": [0.0, 1, 2], "y": 0.0, "floor": ["10", "2", "2"]})
    panels = maps.survey_map(places).axes[:2]
    assert {ax.get_title(): len(ax.collections[0].get_offsets()) for ax in panels} == {
        "Floor 2": 2,
        "Floor 10": 1,
    }


def test_a_surface_recovers_a_slope_and_leaves_the_courtyard_blank():
    x, y = np.mgrid[:21, :21].reshape(2, -1).astype(float)
    means = pd.DataFrame({"x": x, "y": y, "dbm": -40 - x}).query(
        "abs(x - 10) > 4 or abs(y - 10) > 4"
    )
    surface, (left, right, _, _) = signal_surface(means)
    truth = -40 - np.linspace(left, right, surface.shape[1]).clip(0, 20)
    assert np.nanmax(np.abs(surface - truth)) < 0.01
    assert np.isnan(surface[len(surface) // 2, surface.shape[1] // 2])


def test_boxes_are_matplotlibs():
    from matplotlib.cbook import boxplot_stats

    sd = np.random.default_rng(0).lognormal(size=200)
    ax = signals.spread_by_strength(pd.DataFrame({"sd": sd, "mean": -61.0})).axes[0]
    (expected,), (whiskers, box, median) = boxplot_stats(sd), ax.collections
    for drawn, keys in {
        whiskers: ("whislo", "whishi"),
        box: ("q1", "q3"),
        median: ("med",),
    }.items():
        heights = np.unique(drawn.get_paths()[0].vertices[:, 1])
        assert heights == pytest.approx([expected[key] for key in keys])
