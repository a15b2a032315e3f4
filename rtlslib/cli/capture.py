"""Scan with this laptop's Wi-Fi, and add the scans to a survey."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from rtlslib.cli import _options as options
from rtlslib.errors import printable
lazy from rtlslib.io.capture import capture_scans
lazy from rtlslib.prepare.misfits import stands_out


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("survey", help="a CSV file; created if it is not there")
    add("--at", type=_point, metavar="X,Y", help="in metres; write --at=-3,4 for a negative x")
    add("--floor")
    add("--building")
    add("--room")
    add("--scans", type=options.count, default=10, metavar="N", help="default: %(default)s")
    add("--from", dest="export", metavar="FILE", help="add a phone app's export instead")


def _point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"expected X,Y such as 3,4.5, not {text!r}") from None
    return x, y


def run(args: Namespace) -> None:
    labels = options.given(args, "floor", "building", "room")
    labels |= dict(zip("xy", args.at, strict=True)) if args.at else {}
    for message in capture_scans(Path(args.survey), labels, stands_out, args.scans, args.export):
        options.tell(printable(message))
