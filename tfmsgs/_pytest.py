"""The pytest plug-in: a failed `assert a == b` of two messages lists their differences.

pytest loads this in every project that has tfmsgs installed, so it imports nothing until then.
"""

from __future__ import annotations

import itertools
import sys

_MOST_LINES = 200


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    if op != "==" or "tfmsgs._runtime.message" not in sys.modules:
        return None
    from tfmsgs._runtime.fields import describe
    from tfmsgs._runtime.message import Message

    if not (isinstance(left, Message) and isinstance(right, Message)):
        return None
    if describe(left) is not describe(right):
        return [f"{describe(left).full_name} == {describe(right).full_name}", "The types differ."]
    from tfmsgs._runtime.diff import Comparison

    name = type(left).__qualname__
    lines = [f"{name}(...) == {name}(...)"]
    for exact, heading in (
        (False, "Differences (- only left, + only right, ~ left -> right):"),
        (True, "Only the order of named items, or the bytes inside an Any, differ:"),
    ):
        changes = Comparison(exact=exact).messages("", left, right)
        if first := [str(each.difference()) for each in itertools.islice(changes, _MOST_LINES)]:
            more = ["... and more: tfmsgs.diff gives them all"] if next(changes, None) else []
            return [*lines, heading, *first, *more]
    return None
