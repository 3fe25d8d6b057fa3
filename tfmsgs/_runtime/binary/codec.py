"""The codec in use: C where it was built, else Python. `TFMSGS_CODEC` insists on one."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal


def _choose() -> Literal["c", "python"]:
    wanted = os.environ.get("TFMSGS_CODEC", "").strip().lower()
    if wanted not in ("", "c", "python"):
        raise ImportError(f"TFMSGS_CODEC must be 'c' or 'python', not {wanted!r}")
    if wanted != "python":
        try:
            from tfmsgs._runtime.binary import _native  # noqa: F401
        except ImportError as error:
            if wanted == "c":
                raise ImportError(
                    "TFMSGS_CODEC is 'c', but the C codec is not built; "
                    "install tfmsgs again where there is a C compiler"
                ) from error
        else:
            return "c"
    return "python"


CODEC = _choose()

if TYPE_CHECKING or CODEC == "python":
    from tfmsgs._runtime.binary.python import *  # noqa: F403
else:
    from tfmsgs._runtime.binary._native import *  # noqa: F403
    from tfmsgs._runtime.binary.native import LazyLayout  # noqa: F401
