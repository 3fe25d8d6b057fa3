"""The order in which nodes can run."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def inputs_first(nodes: Collection[T], inputs: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """Yield each node once, after those of its inputs that are among them and not in its loop."""
    seen: set[T] = set()
    for start in nodes:
        if start in seen:
            continue
        seen.add(start)
        stack = [(start, iter(inputs(start)))]
        while stack:
            for following in stack[-1][1]:
                if following not in seen and following in nodes:
                    seen.add(following)
                    stack.append((following, iter(inputs(following))))
                    break
            else:
                yield stack.pop()[0]
