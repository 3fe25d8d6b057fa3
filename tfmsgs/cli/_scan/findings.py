"""The findings in a graph, a meta graph or a SavedModel."""

import functools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._scan.effects import Effect, effects_of
from tfmsgs.cli._scan.reach import Reach
from tfmsgs.cli._scan.savers import Savers
from tfmsgs.ext._graphs import calls
from tfmsgs.tensorflow import MetaGraphDef, NodeDef

_MOST_STRINGS = 4
_LONGEST_STRING = 200


class Finding(NamedTuple):
    effect: Effect
    op: str
    node: str
    function: str | None
    """None for the graph itself."""
    reached_by: list[str]
    """Each a kind and a name, such as `"signature serving_default"`."""
    strings: list[str]
    """The constant strings that the node is given, such as a path."""
    tags: list[str]


def in_meta_graph(meta_graph: MetaGraphDef) -> Iterator[Finding]:
    graph, tags = meta_graph.graph_def, meta_graph.meta_info_def.tags
    library = calls.Library(graph.library)
    reach = functools.cache(lambda: Reach(meta_graph, library))
    savers = Savers(meta_graph)
    bodies = [(each.signature.name, each.node_def) for each in graph.library.function]
    for function, nodes in [(None, graph.node), *bodies]:
        body = _Body(nodes)
        for node in nodes:
            for effect in effects_of(node, node.op in library.functions, body.strings_of):
                entries = reach().entries(function, node.name)
                if not savers.owns(function, node, entries):
                    strings = body.strings_given_to(node)
                    yield Finding(effect, node.op, node.name, function, entries, strings, tags)
    for each in meta_graph.object_graph_def.nodes:  # before TensorFlow 2.5
        if each.user_object is not None and each.user_object.identifier.startswith("_tf_keras"):
            yield from in_keras_metadata([each.user_object.metadata], tags)


class _Body:
    """The nodes of the graph itself, or of one function."""

    def __init__(self, nodes: list[NodeDef]) -> None:
        self._nodes = nodes

    @functools.cached_property
    def _by_name(self) -> Mapping[str, NodeDef]:
        return {node.name: node for node in self._nodes}

    def strings_of(self, tensor: str) -> list[str]:
        node = None if tensor.startswith("^") else self._by_name.get(calls.node_name(tensor))
        return [] if node is None else calls.constant_strings(node)

    def strings_given_to(self, node: NodeDef) -> list[str]:
        strings = [
            string
            for tensor in node.input[:2]
            for string in self.strings_of(tensor)[:_MOST_STRINGS]
        ]
        for name, attr in sorted(node.attr.items()):
            if name[:1] != "_" and name not in ("shared_name", "container", "metadata"):
                own = [attr.s or b""] if attr.list is None else attr.list.s[:_MOST_STRINGS]
                strings += (each[: 4 * _LONGEST_STRING].decode(errors="replace") for each in own)
        return [s[:_LONGEST_STRING] for s in strings if s.strip() and s.isprintable()][
            :_MOST_STRINGS
        ]


def in_keras_metadata(texts: Iterable[str], tags: list[str]) -> Iterator[Finding]:
    """Yield the layers whose configuration holds Python code, which Keras runs on loading."""
    layers: dict[str, None] = {}

    def note(value: dict[str, Any]) -> dict[str, Any]:
        if value.get("class_name") in ("Lambda", "keras.layers.Lambda", "__lambda__"):
            config = value.get("config")
            name = value.get("name") or (config.get("name") if isinstance(config, dict) else None)
            layers[str(name or value["class_name"])] = None
        return value

    for text in filter(None, texts):
        try:
            json.loads(text, object_hook=note)
        except (ValueError, RecursionError) as error:
            raise DecodeError(f"Keras's description of a layer is not JSON: {error}") from None
    if len(layers) > 1:
        layers.pop("__lambda__", None)  # the function inside a layer that is listed
    for name in layers:
        yield Finding(
            Effect.PYTHON, "Lambda", name, None, ["initialiser keras load_model"], [], tags
        )
