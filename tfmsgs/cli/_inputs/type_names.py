"""Types by the names that people type, which often leave out the package."""

from collections.abc import Sequence
from typing import Any

from tfmsgs import Message
from tfmsgs._runtime.errors import UnknownTypeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.registry import ending_in, find, known_names, similar_names


def resolve(name: str, given: Sequence[type[Message]] = ()) -> Any:
    """Return the message or enum with this full name, or the only one whose name ends in it.

    The user's own messages come first, and then the packages `tensorflow` and `xla` themselves.
    """
    wanted = name.rpartition("/")[2].removeprefix("tfmsgs.").removeprefix(".")
    names = known_names()
    by_name = {describe(cls).full_name: cls for cls in given}
    if wanted in names:
        return by_name.get(wanted) or find(wanted)
    own = ending_in(wanted, by_name)
    found = own or ending_in(wanted, names)
    if not found:
        raise UnknownTypeError(f"no message or enum is named {name[:200]!r}{_hint(wanted)}")
    preferred = f"tensorflow.{wanted}".lower(), f"xla.{wanted}".lower()
    found = [name for name in found if name.lower() in preferred] or found
    if len(set(map(find, found))) > 1:  # a type that has moved has two names
        raise UnknownTypeError(f"{name!r} may be {_either(found)}; give the full name")
    return by_name.get(found[0]) or find(found[0])


def completions(start: str) -> list[str]:
    """Return the full names, and the names without a package, that start so."""
    names = known_names()
    short = (name.rpartition(".")[2] for name in names)
    return sorted(name for name in {*names, *short} if name.startswith(start))


def _hint(wanted: str) -> str:
    close = similar_names(wanted)[:4]
    return f"; did you mean {_either(close)}?" if close else ""


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
