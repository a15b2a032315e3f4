"""Show what is read from a file, and what is not."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from rtlslib.cli import _options as options
from rtlslib.errors import printable
lazy from rtlslib.prepare.cleaning import repeats, without_ad_hoc
lazy from rtlslib.prepare.selection import suspect_aps
lazy from rtlslib.survey import Survey


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file")
    add("--json", action="store_true", help="print JSON")
    options.add_reading(parser)


def run(args: Namespace) -> None:
    facts = describe(options.read(args, args.file, quiet=True))
    print(json.dumps(facts, indent=2) if args.json else describe_in_words(facts))


def describe(survey: Survey) -> dict[str, Any]:
    """Facts that JSON can hold."""
    usable, dbm = without_ad_hoc(survey), survey.readings["dbm"]
    labelled = bool(usable.aps) and usable.counts["positions"] > 0
    unit = (
        "degrees" if survey.degrees else {"m": "metres", "px": "pixels"}.get(survey.unit, "units")
    )
    labels = ("building", "floor", "room", "device", "user", "walk")
    facts = {
        "format": survey.source["format"],
        **survey.counts,
        "coordinates": unit if survey.has("x") else "none",
        **{f"{name}s": survey.scans[name].nunique() for name in labels if survey.has(name)},
        "dbm": [dbm.min(), dbm.max()] if len(dbm) else [],
        "time": [],
        "empty_scans": int((survey.heard == 0).sum()),
        "unlabelled_scans": int((survey.position_ids < 0).sum()),
        "repeated_scans": int(repeats(survey).sum()),
        "ad_hoc_readings": len(survey.readings) - len(usable.readings),
        "columns": survey.source.get("columns", {}),
        "suspect_aps": suspect_aps(usable).to_dict() if labelled else {},
        "notes": survey.source.get("notes", []),
    }
    if survey.has("time"):
        facts["time"] = [str(time) for time in survey.scans["time"].agg(["min", "max"])]
    return facts


def describe_in_words(facts: dict[str, Any]) -> str:
    reasons: dict[str, list[str]] = {}
    for ap, reason in facts["suspect_aps"].items():
        reasons.setdefault(reason, []).append(ap)
    lines = [
        *((name, value) for name, value in facts.items() if not isinstance(value, list | dict)),
        *((name, "{} to {}".format(*facts[name])) for name in ("dbm", "time") if facts[name]),
        *(("column", f"{name} is the {role}") for name, role in facts["columns"].items()),
        *(("suspect APs", f"{reason}: {', '.join(aps)}") for reason, aps in reasons.items()),
        *(("note", note) for note in facts["notes"]),
    ]
    text = (f"{name.replace('_', ' '):<18}{value}" for name, value in lines)
    return "\n".join(map(printable, text))
