"""One run of one notebook: what the plan asks for and the runner carries out."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rtlslib.report.study import Study


@dataclass(eq=False)
class Run:
    """A notebook with its parameters (JSON values), on the data of `study`.

    The runner fills three more parameters where the notebook declares them: `study` is
    `study_file`, `runs` names the executed notebooks of `needs`, and `out` is a scratch folder.
    """

    notebook: Path
    study: Study
    parameters: dict[str, Any] = field(default_factory=dict)
    label: str = ""  # tells apart the runs of one notebook
    needs: list[Run] = field(default_factory=list)
    study_file: str = "study.yaml"

    @property
    def name(self) -> str:
        """For messages."""
        return f"{self.notebook.name} ({self.label})" if self.label else self.notebook.name


def file_names(runs: list[Run]) -> dict[Run, str]:
    """A name for each executed notebook, from its source's and its label."""
    names, seen = {}, Counter[str]()
    for run in runs:
        stem = re.sub(r"\W+", "-", f"{run.notebook.stem} {run.label}".lower())[:70].strip("-")
        seen[stem] += 1
        names[run] = f"{stem}~{seen[stem]}.ipynb" if seen[stem] > 1 else f"{stem}.ipynb"
    return names
