"""The reference of what is written by hand, as directives for mkdocstrings."""

import importlib
import inspect
import textwrap
from collections.abc import Iterator

import tfmsgs
from tfmsgs._codegen.methods import CLASS_METHODS, METHODS

MODULES = ["tfmsgs", "tfmsgs.io", "tfmsgs.serving"]
FOR_GENERATED_CODE = [
    *("message", "enum", "field", "register", "register_extensions", "lazy_exports"),
    *("DurationField", "LazyMethod", "TimestampField"),
]
# These have no docstring of their own.
NOTES = {
    "tfmsgs.DurationField": "The annotation of a field that takes a `timedelta`, and reads as a "
    "[`NanoTimedelta`][tfmsgs.NanoTimedelta] or `None`.",
    "tfmsgs.TimestampField": "The annotation of a field that takes a `datetime`, and reads as a "
    "[`NanoDatetime`][tfmsgs.NanoDatetime] or `None`.",
    "tfmsgs.CODEC": 'The codec in use, `"c"` or `"python"`. The variable `TFMSGS_CODEC` chooses.',
    "tfmsgs.SIZE_DELIMITED": "Tells `Message.dump` and `Message.load` that the size comes first.",
    "tfmsgs.serving.Code": "The [statuses](../types/tensorflow.error.md#tensorflow.error.Code).",
}
_NOT_CALLED = {"merge_init_into_class": False, "show_bases": False}
OPTIONS = {
    "tfmsgs.serving.BlockingClient": {"members": False},  # they are Client's
    "tfmsgs.Message": _NOT_CALLED,
    **{f"tfmsgs.{kind}Info": _NOT_CALLED for kind in ("Enum", "Field", "Message")},
}
RESULTS = [
    "graphs.GraphInput",
    "hlo.Buffer",
    "hlo.Memory",
    "profiles.OpTime",
    "profiles.ProfileEvent",
]


def pages() -> dict[str, str]:
    found = {f"api/{module}.md": _module(module) for module in MODULES}
    found["api/methods.md"] = _methods()
    return {path: "\n\n".join(blocks) for path, blocks in found.items()}


def methods_of(full_name: str) -> dict[str, str]:
    return CLASS_METHODS.get(full_name, {}) | METHODS.get(full_name, {})


def _directive(path: str, **options: object) -> str:
    lines = (f"      {name}: {value}" for name, value in options.items())
    return "\n".join([f"::: {path}", "    options:", *lines])


def _module(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    yield f"# {name}"
    yield (inspect.getdoc(module) or "").partition("PYTEST_DONT_REWRITE")[0]
    for member in sorted(
        module.__all__, key=lambda each: (each in FOR_GENERATED_CODE, each.lower())
    ):
        path = f"{name}.{member}"
        if path in NOTES:
            yield f"## `{member}` {{ #{path} }}\n\n{NOTES[path]}"
        else:
            yield _directive(path, show_root_full_path=False, **OPTIONS.get(path, {}))


def _methods() -> Iterator[str]:
    yield "# Methods of messages"
    yield "These come on top of what every [message][tfmsgs.Message] and [enum][tfmsgs.Enum] has."
    for owner in sorted({*METHODS, *CLASS_METHODS}):
        yield f"## {owner}"
        for name, function in methods_of(owner).items():
            yield f"### `{name}` {{ #{owner}.{name} }}"
            yield f"```python\n{_signature(owner, name)}\n```"
            yield _directive(
                f"tfmsgs.ext.{function}",
                show_root_heading=False,
                show_root_toc_entry=False,
                separate_signature=False,
            )
    yield "## Results"
    for result in RESULTS:
        yield _directive(f"tfmsgs.ext.{result}", heading_level=3, show_root_full_path=False)


def _signature(owner: str, name: str) -> str:
    """Spell a call: on the class, or on the function's own name for the message."""
    cls = tfmsgs.find(owner)
    signature = inspect.signature(getattr(cls, name))
    parameters = [
        p.replace(annotation=_Source(p.annotation)) for p in signature.parameters.values()
    ]
    subject = cls.__qualname__ if name in CLASS_METHODS.get(owner, ()) else parameters.pop(0).name
    returns = _Source(signature.return_annotation)
    call = f"{subject}.{name}{inspect.Signature(parameters, return_annotation=returns)}"
    return "\n    ".join(textwrap.wrap(call, 96))


class _Source(str):
    """An annotation that is shown without quotes."""

    __repr__ = str.__str__
