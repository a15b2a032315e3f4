"""`rtls locate --map`: the estimates as a page."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from rtlslib import geometry
from rtlslib.errors import InputError
from rtlslib.files import replacing, require_ours
from rtlslib.models.base import Locator
from rtlslib.plots.located import map_page
from rtlslib.report.study import load_study
from rtlslib.report.written import PAGE, is_signed, signed
from rtlslib.survey import Survey

_OWNER = ["device", "user", "walk"]  # scans that agree in these are one track


def map_writer(args: Namespace, model: Locator) -> Callable[[pd.DataFrame, Survey], None]:
    """Check all that the map needs before any scan is located; return what writes it."""
    if args.scans == "-":
        raise InputError("--map needs a file of scans, since a stream has no end")
    require_ours(args.map, is_signed, "a map")
    places = model.points_
    if "x" not in places or places["x"].isna().all():
        raise InputError(f"{args.model}: knows only rooms, and a map needs coordinates")
    places = geometry.to_degrees(places, model.centre_) if model.degrees_ else places
    nothing = pd.DataFrame(columns=["scan", "ap", "dbm"])
    surveyed = Survey(places, nothing, degrees=model.degrees_, unit=model.unit_)
    study = load_study(args.plan) if args.plan else None
    if study and study.in_pixels(surveyed) and model.unit_ != "m":
        plans = [plan.in_pixels() for plan in study.plans()]
    else:
        plans = study.plans(surveyed) if study else []

    def write(estimates: pd.DataFrame, scans: Survey) -> None:
        about = scans.scans.reindex(columns=[*_OWNER, "time"])
        table = estimates.join(about)
        if args.track:
            track = about.groupby(_OWNER, dropna=False).ngroup()
            table = table.assign(track=track).sort_values("time", kind="stable")
        page = map_page(table, surveyed, plans, f"Positions from {Path(args.scans).name}")
        with replacing(args.map) as file:
            file.write(signed(PAGE, page))

    return write
