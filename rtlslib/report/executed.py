"""Reading notebooks: what a chapter asks for, and the results that a run of it carries.

A result travels as a display output of the type MIME, whose `kind` says what it is.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Self

from rtlslib.errors import InputError

MIME = "application/vnd.rtls+json"
Json = dict[str, Any]


@dataclass(eq=False)
class Notebook:
    """A notebook's file name and contents."""

    name: str
    cells: list[Json]
    metadata: Json

    @classmethod
    def parse(cls, name: str | Path, data: bytes) -> Self:
        """From the bytes of an .ipynb file."""
        try:
            contents = json.loads(data)
            cells = [
                {
                    "code": cell["cell_type"] == "code",
                    "source": "".join(cell["source"]),
                    "tags": list(cell["metadata"].get("tags", [])),
                    "ran": cell.get("execution_count") is not None,
                    "outputs": [dict(output) for output in cell.get("outputs", [])],
                    "attachments": cell.get("attachments", {}),
                }
                for cell in contents["cells"]
                if cell["cell_type"] != "raw"
            ]
            return cls(str(name), cells, dict(contents["metadata"]))
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            raise InputError(f"{name}: is not a notebook") from None

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """From a file."""
        return cls.parse(path, Path(path).read_bytes())

    def setting(self, key: str) -> Any:
        """An entry of the metadata's `rtls` section, which docs/reports.md lists; else empty."""
        return self.metadata.get("rtls", {}).get(key, [])

    @cached_property
    def chapter(self) -> str:
        """The name that all runs of one notebook share."""
        return self.setting("chapter") or PurePath(self.name).stem

    @cached_property
    def label(self) -> str:
        """What tells this run from the others of its chapter."""
        return next((run["label"] for run in self.carried("run")), PurePath(self.name).stem)

    def carried(self, kind: str) -> Iterator[Json]:
        """Its results of one kind."""
        outputs = (output for cell in self.cells for output in cell["outputs"])
        return (result for result in map(carried, outputs) if result.get("kind") == kind)

    def require_finished(self) -> None:
        """Refuse a run that failed or stopped early."""
        code = [cell for cell in self.cells if cell["code"] and cell["source"].strip()]
        for output in (output for cell in code for output in cell["outputs"]):
            if output.get("output_type") == "error":
                cause = f"{output.get('ename')}: {output.get('evalue')}"
                raise InputError(f"{self.name}: this run failed ({cause})")
        stopped = self.metadata.get("papermill", {}).get("exception")
        if stopped or not all(cell["ran"] for cell in code):
            raise InputError(f"{self.name}: has not been run to its end")


def carried(output: Json) -> Json:
    """The result in a cell's output; empty if it has none."""
    return output.get("data", {}).get(MIME, {})
