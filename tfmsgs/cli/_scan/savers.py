"""Whether a node is a model's own saver, which uses the path that it is given and no other."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Mapping

from tfmsgs.cli._graphs.order import inputs_first
from tfmsgs.cli._scan.reach import RESTORE, SAVE
from tfmsgs.ext._graphs import calls
from tfmsgs.ext._graphs.calls import node_name
from tfmsgs.tensorflow import AttrValue, MetaGraphDef, NodeDef

_TRACED = re.compile(r"__inference__traced_(save|restore)_\d+")
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
# These give their first input back, at most with a shard's number after it.
_KEEPING = ("Identity", "PlaceholderWithDefault", "ShardedFilename", "ShardedFilespec")
_DRAFT_ENDING = re.compile(r"_temp(_[0-9a-f]{32})?[/\\]part|\.part")


class Savers:
    def __init__(self, meta_graph: MetaGraphDef) -> None:
        self._graph = meta_graph.graph_def
        self._file_name = node_name(meta_graph.saver_def.filename_tensor_name)

    def owns(self, function: str | None, node: NodeDef, entries: list[str]) -> bool:
        """`entries` are those that reach the node."""
        is_save = node.op in calls.CHECKPOINT_WRITERS
        if not (is_save or node.op in calls.CHECKPOINT_READERS) or not node.input:
            return False
        if set(entries) - {SAVE if is_save else RESTORE}:
            return False
        if function is not None and not (entries or _TRACED.fullmatch(function)):
            return False
        given = self._given[function] if entries or function else self._given_to_any_saver
        paths = node.input[: 2 if node.op == "MergeV2Checkpoints" else 1]
        return all(node_name(path) in given for path in paths)

    @functools.cached_property
    def _given_to_any_saver(self) -> set[str]:
        """TensorFlow 1 leaves savers that its `saver_def` does not name, and that nothing runs."""
        nodes = self._graph.node
        ends = (node.name for node in nodes if node.name.endswith("/restore_all"))
        constants = {name.removesuffix("restore_all") + "Const" for name in ends}
        return _keeping(nodes, {self._file_name, *constants})

    @functools.cached_property
    def _given(self) -> Mapping[str | None, set[str]]:
        """The nodes of the graph, and of each function, whose value is the given path."""
        listed = self._graph.library.function
        functions = {each.signature.name: each for each in listed}
        callers: defaultdict[str, list[tuple[str | None, NodeDef]]] = defaultdict(list)
        for name, nodes in [
            (None, self._graph.node),
            *((n, f.node_def) for n, f in functions.items()),
        ]:
            for node in nodes:
                for called in functions.keys() & calls.names_in_node(node):
                    callers[called].append((name, node))
        given: defaultdict[str | None, set[str]] = defaultdict(set)
        given[None] = _keeping(self._graph.node, {self._file_name})
        if len(functions) < len(listed):  # nobody can tell which of two namesakes runs
            return given
        for name in inputs_first(functions, lambda name: (each or "" for each, _ in callers[name])):
            function = functions[name]
            if all(
                node.op in (*_CALLS, name)
                and node.input
                and node_name(node.input[0]) in given[each]
                for each, node in callers[name]
            ):
                first = {argument.name for argument in function.signature.input_arg[:1]}
                own = {node.name for node in function.node_def}
                given[name] = _keeping(function.node_def, first - own)
        return given


def _keeping(nodes: list[NodeDef], paths: set[str]) -> set[str]:
    """Return some paths, and the nodes that keep them or only name the drafts beside them."""
    by_name = {node.name: node for node in nodes}
    kept, endings = set(paths), set()
    if len(by_name) < len(nodes):
        return set()
    for name in inputs_first(by_name, lambda name: map(node_name, by_name[name].input)):
        node = by_name[name]
        reads = [node_name(tensor) for tensor in node.input if not tensor.startswith("^")]
        if not reads:
            strings = calls.constant_strings(node)
            if strings and all(map(_DRAFT_ENDING.fullmatch, strings)):
                endings.add(name)
        elif node.op in ("Select", "SelectV2") and endings.issuperset(reads[1:]):
            endings.add(name)
        elif node.op == "StringJoin" and not node.attr.get("separator", AttrValue()).s:
            if reads[0] in kept and endings.issuperset(reads[1:]):
                kept.add(name)
        elif reads[0] in kept if node.op in _KEEPING else node.op == "Pack" and kept >= {*reads}:
            kept.add(name)
    return kept
