"""The Python objects of two SavedModels, paired by the attributes that lead to them."""

from collections import deque
from collections.abc import Callable, Iterator

from tfmsgs import replace
from tfmsgs.cli._diff.checkpoints import unnumbered
from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.ext._graphs.calls import functions_of
from tfmsgs.tensorflow import SavedObject, SavedObjectGraph

UNORDERED = "_all_variables"  # Keras 3 lists these in the order of a set


def object_differences(
    a: SavedObjectGraph,
    b: SavedObjectGraph,
    pair_functions: Callable[[str, str], bool],
    is_same_node: Callable[[str, str], bool],
) -> Iterator[Difference]:
    """Compare two object graphs, and tell `pair_functions` of the functions in like places."""
    pairs: dict[int, int] = {}
    paths: dict[int, str] = {}
    yield from _walk(a.nodes, b.nodes, pairs, paths)
    _pair_the_nameless(a, b, pairs, paths)
    for number, other in pairs.items():
        ours, theirs = a.nodes[number], b.nodes[other]
        path = f"objects[{paths[number]!r}]"
        yield from message_differences(path, _plain(ours), _plain(theirs))
        constants = ours.constant, theirs.constant
        if constants[0] is not None and constants[1] is not None:
            names = constants[0].operation, constants[1].operation
            if not is_same_node(*names):
                yield Difference(f"{path}.constant", *map(repr, names))
        for left, right in zip(functions_of(ours), functions_of(theirs), strict=False):
            if not pair_functions(left, right):
                yield Difference(f"{path}.function", repr(left), repr(right))
            if left in a.concrete_functions and right in b.concrete_functions:
                trace = a.concrete_functions[left]
                trace = replace(trace, bound_inputs=[pairs.get(n, -1) for n in trace.bound_inputs])
                yield from message_differences(path, trace, b.concrete_functions[right])


def _walk(
    a: list[SavedObject], b: list[SavedObject], pairs: dict[int, int], paths: dict[int, str]
) -> Iterator[Difference]:
    queue = deque([(0, 0, "")] if a and b else [])
    put_off: deque[tuple[int, int, str]] = deque()
    taken = set()
    while queue or put_off:
        is_ordered = bool(queue)
        number, other, path = (queue or put_off).popleft()
        if not (0 <= number < len(a) and 0 <= other < len(b)):
            continue
        if number in pairs or other in taken:
            if pairs.get(number) != other and is_ordered:
                yield Difference(f"objects[{path!r}]", "an object", "another object")
            continue
        pairs[number], paths[number] = other, path
        taken.add(other)
        children = (
            {c.local_name: c.node_id for c in each.children} for each in (a[number], b[other])
        )
        for name, left, right in by_key(*children):
            inner = f"{path}/{name}".lstrip("/")
            if left is None or right is None:
                sides = (None if each is None else "an object" for each in (left, right))
                yield Difference(f"objects[{inner!r}]", *sides)
            else:
                (put_off if path == UNORDERED else queue).append((left, right, inner))


def _pair_the_nameless(
    a: SavedObjectGraph, b: SavedObjectGraph, pairs: dict[int, int], paths: dict[int, str]
) -> None:
    """Pair what is no object's child, such as a slot or a captured constant, by its use."""
    taken = set(pairs.values())
    pending = list(pairs)
    for number in pending:
        ours, theirs = a.nodes[number], b.nodes[pairs[number]]
        slots = {(s.original_variable_node_id, s.slot_name): s for s in theirs.slot_variables}
        uses = [
            (slot.slot_variable_node_id, other.slot_variable_node_id, slot.slot_name)
            for slot in ours.slot_variables
            if (other := slots.get((pairs.get(slot.original_variable_node_id, -1), slot.slot_name)))
        ]
        for left, right in zip(functions_of(ours), functions_of(theirs), strict=False):
            if left in a.concrete_functions and right in b.concrete_functions:
                inputs = a.concrete_functions[left], b.concrete_functions[right]
                bound = zip(*(trace.bound_inputs for trace in inputs), strict=False)
                uses += ((mine, other, f"capture_{n}") for n, (mine, other) in enumerate(bound))
        for mine, partner, name in uses:
            is_free = mine not in pairs and partner not in taken
            if is_free and 0 <= mine < len(a.nodes) and 0 <= partner < len(b.nodes):
                pairs[mine], paths[mine] = partner, f"{paths[number]}/{name}"
                taken.add(partner)
                pending.append(mine)


def _plain(saved: SavedObject) -> SavedObject:
    """Return an object without the numbers and names that lead elsewhere."""
    plain = replace(saved, children=[], dependencies=[], slot_variables=[], saveable_objects={})
    if saved.function is not None:
        traces = [""] * len(saved.function.concrete_functions)
        plain.function = replace(saved.function, concrete_functions=traces)
    elif saved.bare_concrete_function is not None:
        plain.bare_concrete_function = replace(
            saved.bare_concrete_function, concrete_function_name=""
        )
    elif saved.variable is not None:
        plain.variable = replace(saved.variable, name=unnumbered(saved.variable.name))
    elif saved.constant is not None:
        plain.constant = replace(saved.constant, operation="")
    elif saved.captured_tensor is not None:
        plain.captured_tensor = replace(saved.captured_tensor, concrete_function="")
    return plain
