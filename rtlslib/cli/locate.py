"""Locate scans with a saved model, and print them as CSV."""

import sys
from argparse import ArgumentParser, Namespace

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import InputError, about, printable
lazy from rtlslib.cli._map import map_writer
lazy from rtlslib.models.base import Locator
lazy from rtlslib.tracking import Tracker
lazy from rtlslib.tracking.stream import locate_stream, with_device_and_time
lazy from rtlslib.writing import estimates_csv


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model")
    add("scans", help="a file, or - for FIND3-style JSON lines on standard input")
    add("--track", choices=["live", "smooth"], help="use the past, or the whole walk")
    add("--map", metavar="FILE.html", help="also draw the estimates, on the --plan if given")
    options.add_reading(parser)
    options.add_plan(parser)


def run(args: Namespace) -> None:
    model = rtlslib.load_model(args.model)
    if args.map:
        write_map = map_writer(args, model)
    if args.scans == "-":
        _stream(model, args.track)
        return
    scans = options.read(args, args.scans, part="test")
    with about(args.scans):
        estimates = rtlslib.track(model, scans, args.track) if args.track else model.predict(scans)
    if args.map:
        write_map(estimates, scans)
    if args.track:
        estimates = with_device_and_time(estimates, scans)
    print(estimates_csv(estimates), end="")


def _stream(model: Locator, track: str | None) -> None:
    def warn(message: str) -> None:
        options.tell(printable(f"standard input, {message}"))

    if track == "smooth":
        raise InputError("a stream has no future to smooth with; use --track live")
    locate = Tracker(model).update if track else model.predict
    for rows in locate_stream(locate, getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), warn):
        print(rows, end="", flush=True)
