"""Users' own methods: the functions in the folder `ext` of their generated package."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path

from .errors import GenerateError

Methods = dict[str, dict[str, str]]
"""For each full proto name, `{method: "module.function"}`."""


def find_methods(root: Path, types: Mapping[str, str]) -> tuple[Methods, Methods]:
    """Return the methods and the class methods that the modules of `root/ext` define.

    `types` gives each full proto name by the class's dotted path under the package. The modules are
    read, not run: they import the very package that is being written.
    """
    methods: Methods = {}
    class_methods: Methods = {}
    for path in sorted(root.glob("ext/[!_.]*.py")):
        module = _parse(path)
        imported = dict(_imports(module, root.name))
        for function in module.body:
            if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            parameters = [*function.args.posonlyargs, *function.args.args]
            if function.name.startswith("_") or not parameters:
                continue
            for dotted, on_class in _classes(parameters[0].annotation):
                first, dot, rest = dotted.partition(".")
                full_name = types.get(imported[first] + dot + rest) if first in imported else None
                if full_name:
                    target = f"{path.stem}.{function.name}"
                    tables = (table.get(full_name, {}) for table in (methods, class_methods))
                    if rivals := {table.get(function.name, target) for table in tables} - {target}:
                        raise GenerateError(
                            f"{path}:{function.lineno}: {full_name} already gets the method "
                            f"{function.name!r} from ext.{rivals.pop()}"
                        )
                    table = class_methods if on_class else methods
                    table.setdefault(full_name, {})[function.name] = target
    return methods, class_methods


def _parse(path: Path) -> ast.Module:
    if not path.stem.isidentifier():
        raise GenerateError(f"{path}: Python cannot import a module named {path.stem!r}")
    try:
        return ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise GenerateError(f"{path}:{error.lineno}: {error.msg}") from None


def _imports(module: ast.Module, package: str) -> Iterator[tuple[str, str]]:
    """Yield each name that is imported from the package, with its dotted path under that."""
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom):
            start = f"{package}." if node.level == 2 else "." * node.level
            start += f"{node.module}." if node.module else ""
            names = [(alias.asname or alias.name, start + alias.name) for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [
                (alias.asname, alias.name) if alias.asname else (alias.name.partition(".")[0],) * 2
                for alias in node.names
            ]
        else:
            continue
        for name, dotted in names:
            parts = dotted.split(".")
            if package in parts:  # the package may lie inside another
                yield name, "".join(f".{part}" for part in parts[parts.index(package) + 1 :])


def _classes(annotation: ast.expr | None, on_class: bool = False) -> Iterator[tuple[str, bool]]:
    """Yield the dotted names in `A`, `A | b.B` or `type[A]`, and whether each is in a `type`."""
    match annotation:
        case ast.Name() | ast.Attribute():
            yield ast.unparse(annotation), on_class
        case ast.BinOp(left=left, right=right):
            yield from (*_classes(left, on_class), *_classes(right, on_class))
        case ast.Subscript(value=ast.Name(id="type"), slice=inner):
            yield from _classes(inner, True)
        case ast.Constant(value=str(text)):
            try:
                yield from _classes(ast.parse(text, mode="eval").body, on_class)
            except SyntaxError:  # a note, which names no class
                return
