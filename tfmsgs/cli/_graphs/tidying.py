"""A list of ops without those that TensorFlow adds for its own sake, and that hide the model."""

from __future__ import annotations

import re

from tfmsgs.cli._graphs.flatten import Edge, Op

_PLAIN_CALL = r"(?:Stateful)?PartitionedCall"
_CALL_SCOPE = re.compile(rf"(?<![^/]){_PLAIN_CALL}/")
# Inlining a function, as freezing does, puts these round its arguments and results.
_INLINING = re.compile(
    rf"Func/.*/(in|out)put(_control_node)?/_\d+|(.*/)?{_PLAIN_CALL}(_\d+)?/(Identity|NoOp)(_\d+)?"
)
_IDLE = re.compile(r"(.*/)?(unused_control_flow_input(_\d+)?|switch_[tf])")
_LOWERED_SWITCH = re.compile(r"_switch/_\d+\Z")
_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_OF_A_VARIABLE = re.compile(
    r"(.*?)/(Assign|read|initial_value|(Initializer|IsInitialized|Read)/.*)"
)


def tidied(ops: list[Op]) -> list[Op]:
    read = {edge.op for op in ops for edge in op.reads}
    variables = {op.name: op for op in ops if op.kind in _VARIABLES}
    # For each op that goes, what its readers read instead.
    sources: dict[Op, Edge | None] = {}
    for op in ops:
        helper = _OF_A_VARIABLE.fullmatch(op.name)
        if helper and (variable := variables.get(helper[1])):
            sources[op] = Edge(variable, 0)
            variable.reads += op.reads
            variable.has_initialiser |= helper[2] == "Assign"
        elif op.kind in ("Identity", "NoOp") and _INLINING.fullmatch(op.name):
            sources[op] = next((edge for edge in op.reads if edge.port >= 0), None)
        elif op.name == op.kind == "NoOp" if op in read else _IDLE.fullmatch(op.name):
            sources[op] = None  # a traced function waits with that NoOp for its variables' reads
    kept = [op for op in ops if op not in sources]
    for op in kept:
        edges = (_followed(edge, sources) for edge in op.reads)
        op.reads = [edge for edge in edges if edge and edge.op is not op]
    for op in kept:
        if op.role == "op":
            op.name = _CALL_SCOPE.sub("", _own_name(op))
    return kept


def _followed(edge: Edge, sources: dict[Op, Edge | None]) -> Edge | None:
    passed: dict[Op, None] = {}
    end: Edge | None = edge
    while end and end.op in sources:
        passed[op := end.op] = None
        end = sources[op]
        if end and end.op in passed:
            end = None
    sources.update(dict.fromkeys(passed, end))  # so that a long chain is walked only once
    return Edge(end.op, -1) if end and edge.port < 0 else end


def _own_name(op: Op) -> str:
    """A lowered loop names each switch by the whole path of its variable."""
    if op.kind == "Switch" and op.reads and _LOWERED_SWITCH.search(op.name):
        loop, is_merge, _ = op.reads[0].op.name.rpartition("/merge/")
        if is_merge:
            return f"{loop}/switch/{op.name.rpartition('/')[2]}"
    return op.name
