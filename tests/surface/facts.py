"""What is public today, as facts by name. A fact has no spaces, and adding one breaks no one."""

import ast
import collections
import importlib
import inspect
import textwrap

import click

import tfmsgs
import tfmsgs._index
from tests.shared import ROOT
from tfmsgs._codegen.methods import CLASS_METHODS, METHODS
from tfmsgs._codegen.names import camel_case
from tfmsgs._codegen.regen import HAND_WRITTEN
from tfmsgs.cli import _tfmsgs
from tfmsgs.ext.graphs import GraphInput
from tfmsgs.ext.profiles import ProfileEvent

MODULES = ["tfmsgs", "tfmsgs.io", "tfmsgs.serving", "tfmsgs.cli"]
# Public functions return these. Their attributes are public, and their modules are not.
RESULTS = [GraphInput, ProfileEvent]
NEVER_CALLED = [
    *RESULTS,
    tfmsgs.Casing,
    tfmsgs.Enum,
    tfmsgs.EnumInfo,
    tfmsgs.FieldInfo,
    tfmsgs.Message,
    tfmsgs.MessageInfo,
    tfmsgs.io.VariableInfo,
]
PROTOCOLS = ["__aenter__", "__bytes__", "__enter__", "__getitem__", "__iter__", "__len__"]


def api():
    """The hand-written modules, and the hand-written methods of generated classes."""
    surface = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            surface |= _described(f"{module.__name__}.{name}", getattr(module, name))
    for result in RESULTS:
        surface |= _described(result.__name__, result)
    for name in tfmsgs._index.TYPES:
        cls = tfmsgs.find(name)
        full_name = tfmsgs.describe(cls).full_name
        for method in METHODS.get(full_name, ()):
            surface[f"{name}.{method}"] = _signature(getattr(cls, method), skip=1)
        for method in CLASS_METHODS.get(full_name, ()):
            surface[f"{name}.{method}"] = ["classmethod", *_signature(getattr(cls, method))]
    return surface


def _described(name, value):
    if inspect.isfunction(value):
        return {name: _signature(value)}
    if not inspect.isclass(value):
        return {name: []}
    if hasattr(value, "_tfmsgs_info"):
        return {name: [_reference(value)]}

    bases = [
        b for b in value.__mro__[1:-1] if b.__module__ in ("builtins", "betterproto", *MODULES)
    ]
    facts = [f"is:{base.__name__}" for base in bases]
    facts += [each for each in PROTOCOLS if any(each in vars(base) for base in value.__mro__)]
    facts += [f"[{index}]={field}" for index, field in enumerate(getattr(value, "_fields", ()))]
    surface = {name: facts}
    if inspect.isfunction(value.__init__) and value not in NEVER_CALLED:
        surface[f"{name}.__init__"] = _signature(value)
    for member in sorted(_members(value)):
        found, key = getattr(value, member, None), f"{name}.{member}"
        if not (inspect.isroutine(found) and callable(found)):
            facts.append(f".{member}")
        elif inspect.ismethod(found):
            surface[key] = ["classmethod", *_signature(found)]
        else:
            surface[key] = _signature(found, skip=1)
    return surface


def _members(cls):
    names = set()
    for base in cls.__mro__:
        # Google's names are there only to raise an error with our spelling.
        if base.__module__.startswith("tfmsgs") and base.__name__ != "GooglesNames":
            names |= {*vars(base), *inspect.get_annotations(base), *_set_by_init(base)}
    return {name for name in names if not name.startswith("_")}


def _set_by_init(cls):
    init = vars(cls).get("__init__")
    if inspect.isfunction(init) and init.__code__.co_filename.endswith(".py"):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(init)))):
            match node:
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    yield node.attr


def _signature(function, skip=0):
    """The required parameters are one fact, so that a further one counts as a break."""
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    required, facts = [], ["async"] if inspect.iscoroutinefunction(function) else []
    for index, each in enumerate(parameters):
        place = f"{index}:" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        name = "_" if each.kind is each.POSITIONAL_ONLY else each.name
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            facts.append("*" if each.kind is each.VAR_POSITIONAL else "**")
        elif each.default is each.empty:
            required.append(place + name)
        else:
            default = getattr(each.default, "__name__", None) or _literal(each.default)
            facts.append(f"{place}{name}={default}")
    return [f"({','.join(required)})", *facts]


