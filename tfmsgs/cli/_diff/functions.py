"""The differences between two graphs, whose functions are paired by where they are called."""

import itertools
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from tfmsgs.cli._diff.checkpoints import unnumbered
from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.cli._diff.nodes import pair_arguments, pair_nodes
from tfmsgs.cli._output.field_values import format_message
from tfmsgs.ext._graphs import ops
from tfmsgs.ext._graphs.calls import constant_strings, node_name
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.tensorflow import AttrValue, FunctionDef, GraphDef, NodeDef

# These follow from the rest of the graph, or only record how it was traced.
_DERIVED = frozenset({
    *("_output_shapes", "_input_shapes", "_read_only_resource_inputs", "_handle_dtypes"),
    *("_handle_shapes", "_class", "_gradient_op_type", "_user_specified_name", "debug_name"),
    *("_construction_context", "_original_func_name"),
})  # fmt: skip
# These hold a counter or a random name. It only matters which nodes share one.
_LABELS = frozenset({"shared_name", "api_implements", "metadata"})
_FUNCTION_NAMES = frozenset({"forward_function_name", "backward_function_name"})
_SAVER_FOLDER = re.compile(r"_temp_[0-9a-f]{32}/part")
_NUMBERS = re.compile(r"(_\d+)+\Z")


class Body(NamedTuple):
    nodes: dict[str, NodeDef]
    pairs: dict[str, str]
    """For each node or argument of the first body, its partner in the second."""
    others: dict[str, NodeDef]

    def is_same(self, ours: str, theirs: str) -> bool:
        """Whether two inputs name the same output of paired nodes."""
        name, other = node_name(ours), node_name(theirs)
        if self.pairs.get(name, name if name not in self.nodes else None) != other:
            return False
        if ours.partition(":")[2] == theirs.partition(":")[2]:
            return ours.startswith("^") == theirs.startswith("^")
        return ops.port_of(ours, self.nodes.get(name)) == ops.port_of(
            theirs, self.others.get(other)
        )


class Change(NamedTuple):
    function: str | None
    """Its name in the first graph; None for the graph itself."""
    node: str | None
    difference: Difference
    """Its path leads on from the node, or else from the function."""


