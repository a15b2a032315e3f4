"""The text of a study file, as plain dictionaries, lists and strings."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from rtlslib.errors import InputError

MAX_BYTES = 2**20
_MOST_VALUES, _MOST_LEVELS = 100_000, 20


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, so a MAC such as 10:20 is not read as the number 620."""

    values = 0

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        self.constructed_objects.pop(node, None)  # so that each use of an alias is counted
        self.values += 1
        if self.values > _MOST_VALUES:
            problem = f"holds more than the limit of {_MOST_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem)
        if len(self.recursive_objects) > _MOST_LEVELS:  # those that are under construction
            raise RecursionError
        return super().construct_object(node, deep)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} comes twice", key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_keys(path: Path) -> dict[str, Any]:
    """The keys of a YAML or JSON file, with every value as text."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is over the limit of 1 MiB for a study file")
    try:
        values = yaml.load(path.read_bytes(), _TextLoader) or {}
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply for a study file") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: {getattr(error, 'problem', 'is not UTF-8')}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected keys with values, such as `train: survey.csv`")
    return values


def typed(value: Any) -> Any:
    """Text as the number, truth value or None that it spells, inside lists and mappings too.

    >>> typed(["30", "1e-3", "True", "null", "sqrt", {"a": ".5"}])
    [30, 0.001, True, None, 'sqrt', {'a': 0.5}]
    """
    if isinstance(value, dict):
        return {key: typed(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [typed(each) for each in value]
    if not isinstance(value, str):
        return value
    if value in ("", "~", "None"):
        return None
    if value.lower() in ("true", "false", "null"):
        return json.loads(value.lower())
    for number in (int, float) if not value.isalpha() else ():
        with suppress(ValueError):
            return number(value)
    return value
