import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rtlslib import InputError, read_survey
from rtlslib.plots.plans import FloorPlan, draw_plan, for_survey, from_pixels, plan_of

# Ways that 10 pixels a metre may lie: the pixel (column, row) of each x and y.
LAYOUTS = {
    "upright": lambda x, y: (10 * x, 100 - 10 * y),
    "turned": lambda x, y: (22 + 10 * y, 9 + 10 * x),
    "mirrored": lambda x, y: (10 * x, 10 * y),
}
CORNERS = [(1, 1), (8, 2), (2, 7)]


@pytest.fixture
def image(tmp_path):
    Image.new("L", (200, 100), "white").save(tmp_path / "plan.png")
    return tmp_path / "plan.png"


def upright(image, **place):
    return FloorPlan.from_points(image, [(0, 100), (200, 100)], [(0, 0), (20, 0)], **place)


def survey(**columns):
    return read_survey(pd.DataFrame({"x": [1, 5], "y": [2, 6], "ap1": [-40, -50]} | columns))


@pytest.mark.parametrize(
    ("layout", "count"), [("upright", 2), ("turned", 2), ("turned", 3), ("mirrored", 3)]
)
def test_a_mark_on_the_plan_is_drawn_at_its_position(image, layout, count):
    pixel = LAYOUTS[layout]
    picture, (column, row) = Image.open(image), pixel(6, 3)
    picture.paste(0, (column - 2, row - 2, column + 2, row + 2))
    picture.save(image)
    plan = FloorPlan.from_points(image, [pixel(*xy) for xy in CORNERS[:count]], CORNERS[:count])
    canvas = FigureCanvasAgg(figure := Figure((3, 3), dpi=100))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, 10), ylim=(0, 10))
    ax.set_axis_off()
    assert draw_plan(ax, [plan])
    canvas.draw()
    rows, columns = np.nonzero(np.asarray(canvas.buffer_rgba())[..., 0] < 200)
    assert (columns.mean() / 30, 10 - rows.mean() / 30) == pytest.approx((6, 3), abs=0.05)
    assert ax.get_xlim() == ax.get_ylim() == (0, 10)


def test_an_extent_places_the_corners_on_the_first_floor(image):
    plan = FloorPlan.from_extent(image, (-1, 9, 2, 4), survey(floor=[3, 2]))
    assert plan.position([(0, 100), (200, 0)]) == pytest.approx(np.array([(-1, 2), (9, 4)]))
    assert (plan_of([plan], floor=2), plan_of([plan], floor=3)) == (plan, None)


@pytest.mark.parametrize(
    ("pixels", "positions", "message"),
    [
        ([(0, 0)], [(0, 0)], "two or three control points"),
        ([(0, 0), (90, 190)], [(0, 0), (1, 1)], "control point 2 is at pixel 90, 190, outside"),
        ([(5, 5), (5, 5)], [(0, 0), (1, 1)], "the same pixel"),
        ([(0, 0), (5, 5)], [(1, 1), (1, 1)], "the same position"),
        ([(0, 0), (5, 5), (9, 9)], CORNERS, "on one line"),
        ([(0, 100), (100, 100), (0, 0)], [(0, 0), (10, 0), (0, 100)], "stretch the image 10.0"),
        ([(0, 100), (100, 100)], [(50, 50), (60, 50)], "whole survey outside"),
    ],
)
def test_a_bad_control_point_is_refused(image, pixels, positions, message):
    with pytest.raises(InputError, match=f"plan.png: .*{message}"):
        for_survey([FloorPlan.from_points(image, pixels, positions)], survey())


def test_a_plan_of_a_floor_that_was_not_surveyed_is_refused(image):
    with pytest.raises(InputError, match="has no floor 7"):
        for_survey([upright(image, floor="7")], survey(floor=[1, 2]))


def test_clicked_pixels_become_metres_by_each_floors_plan(image):
    coarse = FloorPlan.from_points(image, [(0, 100), (200, 100)], [(0, 0), (40, 0)], floor="2")
    clicked = survey(x=[50, 50], y=[80, 80], floor=[1, 2])
    metres = from_pixels(clicked, [upright(image, floor="1"), coarse])
    assert metres.xy == pytest.approx(np.array([(5, 2), (10, 4)]))
    with pytest.raises(InputError, match="floor 1 has no floor plan"):
        from_pixels(clicked, [coarse])


def test_control_points_in_degrees_keep_the_image_square(image):
    degrees = read_survey(
        pd.DataFrame({"longitude": [10.0001, 10.0003], "latitude": 60.00005, "ap1": [-40, -50]})
    )
    plan = FloorPlan.from_points(image, [(0, 100), (200, 100)], [(10, 60), (10.0004, 60)])
    (placed,) = for_survey([plan], degrees)
    width, height = np.ptp(placed.position([(0, 0), (200, 100)]), axis=0)
    assert (width, height) == pytest.approx((22.32, 11.16), abs=0.01)  # 55.8 km a degree there
