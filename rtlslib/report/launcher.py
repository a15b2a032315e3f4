"""What runs in a kernel's process, and the warm process that such kernels are forked from.

Starting Python and importing the libraries takes longer than most notebooks do. On Linux, one
process does that once, and each kernel starts as a copy of it: warm, but with nothing left over
from another notebook. `processes` runs this file as a script.
"""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

IMPORTS = ".imports.json"  # where a kernel lists its modules, each with its file


def _kernel(request: dict[str, Any]) -> None:
    from ipykernel.kernelapp import IPKernelApp

    folder, listed = Path(request["folder"]), 0

    def list_imports() -> None:
        nonlocal listed
        if listed != len(sys.modules):
            listed = len(sys.modules)
            # A lazy module would load if it were asked for an attribute.
            specs = ((n, _attributes(m).get("__file__")) for n, m in sys.modules.copy().items())
            files = {name: file for name, file in specs if isinstance(file, str)}
            (folder / IMPORTS).write_text(json.dumps(files))

    os.chdir(folder)
    with (folder / "kernel.log").open("wb") as log, Path(os.devnull).open() as nothing:
        for number, file in enumerate((nothing, log, log)):
            os.dup2(file.fileno(), number)
    os.environ.update(request["environment"], IPYTHONDIR=str(folder))
    sys.path += request["modules"]
    app: Any = IPKernelApp.instance()
    app.initialize(["-f", request["connection"], "--HistoryManager.enabled=False"])
    app.shell.events.register("post_execute", list_imports)
    app.start()


def _attributes(module: object) -> dict[str, Any]:
    try:
        return object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}


def _serve(modules: list[str]) -> dict[str, Any]:
    """Fork a kernel for each line of input and answer with its id. Returns only in a kernel."""

    def reap(*_: object) -> None:
        with suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                kernels.discard(pid)

    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    gc.disable()
    for name in ("ipykernel.kernelapp", "ipykernel.debugger", *modules):
        with suppress(Exception):  # the notebook that needs it will say what is wrong
            import_module(name)
    gc.freeze()  # or each kernel's collector would copy every page that it shares
    gc.enable()
    kernels: set[int] = set()
    signal.signal(signal.SIGCHLD, reap)
    try:
        for line in sys.stdin:
            if not (pid := os.fork()):
                kernels.clear()
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                answers.close()
                os.environ.clear()
                if random := sys.modules.get("numpy.random"):
                    random.seed()  # as in a new process
                return json.loads(line)
            kernels.add(pid)
            print(pid, file=answers)
    finally:  # our parent has gone, however it ended
        for pid in list(kernels):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    sys.path[:], _request, _warm = json.loads(sys.argv[1])
    _kernel(_request or _serve(_warm))
