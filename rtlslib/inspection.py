"""What a reader understood of a file, and what it left out."""

from typing import Any

from rtlslib.cleaning import repeats, without_ad_hoc
from rtlslib.selection import suspect_aps
from rtlslib.survey import Survey


def describe(survey: Survey) -> dict[str, Any]:
    """Facts that JSON can hold."""
    usable, dbm = without_ad_hoc(survey), survey.readings["dbm"]
    labelled = bool(usable.aps) and usable.counts["positions"] > 0
    labels = ("building", "floor", "room", "device", "user", "walk")
    facts = {
        "format": survey.source["format"],
        **survey.counts,
        "coordinates": ("degrees" if survey.degrees else "metres") if survey.has("x") else "none",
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
    # Names come from the file, and must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in text)
