"""Spell symbols inside a generated module, whatever names the schema has taken there."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from . import model
from .names import unique

# For each type that a time field takes: the annotation of such a field, and what it reads as.
_TIMES = {
    "datetime:timedelta": ("tfmsgs:DurationField", "tfmsgs:NanoTimedelta"),
    "datetime:datetime": ("tfmsgs:TimestampField", "tfmsgs:NanoDatetime"),
}


class Module:
    """Collects the imports of one generated module while its body is written.

    `defined` are the module's own top-level names, and `inner` those of all its classes.
    """

    def __init__(self, name: str, defined: Iterable[str], inner: Iterable[str] = ()) -> None:
        self.name = name
        self.imports: set[str] = set()
        self.checker_imports: set[str] = set()
        """The imports that only type checkers run."""
        self.aliases: dict[str, str] = {}
        """Second names for the module's own classes, where a class attribute hides the first."""
        self._bound = {own: f"{name}:{own}" for own in defined}
        self._inner = set(inner)

    def scope(self, hidden: Collection[str] = ()) -> Scope:
        return Scope(self, hidden)

    def spell(self, symbol: str, hidden: Collection[str], for_checkers: bool) -> str:
        module, _, qualified = symbol.partition(":")
        first, dot, rest = qualified.partition(".")
        target = f"{module}:{first}"
        name = first or module
        if name in hidden or self._bound.setdefault(name, target) != target:
            if first and "." not in module:
                return f"{self.spell(module, hidden, for_checkers)}.{qualified}"
            name = self._alias(module, name, target)

        if module == self.name:
            if name != first:
                self.aliases[name] = first
        elif module != "builtins" or not first:
            line = f"from {self.relative(module)} import {first}" if first else f"import {module}"
            line += "" if name == (first or module) else f" as {name}"
            (self.checker_imports if for_checkers else self.imports).add(line)
        return name + dot + rest

    def _alias(self, module: str, name: str, target: str) -> str:
        packages = [part for part in module.split(".") if part[:1].isalpha()]
        foreign = "." in module and module != self.name and packages
        others = {bound for bound, what in self._bound.items() if what != target}
        alias = unique(f"{packages[-1]}_{name}" if foreign else f"{name}_", others | self._inner)
        self._bound[alias] = target
        return alias

    def relative(self, module: str) -> str:
        """Return how this module imports another, so that the package works under any name."""
        if not module.startswith("."):
            return module
        here, there = self.name.split(".")[1:-1], module.split(".")[1:]
        while here and len(there) > 1 and here[0] == there[0]:
            del here[0], there[0]
        return "." * (len(here) + 1) + ".".join(there)


@dataclass
class Scope:
    """A place in a module where the names in `hidden` mean something else: a class body."""

    module: Module
    hidden: Collection[str]

    def __call__(self, symbol: str, for_checkers: bool = False) -> str:
        return self.module.spell(symbol, self.hidden, for_checkers)

    def annotation(self, field: model.Field) -> str:
        """Return the annotation of a field in a dataclass."""
        if field.item in _TIMES:
            return self(_TIMES[field.item][0])
        read = self._value_type(field)
        if field.has_placeholder:
            return f"{self('tfmsgs:MessageField')}[{read}]"
        if not field.plain_item:
            return read
        item = f"{self(field.item)} | {self(field.plain_item)}"
        if field.key:
            given = f"{self('collections.abc:Mapping')}[{self(field.key)}, {item}]"
        else:
            given = f"{self('collections.abc:Sequence')}[{item}]"
        return f"{self('tfmsgs:ConvertingField')}[{read}, {given}]"

    def oneof(self, oneof: model.Oneof) -> str:
        """Return a oneof as a field for checkers. It takes the types that one member has alone."""
        items = [member.item for member in oneof.members]
        names = (self(_TIMES[i][1], for_checkers=True) if i in _TIMES else self(i) for i in items)
        read = " | ".join([*dict.fromkeys(names), "None"])
        given = " | ".join([*(self(item) for item in items if items.count(item) == 1), "None"])
        if read == given:
            return f"{oneof.attribute}: {read} = None"
        annotation = f"{self('tfmsgs:ConvertingField')}[{read}, {given}]"
        return f"{oneof.attribute}: {annotation} = {self('tfmsgs:field')}(...)"

    def _value_type(self, field: model.Field) -> str:
        item = self(field.item)
        if field.key:
            return f"{self('builtins:dict')}[{self(field.key)}, {item}]"
        if field.options.get("repeated"):
            return f"{self('builtins:list')}[{item}]"
        return f"{item} | None" if field.optional else item

    def declaration(self, field: model.Field) -> str:
        betterproto = self("betterproto")
        arguments = re.sub(r"\bbetterproto\.", f"{betterproto}.", ", ".join(field.arguments))
        declaration = f"{betterproto}.{field.function}({arguments})"
        # The body of a lambda sees the module, not the class.
        of = f", of=lambda: {self.module.scope()(field.of)}" if field.of else ""
        if not of and not field.options:
            return declaration
        return f"{self('tfmsgs:field')}({declaration}{of}{self.keywords(field.options)})"

    def extension(self, extension: model.Extension) -> str:
        field = extension.field
        arguments = [repr(extension.full_name), str(extension.number)]
        if extension.extends:
            arguments.append(f"lambda: {self.module.scope()(extension.extends)}")
        else:
            arguments.append(repr(extension.extended))
        arguments.append(self.declaration(field))
        kind = f"{self('tfmsgs:Extension')}[{self._value_type(field)}]"
        if "." in extension.symbol.partition(":")[2]:  # in a dataclass, yet no field
            kind = f"{self('typing:ClassVar')}[{kind}]"
        return f"{field.attribute}: {kind} = {self('tfmsgs:Extension')}({', '.join(arguments)})"

    def keywords(self, options: dict[str, object]) -> str:
        return "".join(f", {name}={self._literal(value)}" for name, value in options.items())

    def _literal(self, value: object) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            return f"{self('builtins:float')}('{value}')"
        return repr(value)
