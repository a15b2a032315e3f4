"""Floor plans: an image a floor, placed in the survey's coordinates by control points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image, ImageOps
lazy from matplotlib.axes import Axes
lazy from matplotlib.image import AxesImage
lazy from matplotlib.transforms import Affine2D

from rtlslib import geometry
from rtlslib.errors import InputError
from rtlslib.survey import Survey

_LONGEST_SIDE = 1600  # pixels that are drawn; more would only slow every map
_MOST_STRETCH = 1.25  # beyond this ratio of two scales, a control point is taken to be wrong


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """An image with control points: `pixels` (column, row from the top left) at `positions`.

    Without a `floor` or `building`, it is the plan of all of them.
    """

    path: Path
    size: tuple[int, int]  # columns and rows
    pixels: np.ndarray
    positions: np.ndarray
    floor: Any = None
    building: Any = None
    to_scale: bool = True  # False where the image may be stretched

    @classmethod
    def from_points(
        cls,
        image: str | Path,
        pixels: ArrayLike,
        positions: ArrayLike,
        floor: Any = None,
        building: Any = None,
    ) -> Self:
        """Two points shift, scale and turn the image. Three or more can also mirror it."""
        size = _size(Path(image))
        pixels, positions = np.array(pixels, float), np.array(positions, float)
        if len(pixels) < 2 or not pixels.shape == positions.shape == (len(pixels), 2):
            raise InputError(f"{image}: needs two or three control points, each a pixel and place")
        for number, (column, row) in enumerate(pixels, start=1):
            if not (0 <= column <= size[0] and 0 <= row <= size[1]):
                raise InputError(
                    f"{image}: control point {number} is at pixel {column:g}, {row:g}, outside "
                    f"the image's {size[0]} columns and {size[1]} rows"
                )
        for name, points in {"pixel": pixels, "position": positions}.items():
            if len(np.unique(points, axis=0)) < len(points):
                raise InputError(f"{image}: two control points have the same {name}")
            long, short = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
            if len(points) > 2 and short < 0.01 * long:
                raise InputError(
                    f"{image}: the control points' {name}s lie on one line; "
                    "give two of them, or three that form a triangle"
                )
        return cls(Path(image), size, pixels, positions, floor, building)

    @classmethod
    def from_extent(
        cls, image: str | Path, extent: Sequence[float], survey: Survey | None = None
    ) -> Self:
        """An upright image with edges (left, right, bottom, top), for the survey's first floor."""
        (width, height), (left, right, bottom, top) = _size(Path(image)), extent
        if left == right or bottom == top:
            raise InputError(f"{image}: the extent [left, right, bottom, top] has no area")
        pixels = np.array([(0, 0), (width, 0), (0, height)], float)
        positions = np.array([(left, top), (right, top), (left, bottom)], float)
        first: dict[Any, Any] = {}
        if survey is not None and len((labels := survey.scans.filter(["building", "floor"])).T):
            first = labels.sort_values(list(labels)).iloc[0].dropna().to_dict()
        return cls(Path(image), (width, height), pixels, positions, to_scale=False, **first)

    @cached_property
    def matrix(self) -> np.ndarray:
        """The 3 by 3 affine transform from (column, row, 1) to (x, y, 1)."""
        pixels, positions = self.pixels, self.positions
        if len(pixels) == 2:
            # A third point, a quarter turn away. Rows run down and y runs up, so the signs differ.
            (columns, rows), (east, north) = pixels[1] - pixels[0], positions[1] - positions[0]
            pixels = np.vstack([pixels, pixels[0] + (rows, -columns)])
            positions = np.vstack([positions, positions[0] + (-north, east)])
        design = np.column_stack([pixels, np.ones(len(pixels))])
        return np.vstack([np.linalg.lstsq(design, positions)[0].T, (0, 0, 1)])

    def position(self, pixels: ArrayLike) -> np.ndarray:
        """The x and y of each (column, row)."""
        return np.asarray(pixels, float) @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def in_pixels(self) -> Self:
        """The same plan for a survey whose coordinates are its pixels."""
        corners = np.array([(0, 0), (1, 0), (0, 1)], float)
        return replace(self, pixels=corners, positions=corners)

    @cached_property
    def image(self) -> Image.Image:
        """The picture, upright, in shades of grey on white, and no larger than a map needs."""
        with Image.open(self.path) as opened:
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # 16 bits a pixel, which `convert` would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("RGBA")
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("L")

    def covers(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows are on this plan's floor. A label that the table lacks rules out none."""
        on_it = np.ones(len(table), bool)
        for name, label in {"floor": self.floor, "building": self.building}.items():
            if label is not None and name in table and table[name].notna().any():
                spelt = geometry.spelling(pd.Series([label, *table[name]], dtype=object)).to_numpy()
                on_it &= spelt[1:] == spelt[0]
        return on_it


def _in_words(place: dict[str, Any]) -> str:
    known = (name for name in ("building", "floor") if pd.notna(place.get(name)))
    return (
        ", ".join(f"{name} {place[name]}".removesuffix(".0") for name in known)
        or "a scan of no floor"
    )


def _size(path: Path) -> tuple[int, int]:
    try:
        with Image.open(path) as image:
            return ImageOps.exif_transpose(image).size
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: has too many pixels for a floor plan; scale it down") from None
    except OSError:
        raise InputError(f"{path}: is no readable image; save the plan as PNG or JPEG") from None


def for_survey(plans: Sequence[FloorPlan], survey: Survey) -> list[FloorPlan]:
    """The plans in the survey's metres, after refusing any that cannot belong to it."""
    scans = survey.in_metres(survey.centre).scans
    placed = []
    for plan in plans:
        if plan.to_scale and survey.degrees:
            degrees = pd.DataFrame(plan.positions, columns=["x", "y"])
            plan = replace(plan, positions=geometry.to_metres(degrees, survey.centre).to_numpy())
        if plan.to_scale:
            _check_fit(plan, scans)
        placed.append(plan)
    return placed


def _check_fit(plan: FloorPlan, scans: pd.DataFrame) -> None:
    long, short = np.linalg.svd(plan.matrix[:2, :2], compute_uv=False)
    if long > _MOST_STRETCH * short:
        raise InputError(
            f"{plan.path}: the control points stretch the image {long / short:.1f} times as much "
            "one way as the other, so one of them is wrong"
        )
    if not plan.covers(scans).any():
        raise InputError(f"{plan.path}: the survey has no {_in_words(vars(plan))}")
    xy = scans[plan.covers(scans)].reindex(columns=["x", "y"]).dropna().to_numpy(float)
    pixels = np.linalg.solve(plan.matrix[:2, :2], (xy - plan.matrix[:2, 2]).T).T
    if len(xy) and not ((pixels >= 0) & (pixels <= plan.size)).all(axis=1).any():
        raise InputError(
            f"{plan.path}: the control points put the whole survey outside the image; check them, "
            "add a third if the plan is mirrored, or set `pixels: true` if the survey is in pixels"
        )


def from_pixels(survey: Survey, plans: Sequence[FloorPlan]) -> Survey:
    """A survey whose x and y were clicked on these plans, in the metres of their control points."""

    def converted(table: pd.DataFrame) -> pd.DataFrame:
        if "x" not in table:
            return table
        xy = table[["x", "y"]].to_numpy(float, copy=True)
        left = ~np.isnan(xy).any(axis=1)
        for plan in plans:
            rows = left & plan.covers(table)
            xy[rows], left = plan.position(xy[rows]), left & ~rows
        if left.any():
            place = _in_words(table[left].iloc[0].to_dict())
            raise InputError(f"the coordinates are pixels, but {place} has no floor plan")
        return table.assign(x=xy[:, 0], y=xy[:, 1])

    sites = None if survey.access_points is None else converted(survey.access_points)
    notes = [*survey.source.get("notes", []), "turned pixels into metres by the floor plans"]
    source = survey.source | {"notes": notes}
    scans = converted(survey.scans)
    return replace(survey, scans=scans, access_points=sites, unit="m", source=source)


def plan_of(
    plans: Sequence[FloorPlan], floor: Any = None, building: Any = None
) -> FloorPlan | None:
    """The first of the plans that shows this floor, if any does."""
    place = pd.DataFrame({"floor": [floor], "building": [building]})
    return next((plan for plan in plans if plan.covers(place)[0]), None)


def draw_plan(
    ax: Axes, plans: Sequence[FloorPlan], floor: Any = None, building: Any = None
) -> bool:
    """Put this floor's plan under a map, leaving its limits alone. Says whether there was one."""
    if not plans or (plan := plan_of(plans, floor, building)) is None:
        return False
    picture = AxesImage(ax, cmap="gray", origin="upper", extent=(0, *plan.size, 0), zorder=-1)
    picture.set(data=np.asarray(plan.image), clim=(0, 255), alpha=0.45, in_layout=False)
    picture.set_transform(Affine2D(plan.matrix) + ax.transData)
    ax.add_image(picture)
    picture.set_clip_path(ax.patch)
    return True
