"""Start a study of your own: a study file and a copy of the notebooks, to edit."""

import json
import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy import yaml

from rtlslib.cli import _options as options
from rtlslib.errors import InputError, printable
from rtlslib.files import replacing
lazy from rtlslib.report.case import survey_facts
lazy from rtlslib.report.plan import chapters
lazy from rtlslib.report.study import load_study

_STUDY = """\
# Build the report with `rtls report study.yaml`. Paths count from this file.
{given}
# The notebooks that run, in the order of their names. Edit them, delete some, or add your own.
chapters: notebooks/

# To use a key below, remove the `# ` before it. docs/study-files.md lists them all.
# title: Locating by Wi-Fi in our building
# question: Can we find equipment to within three metres?

## The accuracy that you need, in the survey's unit.
# target: 3

## Choices of access points to compare; the end of a name is enough. Without this key, the report
## compares all APs with automatic selections.
# configurations:
#   all APs: {{}}
#   without the busiest: {{drop: [{ap}]}}

## Methods to try, and settings to sweep.
# methods: [knn, radiomap, sklearn.ensemble.ExtraTreesRegressor]
# sweep: {{weights: [uniform, inverse]}}
"""


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("--train", required=True, metavar="FILE", help="your survey")
    add("--test", metavar="FILE", help="scans to score on; without them, cross-validation")
    options.add_reading(parser)


def run(args: Namespace) -> None:
    files = options.given(args, "train", "test", "access_points")
    reading = options.given(args, "unheard") | (
        {"columns": dict(args.column)} if args.column else {}
    )
    study = load_study(None, **files, **reading)
    facts = survey_facts(study)
    for note in facts["notes"]:
        options.tell(printable(note))

    keys = {key: _seen_from(args.folder, Path(file)) for key, file in files.items()} | reading
    given = yaml.safe_dump(keys, sort_keys=False, allow_unicode=True)
    new = {"study.yaml": _STUDY.format(given=given, ap=json.dumps(facts["aps"][0])).encode()}
    for path in chapters(study, facts["features"]):
        new[f"notebooks/{path.name}"] = path.read_bytes().replace(
            rb"study = \"mannheim\"", rb"study = \"../study.yaml\""
        )
    for path in (args.folder / name for name in new):
        if os.path.lexists(path):
            raise InputError(f"{path}: exists already, so it stays; choose another folder")
    for name, data in new.items():
        with replacing(args.folder / name) as file:
            file.write(data)
    print(written := args.folder / "study.yaml")
    options.tell(f"Edit it or the notebooks, then run: rtls report {shlex.quote(str(written))}")


def _seen_from(folder: Path, file: Path) -> str:
    """A path that still holds when the two move together, unless they share only the root."""
    folder, file = folder.resolve(), file.expanduser().resolve()
    near = folder.parts[:2] == file.parts[:2]
    return Path(os.path.relpath(file, folder) if near else file).as_posix()
