"""`copy.deepcopy`: it keeps presence, unknown fields, other attributes, and what is shared."""

from __future__ import annotations

import copy

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import error_paths
from tfmsgs._runtime.binary.python import storage
from tfmsgs._runtime.binary.python.storage import Storage
from tfmsgs._runtime.binary.values import Value
from tfmsgs._runtime.fields import FieldInfo

Memo = dict[int, Value]
_own_attributes = vars(Storage)["__dict__"].__get__


def deep_copy(message: object, memo: Memo, depth: int = 0) -> Value:
    """Return a copy that shares nothing with the original."""
    if not isinstance(message, Storage):
        return copy.deepcopy(message, memo)
    if id(message) in memo:
        return memo[id(message)]
    if depth > limits.MAX_DEPTH:
        raise error_paths.encode_error(type(message), [], limits.TOO_DEEP)
    twin: Storage = _remember(message, storage.new(type(message)), memo)
    ours, theirs = message._tfmsgs_state, twin._tfmsgs_state
    theirs.written, theirs.constructed = ours.written, ours.constructed
    for index, value in list(ours.slots.items()):
        field = message._tfmsgs_info.fields[index]
        if field.repeated or field.key_type:
            value = _copy_items(field, value, memo, depth + 1)
        elif field.type == "message":
            value = deep_copy(value, memo, depth + 1)
        theirs.slots[index] = value
    storage.set_unknown_fields(twin, storage.unknown_fields(message))
    if _own_attributes(message):
        _own_attributes(twin).update(copy.deepcopy(_own_attributes(message), memo))
    return twin


def _copy_items(field: FieldInfo, items: Value, memo: Memo, depth: int) -> Value:
    if type(items) not in (list, dict) or id(items) in memo:
        return copy.deepcopy(items, memo)
    twin = _remember(items, items.copy(), memo)
    if field.type == "message":
        for place in range(len(twin)) if field.repeated else list(twin):
            twin[place] = deep_copy(twin[place], memo, depth)
    return twin


def _remember(original: object, twin: Value, memo: Memo) -> Value:
    memo[id(original)] = twin
    memo.setdefault(id(memo), []).append(original)  # as `copy` does, so that ids stay unique
    return twin
