"""The one switch for all the C: it is used where it was built, unless `TFMSGS_CODEC` says not."""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Literal

_EXTENSION = "tfmsgs._runtime._native"


def _choose() -> Literal["c", "python"]:
    wanted = os.environ.get("TFMSGS_CODEC", "").strip().lower()
    if wanted not in ("", "c", "python"):
        raise ImportError(f"TFMSGS_CODEC must be 'c' or 'python', not {wanted!r}")
    if wanted == "python":
        return "python"
    try:
        importlib.import_module(_EXTENSION)
    except ModuleNotFoundError as error:
        if wanted == "c":
            raise ImportError(
                "TFMSGS_CODEC is 'c', but the C codec is not built; "
                "install tfmsgs again where there is a C compiler"
            ) from error
        return "python"
    except ImportError as error:
        raise ImportError(
            f"the C codec is built, but does not load: {error}; "
            "install tfmsgs again, or set TFMSGS_CODEC=python"
        ) from error
    return "c"


CODEC = _choose()
COMPILED = CODEC == "c"
"""Whether to import from `tfmsgs._runtime._native`. All that is there has a twin in Python."""

if TYPE_CHECKING or not COMPILED:
    from tfmsgs._runtime.binary.python import *  # noqa: F403
else:
    from tfmsgs._runtime._native import *  # noqa: F403
    from tfmsgs._runtime.binary.native import LazyLayout  # noqa: F401
