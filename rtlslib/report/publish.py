"""Putting a report into its folder: all of it or none, and never over a file of the user's."""

import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from rtlslib.errors import InputError
from rtlslib.files import replacing
from rtlslib.report.written import LISTING, PAGE, Written, checksum, listing, signed

_ALWAYS = (PAGE, "results.csv", "scans.csv", LISTING)


def require_free(out: Path, inputs: Iterable[Path] = (), names: Iterable[str] = ()) -> None:
    """Refuse, before any work, a folder in which a report would replace a file of the user's.

    `inputs` are the files and folders that the report is made from. `names` are the files, from
    `out`, that it is known to write besides its page, its results and its take-aways.
    """
    written = Written(out)
    take_aways = (name for name in written.checksums if not name.endswith(".ipynb"))
    _require_free(written, [*names, *_ALWAYS, *take_aways], list(inputs))


def _require_free(written: Written, names: Iterable[str], inputs: list[Path]) -> None:
    out, advice = written.folder, "move it, or choose another folder with --out"
    sources = {path.resolve(): path for path in inputs}
    for folder in sources.keys() & {out.resolve(), *out.resolve().parents}:
        raise InputError(f"{out}: lies in the input {sources[folder]}; choose another with --out")
    for name in names:
        path = out / name
        for folder in (out / ".cache", *path.parents):
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder}: is a file, where the report needs a folder; {advice}")
        if not path.exists():
            continue
        if any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path}: is an input, so the report cannot replace it; {advice}")
        if not (path.is_file() and (not path.stat().st_size or written.is_ours(name))):
            cause = "has been edited" if name in written.checksums else "is not as rtls wrote it"
            raise InputError(f"{path}: {cause}, so it stays; {advice}")


@contextmanager
def turn(out: Path, job: str) -> Iterator[None]:
    """Wait until no other process does this job in this folder."""
    lock = FileLock(out / ".cache" / f"rtls-{job}.lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        print("Waiting for another run that writes to this folder.", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield


def publish(files: dict[str, bytes], out: Path, inputs: Iterable[Path] = ()) -> Path:
    """Write `files`, by their paths from `out`, and return the path of their report.html.

    What is left of an earlier report is removed, except where it lies beside one of `inputs`.
    """
    inputs = list(inputs)
    files = files | {PAGE: signed(PAGE, files[PAGE], files)}
    with turn(out, "publish"):
        written = Written(out)
        changed = {name: data for name, data in files.items() if not _holds(out / name, data)}
        _require_free(written, [*changed, LISTING], inputs)
        earlier = written.names()
        # Both versions are listed first, so that even a power cut leaves a folder that rebuilds.
        _record(out, earlier, files)
        _replace_all({out / name: data for name, data in changed.items()})
        spared = {path.resolve().parent for path in inputs} - {out.resolve()}
        spared |= {path.resolve() for path in inputs}
        for path in (out / name for name in earlier if name not in files):
            if not spared & {path.resolve(), path.resolve().parent}:
                with suppress(OSError):  # an open file stays listed, and goes next time
                    path.unlink()
                    path.parent.rmdir()
        _record(out, [*earlier, *files], {})
    return out / PAGE


def keep_failed(name: str, notebook: bytes, out: Path) -> Path:
    """Save a notebook whose cell failed, under the first name that costs the user nothing."""
    with turn(out, "publish"):
        written = Written(out)
        choices = (f"failed/{Path(name).stem}{f'~{n}' * (n > 1)}.ipynb" for n in count(1))
        name = next(each for each in choices if written.is_ours(each) or not (out / each).exists())
        _record(out, written.names(), {name: notebook})
        _replace_all({out / name: notebook})
    return out / name


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def _record(out: Path, present: list[str], coming: dict[str, bytes]) -> None:
    files = [(name, (out / name).read_bytes()) for name in present if (out / name).exists()]
    with replacing(out / LISTING) as file:
        file.write(
            listing((name, checksum(name, data)) for name, data in [*files, *coming.items()])
        )


def _replace_all(files: dict[Path, bytes]) -> None:
    """Draft every file first, and undo the replacements if one fails, as an open file does."""
    token = secrets.token_hex(4)
    drafts, copies = ({p: p.with_name(f".{p.name}.{token}{x}") for p in files} for x in "+-")
    with ExitStack() as tidy, ExitStack() as undo:
        for path, data in files.items():
            tidy.callback(drafts[path].unlink, missing_ok=True)
            tidy.callback(copies[path].unlink, missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(data)
            if path.exists():
                shutil.copy2(path, copies[path])
                shutil.copymode(path, drafts[path])
        # A spreadsheet is the likeliest to hold a file open; the page goes last.
        for path in sorted(files, key=lambda path: (path.suffix != ".csv", path.name == PAGE)):
            undo.callback(_restore, path, drafts[path], copies[path])
            try:
                drafts[path].replace(path)
            except PermissionError:
                raise InputError(
                    f"{path}: cannot be replaced; close the program that has it open and run "
                    "again. The earlier report is unchanged"
                ) from None
        undo.pop_all()


def _restore(path: Path, draft: Path, copy: Path) -> None:
    if draft.exists():
        return
    if copy.exists():
        copy.replace(path)
    else:
        path.unlink()
