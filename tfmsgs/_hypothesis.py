"""The Hypothesis plug-in: `from_type` gives messages of any class, whenever that is defined.

Hypothesis loads this in every project that has tfmsgs installed, so it imports no message.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from tfmsgs._runtime import registry

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def register() -> None:
    """Hypothesis looks a strategy up by the very class, so each needs an entry of its own."""
    if _register not in registry.watchers:
        registry.watchers.append(_register)
        base = getattr(sys.modules.get("tfmsgs._runtime.message"), "Message", None)
        classes = base.__subclasses__() if base else []
        for cls in classes:
            _register(cls)
            classes += cls.__subclasses__()


def _register(cls: type) -> None:
    from hypothesis.strategies import register_type_strategy

    register_type_strategy(cls, _strategy)


def _strategy(cls: Any) -> SearchStrategy[Any]:
    if not hasattr(cls, "_tfmsgs_info"):  # a base class of the user's
        return NotImplemented  # type: ignore[no-any-return]
    from tfmsgs._runtime.interop.strategies import messages

    return messages(cls)