class Comparison:
    """Collects `changes`. Call `graphs`, then `pair` for other known pairs, then `finish`."""

    def __init__(self, a: GraphDef, b: GraphDef) -> None:
        self.changes: list[Change] = []
        self._graphs = a, b
        self._ours, self._theirs = (
            {each.signature.name: each for each in graph.library.function} for graph in (a, b)
        )
        if (len(self._ours), len(self._theirs)) != (
            len(a.library.function),
            len(b.library.function),
        ) and a.library != b.library:
            self._note(None, None, "library", "functions that share a name", "other such functions")
        self._paired: set[tuple[str, str]] = set()
        self._pending: deque[tuple[str, str]] = deque()
        self._labels: tuple[dict[bytes, bytes], dict[bytes, bytes]] = {}, {}

    def graphs(self) -> Body:
        a, b = self._graphs
        return self._bodies(None, a.node, b.node, {})

    def pair(self, ours: str, theirs: str) -> bool:
        """Take two names for one function. Return False if they cannot be."""
        if ours not in self._ours or theirs not in self._theirs:
            return ours == theirs and ours not in self._ours and theirs not in self._theirs
        if (ours, theirs) not in self._paired:
            self._paired.add((ours, theirs))
            self._pending.append((ours, theirs))
        return True

    def finish(self) -> None:
        """Compare the pairs, and then the functions that nothing calls, by what they are."""
        self._compare_pending()
        keys: list[Callable[[FunctionDef], Hashable]] = [
            lambda function: (_stem(function), self._contents(function)),
            self._contents,
            _stem,
            lambda function: tuple(sorted(node.op for node in function.node_def)),
        ]
        for key in keys:
            ours, theirs = self._unpaired()
            candidates: defaultdict[Hashable, deque[str]] = defaultdict(deque)
            for name in theirs if ours else ():
                candidates[key(self._theirs[name])].append(name)
            for name in ours if theirs else ():
                if found := candidates[key(self._ours[name])]:
                    self.pair(name, found.popleft())
            self._compare_pending()
        ours, theirs = self._unpaired()
        for name in ours:
            self._note(name, None, "", _size(self._ours[name]), None)
        for name in theirs:
            self._note(name, None, "", None, _size(self._theirs[name]))
        self._gradients()

    def _unpaired(self) -> tuple[list[str], list[str]]:
        """Return the names on each side, in the order in which they were traced."""
        taken = [{pair[side] for pair in self._paired} for side in (0, 1)]
        ours, theirs = (
            sorted(functions.keys() - own, key=lambda name: (len(name), name))
            for functions, own in zip((self._ours, self._theirs), taken, strict=True)
        )
        return ours, theirs

    def _contents(self, function: FunctionDef) -> Hashable:
        return frozenset(Counter((node.op, _content(node)) for node in function.node_def).items())

    def _gradients(self) -> None:
        a, b = (graph.library for graph in self._graphs)
        partners = dict(sorted(self._paired))
        theirs = {each.function_name: each.gradient_func for each in b.gradient}
        for each in a.gradient:
            other = theirs.pop(partners.get(each.function_name, each.function_name), None)
            if other is None or not self.pair(each.gradient_func, other):
                self._note(each.function_name, None, ".gradient", each.gradient_func, other)
        for name, gradient in theirs.items():
            self._note(name, None, ".gradient", None, gradient)
        self._compare_pending()

    def _compare_pending(self) -> None:
        while self._pending:
            ours, theirs = self._pending.popleft()
            self._functions(ours, self._ours[ours], self._theirs[theirs])

    def _functions(self, name: str, a: FunctionDef, b: FunctionDef) -> None:
        left, right = _type_of(a), _type_of(b)
        if left != right:
            self._note(name, None, ".signature", left, right)
        names = ([argument.name for argument in each.signature.input_arg] for each in (a, b))
        body = self._bodies(name, a.node_def, b.node_def, pair_arguments(*names))
        for ours, theirs in zip(a.signature.output_arg, b.signature.output_arg, strict=False):
            tensors = a.ret.get(ours.name, ""), b.ret.get(theirs.name, "")
            if not body.is_same(*tensors):
                self._note(name, None, f".ret[{ours.name!r}]", *map(repr, tensors))
        run = [sorted(each.control_ret.values()) for each in (a, b)]
        if {body.pairs.get(node) for node in run[0]} != set(run[1]):
            self._note(name, None, ".control_ret", *map(repr, run))
        self.changes += (Change(name, None, each) for each in self._attrs("", a.attr, b.attr))

    def _bodies(
        self, function: str | None, a: list[NodeDef], b: list[NodeDef], arguments: dict[str, str]
    ) -> Body:
        ours, theirs = ({node.name: node for node in nodes} for nodes in (a, b))
        if (len(ours), len(theirs)) != (len(a), len(b)) and a != b:
            self._note(
                function,
                None,
                ".node" if function else "node",
                "nodes that share a name",
                "other such nodes",
            )
        pairs, equal = pair_nodes(ours, theirs, arguments, _content)
        body = Body(ours, pairs, theirs)
        is_plain = all(name == partner for name, partner in pairs.items())
        for name, node in ours.items():
            if name not in pairs:
                self._note(function, name, "", node.op, None)
            elif (other := theirs.get(pairs[name])) is not None:
                for each in self._nodes(node, other, body, is_plain and name in equal):
                    self.changes.append(Change(function, name, each))
        taken = set(pairs.values())
        for name, node in theirs.items():
            if name not in taken:
                self._note(function, name, "", None, node.op)
        return body

    def _nodes(self, a: NodeDef, b: NodeDef, body: Body, is_equal: bool) -> Iterator[Difference]:
        if not self.pair(a.op, b.op):  # an op may be a function too
            yield Difference(".op", a.op, b.op)
        elif a.op != "Const" or not (is_equal or _is_saver_folder(a, b)):
            yield from self._attrs("", a.attr, b.attr)
        if is_equal:
            return
        if a.device != b.device:
            yield Difference(".device", repr(a.device), repr(b.device))
        ours, theirs = ([t for t in node.input if not t.startswith("^")] for node in (a, b))
        if len(ours) != len(theirs):
            yield Difference(".input", f"{len(ours)} tensors", f"{len(theirs)} tensors")
        else:
            for number, tensors in enumerate(zip(ours, theirs, strict=True)):
                if not body.is_same(*tensors):
                    yield Difference(f".input[{number}]", *map(repr, tensors))
        awaited = [sorted(t[1:] for t in node.input if t.startswith("^")) for node in (a, b)]
        if {body.pairs.get(name, name) for name in awaited[0]} != set(awaited[1]):
            yield Difference(".control_inputs", *(f"{len(each)} nodes" for each in awaited))

    def _attrs(
        self, path: str, a: Mapping[str, AttrValue], b: Mapping[str, AttrValue]
    ) -> Iterator[Difference]:
        for name, ours, theirs in by_key(a, b):
            if name in _DERIVED:
                continue
            place = f"{path}.attr[{name!r}]"
            if ours is None or theirs is None:
                sides = (None if each is None else format_message(each) for each in (ours, theirs))
                yield Difference(place, *sides)
            elif (called := _called(ours)) and len(called) == len(others := _called(theirs)):
                for (left, left_attrs), (right, right_attrs) in zip(called, others, strict=True):
                    if not self.pair(left, right):
                        yield Difference(place, repr(left), repr(right))
                    yield from self._attrs(place, left_attrs, right_attrs)
            elif ours.s and theirs.s and (name in _LABELS or name in _FUNCTION_NAMES):
                if not self._is_same_name(name, ours.s, theirs.s):
                    yield Difference(place, format_message(ours), format_message(theirs))
            elif ours != theirs:
                yield from message_differences(place, ours, theirs)

    def _is_same_name(self, attr: str, ours: bytes, theirs: bytes) -> bool:
        if attr in _FUNCTION_NAMES:  # an export may leave out the function that it names
            names = [name.decode(errors="replace") for name in (ours, theirs)]
            return self.pair(*names) or len({_NUMBERS.sub("", name) for name in names}) == 1
        forwards, backwards = self._labels
        return (forwards.setdefault(ours, theirs), backwards.setdefault(theirs, ours)) == (
            theirs,
            ours,
        )

    def _note(
        self, function: str | None, node: str | None, path: str, a: str | None, b: str | None
    ) -> None:
        self.changes.append(Change(function, node, Difference(path, a, b)))


