"""The codec in use: C where it was built, else Python. `TFMSGS_CODEC` insists on one."""

from __future__ import annotations

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING, Literal


def _choose() -> tuple[Literal["c", "python"], ModuleType]:
    wanted = os.environ.get("TFMSGS_CODEC", "").strip().lower()
    if wanted not in ("", "c", "python"):
        raise ImportError(f"TFMSGS_CODEC must be 'c' or 'python', not {wanted!r}")
    if wanted != "python":
        try:
            return "c", importlib.import_module("tfmsgs._runtime.binary.native")
        except ImportError as error:
            if wanted == "c":
                raise ImportError(
                    "TFMSGS_CODEC is 'c', but the C codec is not built; "
                    "install tfmsgs again where there is a C compiler"
                ) from error
    return "python", importlib.import_module("tfmsgs._runtime.binary.python")


CODEC, _chosen = _choose()

if TYPE_CHECKING:
    from tfmsgs._runtime.binary.python import *  # noqa: F403
else:
    globals().update({name: value for name, value in vars(_chosen).items() if name[0] != "_"})
