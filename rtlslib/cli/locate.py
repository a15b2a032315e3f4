"""Locate scans with a saved model, and print them as CSV."""

import sys
from argparse import ArgumentParser, Namespace

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import InputError, about


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model")
    add("scans", help="a file, or - for FIND3-style JSON lines on standard input")
    add("--track", choices=["live", "smooth"], help="use the past, or the whole walk")
    add("--map", metavar="FILE.html", help="also draw the estimates, on the --plan if given")
    options.add_reading(parser)
    options.add_plan(parser)


def run(args: Namespace) -> None:
    from rtlslib.writing import estimates_csv

    model = rtlslib.load_model(args.model)
    if args.map:
        from rtlslib.cli._map import map_writer

        write_map = map_writer(args, model)
    if args.scans == "-":
        from rtlslib.tracking.stream import locate_stream

        if args.track == "smooth":
            raise InputError("a stream has no future to smooth with; use --track live")
        for line in locate_stream(model, sys.stdin.buffer, live=bool(args.track)):
            print(line, end="", flush=True)
        return
    scans = options.read(args, args.scans, part="test")
    with about(args.scans):
        estimates = rtlslib.track(model, scans, args.track) if args.track else model.predict(scans)
    if args.map:
        write_map(estimates, scans)
    print(estimates_csv(estimates), end="")
