"""The one exception that bad input raises, and help with wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user can fix. The message names the file, the place and the cause."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Refuse a name and offer the nearest one that exists.

    >>> unknown("metric", "manhatan", ["euclidean", "manhattan"])
    InputError("unknown metric 'manhatan'; did you mean 'manhattan'?")
    """
    choices = [str(choice) for choice in known]
    if nearest := get_close_matches(str(name), choices, n=1, cutoff=0.5):
        return InputError(f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?")
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")


def require(kind: str, name: object, known: Iterable[object]) -> None:
    """Refuse a name that is not among the known ones, and suggest the nearest."""
    if name not in (choices := list(known)):
        raise unknown(kind, name, choices)


@contextmanager
def about(file: object) -> Iterator[None]:
    """Name the file in errors from code that sees only its contents."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def printable(text: str) -> str:
    """Text from a user's file, unable to steer a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
