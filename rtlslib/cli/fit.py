"""Fit a model and save it."""

from argparse import ArgumentParser, Namespace

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import about


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("survey")
    add("-o", "--output", required=True, metavar="MODEL")
    add("--average", action="store_true", help="learn from the mean of the scans at each position")
    options.add_reading(parser)
    options.add_plan(parser)
    options.add_method(parser)


def run(args: Namespace) -> None:
    from rtlslib.models.storage import require_savable

    model = options.method(args)
    require_savable(model, args.output)
    survey = options.read(args, args.survey)
    with about(args.survey):
        model.fit(survey.average(by_heading=True) if args.average else survey)
    rtlslib.save_model(model, args.output)
    for reason in dict.fromkeys(model.dropped_.values()):
        aps = (repr(ap) for ap, why in model.dropped_.items() if why == reason)
        options.tell(f"Left out ({reason}): {', '.join(aps)}.")
    options.tell(
        f"Saved {args.output}: {args.method} on {len(survey):,} scans and {len(model.aps_)} APs."
    )
