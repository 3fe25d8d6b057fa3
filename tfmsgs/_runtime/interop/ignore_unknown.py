"""The annotation that lets pydantic take messages from a newer schema."""

from __future__ import annotations

import dataclasses
from typing import Any

from tfmsgs._runtime import upward


@dataclasses.dataclass(frozen=True)
class IgnoreUnknown:
    """Makes pydantic and FastAPI skip what the schema lacks, as `ignore_unknown=True` does.

    Write `Annotated[M, IgnoreUnknown()]`, or the same around a list, dict or union of messages.
    Unknown keys, enum names and Any types are then dropped at any depth, without a warning. A
    bad value of a known field is still an error.
    """

    __module__ = "tfmsgs"

    def __get_pydantic_core_schema__(self, source: object, handler: Any) -> Any:
        return upward.pydantic_schema.ignoring_unknown(handler(source), source)
