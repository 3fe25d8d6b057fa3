"""Seeded orders that are the same on every machine.

They use only what Python and numpy promise never to change: `Random.random` and `RandomState`.
"""

from __future__ import annotations

import operator
import random
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._records.blocks import Block, Place, Records, Scattered

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")

Draw: TypeAlias = Callable[[], float]
_Held: TypeAlias = tuple[bytes, Place]


def permutation(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    import numpy as np

    order = np.arange(count, dtype=np.int64)
    key = f"{operator.index(seed)},{operator.index(epoch)};"
    np.random.RandomState(list(key.encode())).shuffle(order)
    return order


def drawer(seed: int) -> Draw:
    return random.Random(str(operator.index(seed))).random  # a number would lose its sign


def shuffled(items: list[T], draw: Draw) -> list[T]:
    return sorted(items, key=lambda _: draw())


def buffered(blocks: Iterable[Block], size: int, draw: Draw) -> Iterator[Records]:
    """Keep `size` records. Each that comes then takes the place of a random one, which leaves."""
    buffer: list[_Held] = []
    try:
        for block in blocks:
            leaving = []
            for held in zip(block.records, block.places(), strict=True):
                if len(buffer) < size:
                    buffer.append(held)
                else:
                    leaving.append(buffer[slot := int(draw() * size)])
                    buffer[slot] = held
            yield _block(leaving)
    except DecodeError:
        yield _block(shuffled(buffer, draw))  # the good records come first
        raise
    yield _block(shuffled(buffer, draw))


def _block(held: list[_Held]) -> Records:
    return Scattered([record for record, _ in held], lambda index: held[index][1])
