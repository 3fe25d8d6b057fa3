"""Messages as plain trees, from which any library's classes are built in the same way.

Equal trees are one object, for the reason that plans.py gives. What is built from them is all new.
"""

import sys

from tests.benchmarks.plans import LIST, MAP, MESSAGE, MESSAGE_MAP, MESSAGES, SCALAR


def tree_of(message, find, known):
    """Return the class of one of Google's messages, and the name, shape and value of its fields.

    `find` gives a library's class for a name. `known` starts as an empty dict.
    """
    fields = []
    for field, value in message.ListFields():
        of = field.message_type
        if of is None:
            shape, value = (LIST, value[:]) if field.is_repeated else (SCALAR, value)
        elif not field.is_repeated:
            shape, value = MESSAGE, tree_of(value, find, known)
        elif not of.GetOptions().map_entry:
            shape, value = MESSAGES, [tree_of(item, find, known) for item in value]
        elif of.fields_by_name["value"].message_type:
            shape, value = MESSAGE_MAP, {key: tree_of(value[key], find, known) for key in value}
        else:
            shape, value = MAP, dict(value)
        fields.append((sys.intern(field.name), shape, value))
    cls = find(message.DESCRIPTOR.full_name)
    return known.setdefault((cls, message.SerializeToString(deterministic=True)), (cls, fields))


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