def _called(attr: AttrValue) -> list[tuple[str, Mapping[str, AttrValue]]]:
    functions = [attr.func] if attr.list is None else attr.list.func
    return [(each.name, each.attr) for each in functions if each is not None]


def _content(node: NodeDef) -> tuple[tuple[str, str | bytes], ...]:
    """Return the attrs that are the same wherever and whenever a node is traced."""
    return tuple(
        # A variable's name helps to tell it from others of its shape.
        (name, unnumbered((attr.s or b"").decode("latin-1")) if name in _LABELS else bytes(attr))
        for name, attr in sorted(node.attr.items())
        if not (name in _DERIVED or name in _FUNCTION_NAMES or _called(attr))
        and (name not in _LABELS or node.op == "VarHandleOp")
    )


def _is_saver_folder(a: NodeDef, b: NodeDef) -> bool:
    """Older savers write to a folder with a random name."""
    return all(_SAVER_FOLDER.fullmatch("\n".join(constant_strings(node))) for node in (a, b))


def _stem(function: FunctionDef) -> str:
    return _NUMBERS.sub("", function.signature.name)


def _size(function: FunctionDef) -> str:
    return f"{len(function.node_def):,} nodes"


def _type_of(function: FunctionDef) -> str:
    """Spell the arguments and results, each run of one dtype with its count."""
    sides = []
    for arguments in (function.signature.input_arg, function.signature.output_arg):
        names = (
            each.type_attr or each.type_list_attr or dtype_name(each.type) for each in arguments
        )
        runs = ((name, len(list(run))) for name, run in itertools.groupby(names))
        sides.append(", ".join(name if count == 1 else f"{count} {name}" for name, count in runs))
    return "({}) to ({})".format(*sides)
