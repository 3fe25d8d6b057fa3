"""Which fields of a message are set, so that any library's message is read in the same way.

Equal parts of a plan are one object. It is then as small as a program's code would be, and the time
goes to the library, not to waiting for the plan's memory.
"""

SCALAR, MESSAGE, LIST, MESSAGES, MAP, MESSAGE_MAP = range(6)


def plan_of(message, known):
    """Return the name, shape and inner plan of each set field. `known` starts as an empty dict."""
    plan, marks = [], []
    for field, value in message.list_fields():
        inner = mark = None
        if field.type != "message":
            shape = MAP if field.key_type else LIST if field.repeated else SCALAR
        elif field.key_type:
            shape, inner = MESSAGE_MAP, {key: plan_of(item, known) for key, item in value.items()}
            mark = frozenset(zip(inner, map(id, inner.values()), strict=True))
        elif field.repeated:
            shape, inner = MESSAGES, [plan_of(item, known) for item in value]
            mark = tuple(map(id, inner))
        else:
            shape, inner = MESSAGE, plan_of(value, known)
            mark = id(inner)
        plan.append((field.name, shape, inner))
        marks.append((field, mark))
    return known.setdefault(tuple(marks), plan)


def read_set_fields(message, plan):
    """Read, by attribute, each field that is set, and each item of a list or map."""
    for name, shape, inner in plan:
        value = getattr(message, name)
        if shape == SCALAR:
            continue
        if shape == MESSAGE:
            read_set_fields(value, inner)
        elif shape == MESSAGES:
            for index, item in enumerate(value):
                read_set_fields(item, inner[index])
        elif shape == LIST:
            value[:]  # Google's quickest way to all the items
        elif shape == MESSAGE_MAP:
            for key in value:
                read_set_fields(value[key], inner[key])
        else:
            for key in value:
                value[key]


def reading(parse, cls, records):
    """Return the job of parsing and reading some records. `cls` is our class for them."""
    known = {}
    work = [(data, plan_of(cls.parse(data), known)) for data in records]

    def job():
        for data, plan in work:
            read_set_fields(parse(data), plan)

    return job
