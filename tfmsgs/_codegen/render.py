"""Write the source of a schema's modules from the templates."""

import subprocess
import sys
import tempfile
from pathlib import Path

import jinja2

from . import model, names
from .comments import LINE_LENGTH, docstring
from .errors import GenerateError
from .output import header
from .packages import Package, packages, type_index
from .reading.reader import Schema
from .scope import Module

# The parameters and variables of the methods in services.py.j2.
_RPC_LOCALS = {"self", "request", "requests", "response", "stream", *names.STUB_INTERNALS}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["docstring"] = docstring
_TEMPLATES.tests["message"] = lambda each: isinstance(each, model.Message)


def render(schema: Schema, *, standalone: bool) -> dict[str, bytes]:
    """Return the source of each module by its path under the root package.

    A `standalone` package has its own root, which registers its types. Otherwise the root is
    tfmsgs, which is written by hand and looks types up in `_index`.
    """
    sources = {}
    for file in schema.files:
        if file.types or file.extensions:
            sources[file.module] = _messages(file, standalone)
        if file.services:
            sources[file.service_module] = _services(file)
    index = type_index(schema)
    extensions = [each for file in schema.files for each in file.walk_extensions()]
    for package in packages(schema):
        if package.name or standalone:
            sources[f"{package.module}.__init__"] = _package(package, index, extensions)
        elif package.exports:
            raise GenerateError(f"{', '.join(package.exports)} must be in a proto package")
    if not standalone:
        sources["._index.__init__"] = _TEMPLATES.get_template("index.py.j2").render(
            index=index, extensions=extensions
        )
    paths = [module[1:].replace(".", "/") + ".py" for module in sources]
    return {
        path: _excuse_long_lines(header(path) + b"\n" + source)
        for path, source in zip(paths, _formatted(list(sources.values())), strict=True)
    }


def _messages(file: model.File, standalone: bool) -> str:
    defined = [top.name for top in file.types] + [e.field.attribute for e in file.extensions]
    inner = {name for each in file.walk() for name in each.names}
    return _TEMPLATES.get_template("messages.py.j2").render(
        file=file,
        module=Module(file.module, defined, inner),
        standalone=standalone,
        replaced_methods=sorted(inner & names.MESSAGE_METHODS),
    )


def _services(file: model.File) -> str:
    classes = [name for service in file.services for name in (service.stub, service.base)]
    inner = _RPC_LOCALS | {rpc.name for service in file.services for rpc in service.rpcs}
    module = Module(file.service_module, classes, inner)
    template = _TEMPLATES.get_template("services.py.j2")
    return template.render(file=file, module=module, use=module.scope(inner))


def _package(package: Package, index: dict[str, str], extensions: list[model.Extension]) -> str:
    exports = dict(sorted(package.exports.items()))
    aliases = {name: symbol for name, symbol in exports.items() if not symbol.endswith(f":{name}")}
    module = Module(f"{package.module}.__init__", {*aliases, *package.subpackages})
    use = module.scope()
    for name, symbol in exports.items():
        if name not in aliases:
            use(symbol, for_checkers=True)
    places = {name: symbol.partition(":") for name, symbol in exports.items()}
    return _TEMPLATES.get_template("package.py.j2").render(
        package=package,
        module=module,
        use=use,
        aliases={name: use(symbol, for_checkers=True) for name, symbol in aliases.items()},
        places={name: f"{module.relative(at)}:{path}" for name, (at, _, path) in places.items()},
        index={} if package.name else index,
        extensions=[] if package.name else extensions,
    )


def _formatted(sources: list[str]) -> list[bytes]:
    """Sort the imports of modules and format them, whatever configuration lies around."""
    settings = [f"line-length={LINE_LENGTH}", "target-version='py311'", "src=[]"]
    settings += ["lint.isort.known-first-party=['tfmsgs']", "format.line-ending='lf'"]
    options = ["--isolated", "--no-cache", "--quiet", "--no-respect-gitignore"]
    options += [f"--config={setting}" for setting in settings]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"_{number}.py") for number in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            path.write_bytes(source.encode())
        for command in (["check", "--fix-only", "--select=I,RUF022"], ["format"]):
            ruff = [sys.executable, "-P", "-m", "ruff", *command, *options, scratch]
            done = subprocess.run(ruff, capture_output=True, encoding="utf-8")
            if done.returncode:
                raise GenerateError(f"ruff could not format the output: {done.stderr.strip()}")
        return [path.read_bytes() for path in paths]


def _excuse_long_lines(source: bytes) -> bytes:
    """Tell the linter where a name in the schema is too long for any line."""
    if max(map(len, source.splitlines())) <= LINE_LENGTH:
        return source
    return source.replace(b"\n", b"\n# ruff: noqa: E501\n", 1)
