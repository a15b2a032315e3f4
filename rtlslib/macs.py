"""Names of access points: one spelling for each, and short forms that stay unique."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from rtlslib.errors import InputError

MAC = re.compile(r"(?:[0-9a-f]{2}[:_. -]?){5}[0-9a-f]{2}")


def canonical(name: object) -> str:
    """Spell a name the way every survey does, so that files match.

    >>> canonical("A4-5E-60-0C-10-0A"), canonical(" WAP001")
    ('a4:5e:60:0c:10:0a', 'wap001')
    """
    text = unicodedata.normalize("NFKC", str(name)).strip().lower()
    if MAC.fullmatch(text.removesuffix(".")):
        return ":".join(re.findall("[0-9a-f]{2}", text))
    return text


def resolve(suffix: str, aps: Iterable[str]) -> str:
    """The one AP that has this name or ends in it."""
    names, wanted = list(aps), canonical(suffix)
    if wanted in names:
        return wanted
    matches = [name for name in names if name.endswith((wanted, wanted.replace("-", ":")))]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{suffix!r} fits several APs ({', '.join(matches[:4])}); give more of it")
    if not names:
        raise InputError("the training data has no readings")
    nearest = max(names, key=lambda ap: SequenceMatcher(None, wanted, ap[-len(wanted) :]).ratio())
    raise InputError(f"the training data has no AP {suffix!r}; did you mean {nearest!r}?")


def dropped(aps: Sequence[str], keep: Sequence[str], drop: Sequence[str]) -> tuple[str, ...]:
    """The APs that are left out by keeping some (or all, if none is named) and dropping others."""
    kept = {resolve(suffix, aps) for suffix in keep} or set(aps)
    kept -= {resolve(suffix, aps) for suffix in drop}
    if not kept:
        raise InputError("no AP is left")
    return tuple(sorted(set(aps) - kept))


def short_names(aps: Iterable[str]) -> dict[str, str]:
    """Each MAC cut to as few octets as tell it from the others, two at least.

    >>> short_names(["00:0f:a3:39:e1:c0", "lobby"])
    {'00:0f:a3:39:e1:c0': 'e1:c0', 'lobby': 'lobby'}
    """
    short = {ap: ap for ap in aps}
    for length in range(14, 4, -3):
        endings = Counter(ap[-length:] for ap in short)
        short |= {
            ap: ap[-length:] for ap in short if MAC.fullmatch(ap) and endings[ap[-length:]] == 1
        }
    return short
