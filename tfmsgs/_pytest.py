"""The pytest plug-in: a failed `assert a == b` lists the differences of the messages in it.

pytest loads this in every project that has tfmsgs installed, so it imports nothing until then.
"""

from __future__ import annotations

import sys


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    if op != "==" or "tfmsgs._runtime.message" not in sys.modules:
        return None
    from tfmsgs._runtime.interop.assertions import explain

    return explain(left, right)
