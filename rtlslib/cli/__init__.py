"""The `rtls` command. Each module here is one command: its `arguments`, and how to `run` it.

They import the library only when they run, so that `rtls --help` answers at once.
"""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from rtlslib import __version__
from rtlslib.errors import InputError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="rtls", description="Wi-Fi fingerprint positioning.")
    top.add_argument("--version", action="version", version=f"rtlslib {__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        module = import_module(f"{__name__}.{file.stem}")
        command = commands.add_parser(file.stem, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.arguments(command)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    # A command prints all of a reader's notes itself.
    logging.getLogger("rtlslib.io.readers").setLevel(logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # what every reader here expects
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
    try:
        args.run(args)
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