def _literal(value):
    return ascii(value).replace(" ", r"\x20")


def _reference(cls):
    return f"<{tfmsgs.describe(cls).full_name}>"


def schema():
    """Each message, enum and service: its members, and after `@` where it can be imported."""
    surface, places = {}, collections.defaultdict(list)
    for init in sorted(ROOT.glob("tfmsgs/*/**/__init__.py")):
        parts = init.parent.relative_to(ROOT).parts
        if parts[1] not in HAND_WRITTEN:
            package = importlib.import_module(".".join(parts))
            for name in getattr(package, "__all__", ()):
                value, place = getattr(package, name), ".".join([*parts[1:], name])
                if hasattr(value, "_tfmsgs_info"):
                    places[value].append(f"@{place}")
                else:
                    surface[place] = _service(value)
    for name in tfmsgs._index.TYPES:
        cls = tfmsgs.find(name)
        members = _enum(cls) if issubclass(cls, tfmsgs.Enum) else _message(cls)
        surface[name] = [*members, *places[cls]]
    return surface


def _enum(cls):
    closed = "closed" if tfmsgs.describe(cls).closed else "open"
    return [closed, *(f"{name}={member:d}" for name, member in cls.__members__.items())]


def _message(cls):
    facts = [
        f"{name}={field.number}:{_shape(field)}"
        for name, field in sorted(tfmsgs.describe(cls).by_name.items(), key=lambda e: e[1].number)
    ]
    nested = (name for name, value in vars(cls).items() if inspect.isclass(value))
    return facts + [f".{name}" for name in nested]


def _shape(field):
    item = _reference(field.of) if field.of else field.type
    if field.key_type:
        return f"{{{field.key_type}:{item}}}"
    if field.repeated:
        return f"[{item}]" + ",packed" * field.packed
    default = int(field.default) if field.type == "enum" else field.default
    notes = [
        ("None", field.optional),
        ("presence", field.has_presence and not field.optional and field.type != "message"),
        (f"oneof={field.oneof}", field.oneof),
        (f"default={_literal(default)}", default),
        (f"json={field.json_name}", field.json_name != camel_case(field.name)),
    ]
    return ",".join([item, *(note for note, applies in notes if applies)])


def _service(cls):
    if not hasattr(cls, "__mapping__"):
        return [name for name in vars(cls) if not name.startswith("_")]
    return [
        f"{route}={handler.cardinality.name}:"
        f"{_reference(handler.request_type)},{_reference(handler.reply_type)}"
        for route, handler in cls().__mapping__().items()
    ]


def command():
    """Each subcommand with its required arguments, and each argument and flag with its values."""
    context = click.Context(_tfmsgs)
    subcommands = {
        f"tfmsgs/{n}": _tfmsgs.get_command(context, n) for n in _tfmsgs.list_commands(context)
    }
    surface = {}
    for name, each in {"tfmsgs": _tfmsgs, **subcommands}.items():
        required = []
        for index, parameter in enumerate(sorted(each.params, key=_is_flag)):
            spellings = parameter.opts + parameter.secondary_opts
            key = max(spellings, key=len) if _is_flag(parameter) else str(index)
            surface[f"{name}/{key}"] = _parameter(
                parameter, spellings if _is_flag(parameter) else []
            )
            required += [key] * parameter.required
        surface[name] = [f"({','.join(required)})"]
    return surface


def _is_flag(parameter):
    return isinstance(parameter, click.Option)


def _parameter(parameter, spellings):
    info = parameter.to_info_dict()
    facts = [*spellings, "switch" if info.get("is_flag") else f"values={info['nargs']}"]
    facts += ["values=1"] * (info["nargs"] == -1)  # any number includes one
    facts += ["repeatable"] * info["multiple"]
    facts += [f"choice={choice}" for choice in info["type"].get("choices", ())]
    has_default = isinstance(info["default"], str | int | float) and not info.get("is_flag")
    return facts + [f"default={_literal(info['default'])}"] * has_default


PARTS = {"api": api, "schema": schema, "command": command}
