"""What a user can ask of a conversion. Each format lists the options that it obeys."""

from typing import NamedTuple


class Options(NamedTuple):
    """Each field is the flag of that name. Its default stands for a flag that was not given."""

    limit: int | None = None
    sample: float | None = None
    seed: int | None = None
    split: str | None = None
    cast: tuple[tuple[str, str], ...] = ()
    """Pairs of a glob and a dtype."""
    lists: bool = False
    shards: int | None = None
    names: bool = False
    no_optimizer: bool = False
    only: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    rename: tuple[tuple[str, str], ...] = ()
    """Pairs of an old name and a new one."""
    depth: int | None = None
    signature: str | None = None
    run: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    steps: tuple[int | None, int | None] | None = None

    def given(self) -> list[str]:
        return [
            name for name, value in self._asdict().items() if value != self._field_defaults[name]
        ]
