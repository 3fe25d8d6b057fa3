"""Which node of one graph or function stands for which of another.

Any one-to-one pairing gives true differences, since each pair is then compared in full. A good
pairing gives few.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from tfmsgs.cli._graphs.order import inputs_first
from tfmsgs.ext._graphs.calls import node_name
from tfmsgs.tensorflow import NodeDef

Key = Callable[[NodeDef, tuple[str | None, ...]], Hashable]


def pair_nodes(
    a: Mapping[str, NodeDef],
    b: Mapping[str, NodeDef],
    arguments: Mapping[str, str],
    content: Callable[[NodeDef], Hashable],
) -> tuple[dict[str, str], set[str]]:
    """Return the name in `b` for each node of `a` that has one, and those that are equal outright.

    `arguments` pairs those of two functions, and `content` tells the attrs that matter.
    """
    equal = {name for name, node in a.items() if name in b and node == b[name]}
    pairs = {**{name: name for name in equal}, **arguments}
    if len(equal) == len(a):
        return pairs, equal
    free = {name: node for name, node in b.items() if name not in equal}
    by_content = _Candidates(free, lambda node, reads: (node.op, reads, content(node)))
    by_op = _Candidates(free, lambda node, reads: (node.op, reads) if reads else None)
    by_reads = _Candidates(free, lambda node, reads: reads or None)
    left = {name: node for name, node in a.items() if name not in equal}

    def is_new(name: str) -> bool:
        return name not in a

    for name in inputs_first(left, lambda name: map(node_name, left[name].input)):
        node, namesake = left[name], free.get(name)
        reads = tuple(map(pairs.get, _reads(node)))
        is_same_op = namesake is not None and namesake.op == node.op
        if is_same_op and reads == _reads(free[name]) and content(node) == content(free[name]):
            partner: str | None = name
        else:
            partner = (
                by_content.take(node, reads, lambda _: True)
                or (name if is_same_op else None)
                or by_op.take(node, reads, is_new)
                or by_reads.take(node, reads, is_new)
                or (name if namesake is not None else None)
            )
        if partner is not None:
            pairs[name] = partner
            del free[partner]
    return pairs, equal


def _reads(node: NodeDef) -> tuple[str, ...]:
    return tuple(node_name(tensor) for tensor in node.input if not tensor.startswith("^"))


class _Candidates:
    """The nodes that are still free, by some key. They are sorted out on first use."""

    def __init__(self, free: Mapping[str, NodeDef], key: Key) -> None:
        self._free, self._key = free, key
        self._by_key: defaultdict[Hashable, deque[str]] | None = None

    def take(
        self, node: NodeDef, reads: tuple[str | None, ...], accept: Callable[[str], bool]
    ) -> str | None:
        if self._by_key is None:
            self._by_key = defaultdict(deque)
            for name, other in self._free.items():
                self._by_key[self._key(other, _reads(other))].append(name)
        key = self._key(node, reads)
        names = None if key is None else self._by_key.get(key)
        while names:
            if (name := names.popleft()) in self._free and accept(name):
                return name
        return None


def pair_arguments(a: Sequence[str], b: Sequence[str]) -> dict[str, str]:
    """Callers pass arguments by position. Names only help where one was added or removed."""
    if len(a) == len(b):
        return dict(zip(a, b, strict=True))
    shared = set(a) & set(b)
    rest: Iterable[Iterable[str]] = ([n for n in side if n not in shared] for side in (a, b))
    return {name: name for name in shared} | dict(zip(*rest, strict=False))
