"""The bulk loops in C, where the C codec is in use. Each has a Python twin beside its caller."""

from __future__ import annotations

import importlib.util

from tfmsgs._runtime.binary.codec import CODEC

COMPILED = CODEC == "c" and importlib.util.find_spec("tfmsgs.io._native") is not None
