"""The differences between two models: signatures, op counts and weights first, then the rest."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from tfmsgs import replace
from tfmsgs.cli._diff.checkpoints import named_differences
from tfmsgs.cli._diff.functions import Body, Change, Comparison
from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.cli._diff.model_files import file_differences
from tfmsgs.cli._diff.objects import object_differences
from tfmsgs.cli._inputs.kinds import MessageFile
from tfmsgs.ext._graphs import calls, ops
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io._files import Progress
from tfmsgs.tensorflow import GraphDef, MetaGraphDef, SavedModel, TensorInfo, TypeSpecProto


def model_differences(
    left: MessageFile, right: MessageFile, progress: Progress
) -> Iterator[Difference]:
    """Compare two GraphDefs, MetaGraphDefs or SavedModels."""
    pairs, rest = _meta_graphs(left.message, right.message)
    if not isinstance(left.message, SavedModel) and not _has_functions(pairs[0][1:]):
        yield from message_differences("", left.message, right.message)  # nothing is numbered
        return
    signatures = [each for pair in pairs for each in _signatures(*pair)]
    yield from signatures
    for path, ours, theirs in pairs:
        counts = (each.graph_def.op_counts() for each in (ours, theirs))
        for op, *sides in sorted(by_key(*counts)):
            if sides[0] != sides[1]:
                yield Difference(f"{path}ops[{op!r}]", *(f"{n:,}" if n else None for n in sides))
    has_other_form = bool(signatures)
    if left.model and right.model:
        for each in named_differences(left.weights(), right.weights(), progress):
            has_other_form |= each.a != each.b
            yield each
        yield from file_differences(left.model, right.model, exact=False)
    yield from rest
    for path, ours, theirs in pairs:
        own, echoes = _graphs(ours, theirs, names_matter=not isinstance(left.message, SavedModel))
        if has_other_form and echoes:
            note = "as follows from the above; --exact lists it"
            echoes = [Difference("saved objects", "changed", "changed", note)]
        yield from (each._replace(path=path + each.path) for each in own + echoes)


def _has_functions(meta_graphs: Iterable[MetaGraphDef]) -> bool:
    return any(each.graph_def.library.function for each in meta_graphs)


def _meta_graphs(
    a: GraphDef | MetaGraphDef | SavedModel, b: GraphDef | MetaGraphDef | SavedModel
) -> tuple[list[tuple[str, MetaGraphDef, MetaGraphDef]], list[Difference]]:
    """Pair meta graphs by their tags. Return them after their paths, and what else differs."""
    if not (isinstance(a, SavedModel) and isinstance(b, SavedModel)):
        ours, theirs = (
            each
            if isinstance(each, MetaGraphDef)
            else MetaGraphDef(graph_def=cast("GraphDef", each))
            for each in (a, b)
        )
        return [("", ours, theirs)], []
    rest = list(message_differences("", replace(a, meta_graphs=[]), replace(b, meta_graphs=[])))
    if len(a.meta_graphs) == len(b.meta_graphs) == 1:
        return [("", a.meta_graphs[0], b.meta_graphs[0])], rest
    pairs = []
    for (tags, _), left, right in by_key(_by_tags(a), _by_tags(b)):
        path = f"meta_graphs[{tags!r}]"
        if left is None or right is None:
            sides = (None if each is None else "a meta graph" for each in (left, right))
            rest.append(Difference(path, *sides))
        else:
            pairs.append((f"{path}.", left, right))
    return pairs, rest


def _by_tags(model: SavedModel) -> dict[tuple[str, int], MetaGraphDef]:
    seen: Counter[str] = Counter()
    by_tags = {}
    for each in model.meta_graphs:
        seen[tags := ",".join(sorted(each.meta_info_def.tags))] += 1
        by_tags[tags, seen[tags]] = each
    return by_tags


def _signatures(path: str, a: MetaGraphDef, b: MetaGraphDef) -> Iterator[Difference]:
    for name, ours, theirs in by_key(
        *(dict(sorted(each.signature_def.items())) for each in (a, b))
    ):
        place = f"{path}signatures[{name!r}]"
        if ours is None or theirs is None:
            yield Difference(
                place,
                *(
                    None if each is None else f"{sorted(each.inputs)} to {sorted(each.outputs)}"
                    for each in (ours, theirs)
                ),
            )
            continue
        for side, *tensors in (
            ("inputs", ours.inputs, theirs.inputs),
            ("outputs", ours.outputs, theirs.outputs),
        ):
            for key, *infos in by_key(*(dict(sorted(each.items())) for each in tensors)):
                inner = f"{place}.{side}[{key!r}]"
                left, right = (None if info is None else _type_of(info) for info in infos)
                if left != right:
                    yield Difference(inner, left, right)
                else:
                    yield from message_differences(inner, _spec_of(infos[0]), _spec_of(infos[1]))
        yield from message_differences(
            place, replace(ours, inputs={}, outputs={}), replace(theirs, inputs={}, outputs={})
        )


def _spec_of(info: TensorInfo | None) -> TypeSpecProto:
    composite = None if info is None else info.composite_tensor
    return TypeSpecProto() if composite is None else composite.type_spec


def _type_of(info: TensorInfo) -> str:
    dtype, shape = ops.signature_type(info)
    sizes = "of any shape" if shape is None else str(list(shape)).replace("None", "?")
    kind = "" if info.encoding_case in (None, "name") else f"{info.encoding_case} "
    return f"{kind}{dtype_name(dtype or 0)} {sizes}"


def _graphs(
    a: MetaGraphDef, b: MetaGraphDef, *, names_matter: bool
) -> tuple[list[Difference], list[Difference]]:
    """Return the differences of the model proper, and those in how it is saved and restored."""
    comparison = Comparison(a.graph_def, b.graph_def)
    body = comparison.graphs()
    echoes = list(
        object_differences(a.object_graph_def, b.object_graph_def, comparison.pair, body.is_same)
    )
    comparison.finish()
    own = list(_wiring(a, b, body))
    if names_matter:
        own += (
            Difference(f"node[{old!r}].name", repr(old), repr(new))
            for old, new in body.pairs.items()
            if old != new
        )
    nodes, functions, graphs = _for_saving(a, b)
    changes = [each for each in comparison.changes if each.function or each.node not in graphs]
    is_echo = [c.function in functions if c.function else c.node in nodes for c in changes]
    own += _merged(each for each, echo in zip(changes, is_echo, strict=True) if not echo)
    echoes += _merged(itertools.compress(changes, is_echo))
    for each in message_differences("", _rest(a), _rest(b)):
        (echoes if each.path.startswith(("collection_def", "saver_def")) else own).append(each)
    return own, echoes


def _wiring(a: MetaGraphDef, b: MetaGraphDef, body: Body) -> Iterator[Difference]:
    """Yield the inputs and outputs of signatures that are other tensors of the graph."""
    for name, ours in sorted(a.signature_def.items()):
        if (theirs := b.signature_def.get(name)) is None:
            continue
        sides: list[tuple[str, Mapping[str, TensorInfo], Mapping[str, TensorInfo]]]
        sides = [("inputs", ours.inputs, theirs.inputs), ("outputs", ours.outputs, theirs.outputs)]
        for side, infos, others in sides:
            for key in sorted(infos.keys() & others.keys()):
                left, right = calls.tensors_of(infos[key]), calls.tensors_of(others[key])
                if len(left) != len(right) or not all(map(body.is_same, left, right)):
                    path = f"signatures[{name!r}].{side}[{key!r}].name"
                    yield Difference(path, ", ".join(left), ", ".join(right))


def _for_saving(*meta_graphs: MetaGraphDef) -> tuple[set[str], set[str], set[str]]:
    """Return the nodes that no signature needs, the saver's functions, and its object graphs.

    The last are constants, of which the checkpoint has a copy that is compared by its meaning.
    """
    nodes: set[str] = set()
    functions: set[str] = set()
    graphs: set[str] = set()
    for each in meta_graphs:
        if not each.signature_def:
            continue
        by_name = {node.name: node for node in each.graph_def.node}
        outputs = (info for s in each.signature_def.values() for info in s.outputs.values())
        needed = calls.needed_nodes(by_name, (t for i in outputs for t in calls.tensors_of(i)))
        unneeded = by_name.keys() - {node.name for node in needed}
        nodes |= unneeded
        saver = each.saver_def
        for tensor in saver.save_tensor_name, saver.restore_op_name:
            node = by_name.get(calls.node_name(tensor))
            if node is not None and node.name in unneeded and "f" in node.attr:
                functions.update(calls.names_in_attrs(node.attr))
                last = by_name.get(calls.node_name(node.input[-1])) if node.input else None
                if last is not None and last.name in unneeded and calls.constant_strings(last):
                    graphs.add(last.name)
    return nodes, functions, graphs


def _merged(changes: Iterable[Change]) -> list[Difference]:
    """TensorFlow traces a model several times, and a change that each trace has is told once."""
    places: dict[tuple[object, ...], list[Change]] = {}
    for change in changes:
        is_traced = change.function is not None and change.node is not None
        places.setdefault((is_traced or change.function, *change[1:]), []).append(change)
    found = []
    for (function, node, difference), *more in places.values():
        steps = (
            f"{kind}[{name!r}]"
            for kind, name in (("function", function), ("node", node))
            if name is not None
        )
        also = f"also in {len(more):,} other function{'s' * (len(more) > 1)}" if more else None
        note = "; ".join(filter(None, [difference.note, also])) or None
        found.append(difference._replace(path=".".join(steps) + difference.path, note=note))
    return found


def _rest(meta_graph: MetaGraphDef) -> MetaGraphDef:
    """Return what is not compared elsewhere, and does not follow from the graph."""
    info = replace(meta_graph.meta_info_def)
    info.clear_field("stripped_op_list")
    info.function_aliases = {alias: alias for alias in info.function_aliases.values()}
    graph = GraphDef(versions=meta_graph.graph_def.versions)
    rest = replace(meta_graph, meta_info_def=info, graph_def=graph, signature_def={})
    rest.clear_field("object_graph_def")
    return rest
