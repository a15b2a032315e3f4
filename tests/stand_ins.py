"""A study whose chapters are trivial notebooks, for testing what runs and publishes them."""

import re
import shutil
import subprocess
import sys

import nbformat
import psutil

STUDY = 'train: office.csv\nchapters: chapters\nconfigurations:\n  a: {drop: ["0a"]}\n'
EVERYTHING = {"01", "04 a", "08"}
_MODELING = ("configuration", "method", "keep", "drop", "settings", "rivals", "out")
_CHAPTERS = {
    "01_first": ({}, ["study"]),
    "04_each": ({"each": "configuration"}, ["study", *_MODELING]),
    "08_last": ({"reads": ["04_each"]}, ["runs"]),
}


class Project:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.arguments = ["report", folder / "study.yaml", "--out", self.out]

    def create(self, survey):
        (self.folder / "chapters").mkdir(parents=True)
        shutil.copy(survey, self.folder / "office.csv")
        self.append("study.yaml", STUDY)
        for name in _CHAPTERS:
            self.chapter(name, "pass")
        return self

    def chapter(self, name, code):
        settings, parameters = _CHAPTERS[name]
        declared = "\n".join(f"{parameter} = None" for parameter in parameters)
        cells = [
            nbformat.v4.new_code_cell(declared, metadata={"tags": ["parameters"]}),
            nbformat.v4.new_code_cell(code),
        ]
        metadata = {"rtls": {"chapter": name, **settings}}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
        nbformat.write(notebook, self.folder / "chapters" / f"{name}.ipynb")

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def run(self, rtls, *options):
        """The notebooks that ran, by number and configuration."""
        result = rtls(*self.arguments, *options)
        assert result.status == 0, result.err
        ran = re.findall(r"ran (\d\d)\S+(?: \((.*)\))?", result.err)
        return {" ".join(found).strip() for found in ran}

    def start(self, *options):
        """In a process of its own. A shell's background job inherits an ignored SIGINT."""
        code = (
            "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
            "from rtlslib.report import processes; processes.WARM = ();"
            "from rtlslib.cli import main; sys.exit(main())"
        )
        command = [sys.executable, "-c", code, *map(str, self.arguments), *options]
        return psutil.Popen(command, stderr=subprocess.PIPE, text=True)

    def printed(self, name):
        notebook = nbformat.read(self.out / "notebooks" / name, 4)
        return "".join(output.text for output in notebook.cells[-1].outputs).strip()
