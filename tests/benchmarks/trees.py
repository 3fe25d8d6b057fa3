"""Messages as plain trees, from which any library's classes are read or built in the same way."""

import sys
from typing import NamedTuple

SCALAR, MESSAGE, LIST, MESSAGES, MAP, MESSAGE_MAP = range(6)


class Tree(NamedTuple):
    cls: type
    fields: list
    """The name, shape and value of each field that is set. A message's value is a Tree."""


def tree_of(message, find):
    """Return the tree of one of Google's messages. `find` gives a library's class for a name."""
    fields = []
    for field, value in message.ListFields():
        of = field.message_type
        if of is None:
            shape, value = (LIST, value[:]) if field.is_repeated else (SCALAR, value)
        elif not field.is_repeated:
            shape, value = MESSAGE, tree_of(value, find)
        elif not of.GetOptions().map_entry:
            shape, value = MESSAGES, [tree_of(item, find) for item in value]
        elif of.fields_by_name["value"].message_type:
            shape, value = MESSAGE_MAP, {key: tree_of(value[key], find) for key in value}
        else:
            shape, value = MAP, dict(value)
        fields.append((sys.intern(field.name), shape, value))
    return Tree(find(message.DESCRIPTOR.full_name), fields)


def read_set_fields(message, fields):
    """Read, by attribute, each field that is set, and each item of a list or map."""
    for name, shape, inner in fields:
        value = getattr(message, name)
        if shape == SCALAR:
            continue
        if shape == MESSAGE:
            read_set_fields(value, inner[1])
        elif shape == MESSAGES:
            for index, item in enumerate(value):
                read_set_fields(item, inner[index][1])
        elif shape == LIST:
            value[:]  # Google's quickest way to all the items
        elif shape == MESSAGE_MAP:
            for key in value:
                read_set_fields(value[key], inner[key][1])
        else:
            for key in value:
                value[key]


def build(cls, fields):
    """Call the constructors, from the leaves up."""
    arguments = {}
    for name, shape, value in fields:
        if shape == MESSAGE:
            value = build(*value)
        elif shape == MESSAGES:
            value = [build(*item) for item in value]
        elif shape == MESSAGE_MAP:
            value = {key: build(*item) for key, item in value.items()}
        elif shape != SCALAR:
            value = value.copy()
        arguments[name] = value
    return cls(**arguments)
