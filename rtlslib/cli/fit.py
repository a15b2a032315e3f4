"""Fit a model and save it."""

from argparse import ArgumentParser, Namespace

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import about
lazy from rtlslib.models.storage import require_savable
lazy from rtlslib.prepare.cleaning import copies
lazy from rtlslib.prepare.visits import averaged


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("survey")
    add("later", nargs="*", help="later visits to the same building, oldest first")
    add("-o", "--output", required=True, metavar="MODEL")
    add("--average", action="store_true", help="learn from the mean of the scans at each position")
    add("--calibrate", metavar="CHECK_POINTS", help="set the radius from a later visit's scans")
    options.add_reading(parser)
    options.add_plan(parser)
    options.add_method(parser)


def run(args: Namespace) -> None:
    model = options.method(args)
    require_savable(model, args.output)
    survey = options.read(args, args.survey)
    for path in args.later:
        later = options.read(args, path)
        with about(path):
            survey = survey.append(later)
    points = options.read(args, args.calibrate, part="test") if args.calibrate else None
    with about(args.survey):
        model.fit(averaged(survey) if args.average else survey)
    if points is not None:
        with about(args.calibrate):
            if (copied := copies(points, survey)).any():  # their errors would be far too small
                options.tell(f"{args.calibrate}: left out {copied.sum():,} scans of the survey.")
            model = rtlslib.calibrate(model, points.take(~copied))
        radius = f"{model.predict(points)['radius'].median():.3g} {model.unit_}".strip()
        options.tell(f"Calibrated on {args.calibrate}: the median radius there is {radius}.")
    rtlslib.save_model(model, args.output)
    for reason in dict.fromkeys(model.dropped_.values()):
        aps = (repr(ap) for ap, why in model.dropped_.items() if why == reason)
        options.tell(f"Left out ({reason}): {', '.join(aps)}.")
    options.tell(
        f"Saved {args.output}: {args.method} on {len(survey):,} scans and {len(model.aps_)} APs."
    )
