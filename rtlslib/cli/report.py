"""Build a case-study report."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtlslib.cli import _options as options
lazy from rtlslib.io.datasets import MissingData
lazy from rtlslib.report.build import build_report
lazy from rtlslib.report.study import load_study, survey_name


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "study",
        nargs="?",
        help="a study or survey file, or mannheim, demo, ujiindoorloc, walks, benchmark",
    )
    add("--train", metavar="FILE", help="your own survey")
    add("--test", metavar="FILE", help="scans to score on; without them, cross-validation")
    add("--out", metavar="DIR", help="default: reports/STUDY")
    add("--jobs", type=options.count, metavar="N", help="notebooks at once; default: one a core")
    add("--scheduler", metavar="ADDRESS", help="run the notebooks on this Dask cluster")
    options.add_reading(parser)
    options.add_validation(parser)


def run(args: Namespace) -> None:
    given = options.given(args, "train", "test", "unheard", "access_points", "target")
    given |= options.given(args, *options.VALIDATION)
    given |= {"columns": dict(args.column)} if args.column else {}
    name = args.study or (None if args.train else "mannheim")
    try:
        study = load_study(name, **given)
    except MissingData as missing:
        if args.study:
            raise
        options.tell(f"{missing}\nBuilding the report on a simulated building instead.")
        study = load_study(name := "demo", **given)
    out = Path(args.out or Path("reports", survey_name(name or args.train)))
    print(build_report(study, out, args.jobs, args.scheduler))
