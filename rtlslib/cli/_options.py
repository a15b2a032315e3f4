"""The options that several commands share, and what they stand for."""

import json
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import rtlslib
from rtlslib.errors import printable
from rtlslib.models import METHODS, locator
lazy from rtlslib.models.base import Locator
lazy from rtlslib.report.study import load_study
lazy from rtlslib.survey import Survey

VALIDATION = ("group_by", "folds", "repeats", "seed", "average")


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def count(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"expected a whole number from {least} up, not {text!r}")
    return int(text)


def distance(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"expected a distance above zero, not {text!r}")
    return float(text)


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading a survey").add_argument
    add("--column", type=pair, action="append", metavar="NAME=ROLE", help="what a column holds")
    add("--unheard", type=float, metavar="VALUE", help="the value that marks an unheard AP")
    add("--access-points", metavar="FILE", help="AP positions: a table of ap, x, y")


def add_plan(parser: ArgumentParser) -> None:
    about = "a study file with floor plans, which also turn clicked pixels into metres"
    parser.add_argument("--plan", metavar="STUDY", help=about)


def add_method(parser: ArgumentParser) -> None:
    add = parser.add_argument
    names = f"{', '.join(METHODS)}, or a class such as sklearn.ensemble.ExtraTreesRegressor"
    add("--method", default="radiomap", help=f"{names}; default: %(default)s")
    add("--set", type=pair, action="append", metavar="KEY=VALUE", help="a method's parameter")


def add_validation(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("validation").add_argument
    add("--group-by", metavar="GROUP", help="position (default), time, user, device, day or walk")
    add("--folds", type=count, help="default: 5")
    add("--repeats", type=count, help="default: 1")
    add("--seed", type=lambda text: count(text, least=0), help="default: 0")
    add("--average", action="store_true", help="use the mean of the scans at each position")
    add("--target", type=distance, metavar="METRES", help="the accuracy that is needed")


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user set."""
    values = {name: getattr(args, name) for name in names}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def read(args: Namespace, path: str, part: str = "train", quiet: bool = False) -> Survey:
    """A survey, after saying what its reader left out or assumed."""
    sites = args.access_points if part == "train" else None
    columns = dict(args.column or [])
    survey = rtlslib.read_survey(
        path, part=part, columns=columns, unheard=args.unheard, access_points=sites
    )
    if getattr(args, "plan", None):
        survey = load_study(args.plan).on_plans(survey)
    for note in [] if quiet else survey.source.get("notes", []):
        tell(printable(f"{path}: {note}"))
    return survey


def method(args: Namespace) -> Locator:
    """The model that --method and --set ask for."""
    ours = args.method in METHODS
    params = {name: _value(text.lower() if ours else text) for name, text in args.set or []}
    for name in params.keys() & {"drop", "without"}:
        params[name] = tuple(dict(args.set)[name].split(","))
    if not ours:
        sys.path.append(str(Path.cwd()))  # where the user's own module is
    model = locator(args.method, **params)
    model.check()
    return model


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text
