"""Imports run one way, lazy ones too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import rtlslib

PACKAGE = Path(rtlslib.__file__).parent
LAYERS = [
    *("__main__", "cli", "report", "plots", "decisions", "tracking", "ageing", "validation"),
    *("metrics", "models", "prepare", "io", "search", "signals", "survey", "geometry"),
    *("compiled", "writing", "files", "macs", "errors"),
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py" and "notebooks" not in path.parts
}
HOMES = {
    name: getattr(rtlslib, name).__module__.removeprefix("rtlslib.") for name in rtlslib.__all__
}


def imported(module):
    """Each (module, name) that a module takes from the library, also as `rtlslib.name`."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rtlslib"):
            pairs = [(node.module.partition(".")[2], alias.name) for alias in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "rtlslib":
            pairs = [("", node.attr)]
        else:
            continue
        for home, name in pairs:
            below = f"{home}.{name}".lstrip(".")
            home = below if below in MODULES else home or HOMES.get(name)
            if home:
                yield home, name


def layer(module):
    return LAYERS.index(module.partition(".")[0])


def test_no_layer_imports_one_above_it():
    upward = [(by, home) for by in MODULES for home, _ in imported(by) if layer(home) < layer(by)]
    assert upward == []


def test_no_layer_imports_the_private_names_of_another():
    private = [
        (by, home, name)
        for by in MODULES
        for home, name in imported(by)
        if name.startswith("_") and layer(home) != layer(by)
    ]
    assert private == []


def test_no_modules_import_each_other():
    """A package's own `__init__` aside, which gathers its modules."""
    graph = {
        by: {home for home, _ in imported(by) if not by.startswith(f"{home}.")} for by in MODULES
    }
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)
