"""Writes docs/api.md from the docstrings: `make api`."""

import inspect
from functools import cached_property
from importlib import import_module
from pathlib import Path

import rtlslib

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
MODULES = """
    validation metrics tracking ageing decisions models geometry io.datasets io.simulate
    prepare.cleaning prepare.selection prepare.twins prepare.misfits prepare.summaries
    plots.maps plots.signals plots.results report.case report.show
""".split()  # noqa: SIM905
HEAD = """# Functions and classes

Generated from the docstrings by `make api`; `help()` shows each in full. Lengths are in the
survey's `unit`: metres, unless its coordinates are pixels or of unknown scale. Signals are in dBm.
"""


def public(module):
    """A module's own public functions and classes, or those that it lists."""
    names = getattr(module, "__all__", None)
    for name in names or vars(module):
        value = getattr(module, name)
        own = names or getattr(value, "__module__", None) == module.__name__
        if own and name[0] != "_" and callable(value):
            yield name, value


def members(kind):
    """A class's public methods and properties; not the fields, nor `check`, which `fit` calls."""
    for name, member in vars(kind).items():
        computed = isinstance(member, property | cached_property)
        if name[0] != "_" and name != "check" and (computed or inspect.isroutine(member)):
            yield name, getattr(kind, name)


def call(name, value):
    if not callable(value) or inspect.isclass(value) and issubclass(value, Exception):
        return name
    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return f"{name}({', '.join(stars.get(p.kind, '') + p.name for p in parameters)})"


def row(name, value):
    text = inspect.getdoc(value) or ""
    if not text or text.startswith(f"{name}("):  # a dataclass makes one up
        raise ValueError(f"{name} has no docstring")
    summary = " ".join(text.split("\n\n")[0].split()).replace("|", r"\|")
    return f"| `{call(name, value)}` | {summary} |"


def page():
    lines, listed = [HEAD], set()
    for module in [rtlslib, *(import_module(f"rtlslib.{name}") for name in MODULES)]:
        lines += [f"## {module.__name__}\n", "| Name | What it is or gives |", "|---|---|"]
        for name, value in public(module):
            if value not in listed:
                listed.add(value)
                lines.append(row(name, value))
                if inspect.isclass(value):
                    lines += [row(f"{name}.{part}", member) for part, member in members(value)]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
