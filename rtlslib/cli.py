"""The `rtls` command: its arguments and its exits. `commands` does the work."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from rtlslib import __version__
from rtlslib.errors import InputError
from rtlslib.models import METHODS


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected X,Y such as 3,4.5, not {text!r}") from None
    return x, y


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def parser() -> argparse.ArgumentParser:
    reading = argparse.ArgumentParser(add_help=False)
    add = reading.add_argument_group("reading a survey").add_argument
    add("--column", type=_pair, action="append", metavar="NAME=ROLE", help="what a column holds")
    add("--unheard", type=float, metavar="VALUE", help="the value that marks an unheard AP")
    add("--access-points", metavar="FILE", help="AP positions: a table of ap, x, y")

    modeling = argparse.ArgumentParser(add_help=False)
    add = modeling.add_argument
    add("--method", choices=METHODS, default="radiomap", help="default: %(default)s")
    add("--set", type=_pair, action="append", metavar="KEY=VALUE", help="a method's parameter")

    validating = argparse.ArgumentParser(add_help=False)
    add = validating.add_argument_group("validation").add_argument
    add("--group-by", metavar="GROUP", help="position (default), user, device, day or walk")
    add("--folds", type=_count, help="default: 5")
    add("--repeats", type=_count, help="default: 1")
    add("--seed", type=int, help="default: 0")
    add("--average", action="store_true", help="make one query of the scans at each position")

    top = argparse.ArgumentParser(prog="rtls", description="Wi-Fi fingerprint positioning.")
    top.add_argument("--version", action="version", version=f"rtlslib {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=does, description=does, parents=parents)

    add = command("report", "build a case-study report", reading, validating).add_argument
    add("study", nargs="?", help="a YAML file, or mannheim, demo, ujiindoorloc, walks, benchmark")
    add("--train", metavar="FILE", help="your own survey")
    add("--test", metavar="FILE", help="scans to score on; without them, cross-validation")
    add("--out", metavar="DIR", help="default: reports/STUDY")
    add("--jobs", type=_count, metavar="N", help="notebooks at once; default: one a core")
    add("--scheduler", metavar="ADDRESS", help="run the notebooks on this Dask cluster")

    add = command("inspect", "show what is read from a file, and what is not", reading).add_argument
    add("file")
    add("--json", action="store_true", help="print JSON")

    add = command("evaluate", "score a method", reading, modeling, validating).add_argument
    add("train")
    add("test", nargs="?", help="without it, grouped cross-validation")
    add("--json", action="store_true", help="print JSON")

    add = command("fit", "fit a model and save it", reading, modeling).add_argument
    add("survey")
    add("-o", "--output", required=True, metavar="MODEL")

    add = command("locate", "locate scans with a saved model; prints CSV", reading).add_argument
    add("model")
    add("scans", help="a file, or - for FIND3-style JSON lines on standard input")
    add("--track", choices=["live", "smooth"], help="use the past, or the whole walk")

    add = command("capture", "scan with this laptop's Wi-Fi and add to a survey").add_argument
    add("survey", help="a CSV file; created if it is not there")
    add("--at", type=_point, metavar="X,Y", help="in metres; write --at=-3,4 for a negative x")
    add("--floor")
    add("--building")
    add("--room")
    add("--scans", type=_count, default=10, metavar="N", help="default: %(default)s")
    add("--from", dest="export", metavar="FILE", help="add a phone app's export instead")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    from rtlslib import commands

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # what every reader here expects
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
    try:
        getattr(commands, args.command)(args)
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"rtls: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rtls: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)
    return 0
