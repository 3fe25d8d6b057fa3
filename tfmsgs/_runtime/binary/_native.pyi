"""The C codec. Beyond what is here, it has the functions and classes of the Python codec."""

from collections.abc import Mapping

CONSTANTS: Mapping[str, int]

class Layout:
    def fill(
        self, rows: tuple[tuple[object, ...], ...], by_keyword: dict[str, int], extendable: bool, /
    ) -> None: ...

def set_hooks(hooks: Mapping[str, object], /) -> None: ...
