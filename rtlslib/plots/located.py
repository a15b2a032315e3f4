"""Estimates, their radii and their tracks on the floor plans, as one page that loads nothing."""

import base64
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment

from rtlslib import geometry
from rtlslib.plots.plans import FloorPlan, plan_of
from rtlslib.survey import Survey

MOST_DRAWN = 10_000  # on one floor; more would only make the page slow
_TEMPLATE = Path(__file__).with_name("located.html")
_WIDTH = 1000  # of a map's longer side, in SVG units


def map_page(
    estimates: pd.DataFrame, surveyed: Survey, plans: Sequence[FloorPlan] = (), title: str = "Scans"
) -> bytes:
    """HTML with a map for each floor that has an estimate.

    `estimates` are a model's, and rows with the same number in a `track` column are joined in
    their order. `surveyed` holds the model's places, and `plans` are in that survey's metres.
    """
    known = surveyed.in_metres(surveyed.centre).scans.dropna(subset=["x", "y"])
    placed = estimates.dropna(subset=["x", "y"])
    placed = geometry.to_metres(placed, surveyed.centre) if surveyed.degrees else placed
    names, known_names = (geometry.floor_names(table, known) for table in (placed, known))
    if "track" in placed:  # a line ends where its track leaves the floor
        moved = names != names.groupby(placed["track"]).shift()
        placed = placed.assign(leg=moved.groupby(placed["track"]).cumsum())
    floors = {
        name: _floor(rows, known[known_names == name], plans)
        for name, rows in placed.groupby(names)
    }
    page = Environment(autoescape=True, trim_blocks=True).from_string(_TEMPLATE.read_text("utf-8"))
    counts = {"scans": len(estimates), "placed": len(placed)}
    return page.render(title=title, floors=floors, unit=surveyed.unit, **counts).encode()


def _floor(rows: pd.DataFrame, known: pd.DataFrame, plans: Sequence[FloorPlan]) -> dict[str, Any]:
    """One map's marks. A plan stays as it was drawn, and the positions are turned to match it."""
    plan = plan_of(plans, *(rows[name].iloc[0] for name in ("floor", "building")))
    to_pixels = np.linalg.inv(plan.matrix) if plan else np.diag([1.0, -1, 1])

    def pixels(table: pd.DataFrame) -> np.ndarray:
        return table[["x", "y"]].to_numpy(float) @ to_pixels[:2, :2].T + to_pixels[:2, 2]

    shown = np.vstack([pixels(rows), [(0, 0), plan.size] if plan else pixels(known)])
    side = np.ptp(shown, axis=0).max() or 10
    corner, zoom = shown.min(axis=0) - 0.04 * side, _WIDTH / (1.08 * side)
    per_metre = zoom * np.hypot(*to_pixels[:2, :2].T)  # across and down
    size = zoom * (np.ptp(shown, axis=0) + 0.08 * side)

    def marks(table: pd.DataFrame) -> pd.DataFrame:
        table = table[:: math.ceil(len(table) / MOST_DRAWN) or 1]
        left, top = (zoom * (pixels(table) - corner)).round(1).T
        return table.assign(left=left, top=top)

    drawn = marks(rows)
    legs = drawn.groupby(["track", "leg"]) if "track" in drawn else []
    power = 10.0 ** math.floor(math.log10(_WIDTH / 4 / per_metre[0]))
    return {
        "size": size.round(1),
        "plan": plan and {"corner": -zoom * corner, "size": zoom * np.array(plan.size)},
        "image": plan and _png(plan),
        "surveyed": [] if plan else marks(known.drop_duplicates(["x", "y"])).to_dict("records"),
        "count": len(rows),
        "estimates": drawn.astype(object).where(drawn.notna(), None).to_dict("records"),
        "tracks": [(key[0], leg[["left", "top"]].to_numpy().ravel()) for key, leg in legs],
        "per_metre": per_metre,
        "bar": max(n * power for n in (1, 2, 5) if n * power * per_metre[0] <= _WIDTH / 3.99),
    }


def _png(plan: FloorPlan) -> str:
    plan.image.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()
