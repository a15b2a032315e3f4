"""Fit a model and save it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import InputError, about


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("survey")
    add("-o", "--output", required=True, metavar="MODEL")
    options.add_reading(parser)
    options.add_method(parser)


def run(args: Namespace) -> None:
    if Path(args.output).exists() and Path(args.output).samefile(args.survey):
        raise InputError(f"{args.output}: the model would overwrite its own survey")
    survey = options.read(args, args.survey)
    model = options.method(args, survey)
    with about(args.survey):
        model.fit(survey)
    rtlslib.save_model(model, args.output)
    for reason in dict.fromkeys(model.dropped_.values()):
        aps = (repr(ap) for ap, why in model.dropped_.items() if why == reason)
        options.tell(f"Left out ({reason}): {', '.join(aps)}.")
    options.tell(
        f"Saved {args.output}: {args.method} on {len(survey):,} scans and {len(model.aps_)} APs."
    )
