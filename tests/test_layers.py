"""Imports run one way: cli → serving → io → ext → generated → _runtime."""

import ast
import graphlib
import importlib
import importlib.util
import subprocess
import sys
from collections import Counter

import pytest

from tests.shared import ROOT

pytestmark = pytest.mark.once

LAYERS = ["_runtime", "generated", "ext", "io", "serving", "cli"]
# Inside _runtime, from the bottom. Whatever is not named belongs to the object model.
RUNTIME = [
    {"errors", "limits", "lazy", "extras", "upward"},
    {"fields", "enums", "times", "registry", "extension_registry", "options", "pb2_names"},
    {"binary"},
    set(),
    {"formats"},
    {"interop"},
]
OBJECT_MODEL = RUNTIME.index(set())
UPWARD = "tfmsgs._runtime.upward"  # the one place where Message's methods reach up
PACKAGE = ROOT / "tfmsgs"
# What each name of the front door brings in, where that is not the runtime.
FRONT_DOOR = {"load": "io", "save": "io"}


def layer_of(dotted):
    name = f"{dotted}._runtime".split(".")[1]
    if name in (*LAYERS, "_codegen"):
        return name
    return "generated" if (PACKAGE / name).is_dir() else FRONT_DOOR.get(name, "_runtime")


def run_time_imports(node, package):
    """Yield the dotted names that a module imports, in functions too, but not for checkers."""
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            for child in node.orelse:
                yield from run_time_imports(child, package)
        case _:
            for child in ast.iter_child_nodes(node):
                if not isinstance(child, ast.expr):
                    yield from run_time_imports(child, package)


@pytest.fixture(scope="module")
def imports():
    """The layer, the file and the imported name of every import in the package."""
    found = []
    for path in PACKAGE.glob("*/**/*.py"):
        package = ".".join(path.relative_to(ROOT).parts[:-1])
        names = run_time_imports(ast.parse(path.read_bytes()), package)
        found += [(layer_of(package), path.relative_to(ROOT).as_posix(), name) for name in names]
    return found


@pytest.fixture(scope="module")
def modules():
    """Each module with the modules of ours that it imports, for type checkers too."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.glob("*/**/*.py")
    }
    found = {}
    for module, path in paths.items():
        package = ".".join(path.relative_to(ROOT).parts[:-1])
        nodes = ast.walk(ast.parse(path.read_bytes()))
        statements = (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
        names = {name for node in statements for name in run_time_imports(node, package)}
        found[module] = {n if n in paths else n.rpartition(".")[0] for n in names} & paths.keys()
    return found


def is_allowed(layer, target):
    if "_codegen" in (layer, target):
        return layer == target or layer == "cli"
    return LAYERS.index(target) <= LAYERS.index(layer)


def test_no_layer_imports_one_above_it(imports):
    ours = [entry for entry in imports if entry[2].partition(".")[0] == "tfmsgs"]
    assert {("io", "ext"), ("generated", "_runtime")} <= {(a, layer_of(b)) for a, _, b in ours}
    # The generator must run while its output is broken, and safe writing needs no message.
    ours = [e for e in ours if (e[0], e[2]) != ("_codegen", "tfmsgs.io._files.atomic.Drafts")]
    assert [(f, name) for layer, f, name in ours if not is_allowed(layer, layer_of(name))] == []


def test_the_runtime_s_layers_import_only_downwards(modules):
    def rank(module):
        part = f"{module}.".split(".")[2]
        return next((n for n, parts in enumerate(RUNTIME) if part in parts), OBJECT_MODEL)

    runtime = {m: used for m, used in modules.items() if m.startswith("tfmsgs._runtime.")}
    pairs = {(m, other) for m, used in runtime.items() for other in used if other in runtime}
    assert {rank(module) for module, _ in pairs} == set(range(len(RUNTIME)))
    assert {module for module, other in pairs if rank(other) > rank(module)} == {UPWARD}


def test_no_hand_written_modules_or_folders_import_each_other_in_a_circle(modules):
    """In each folder, its modules and its subfolders can be put in an order."""
    own = {m for m in modules if layer_of(m) != "generated"} - {UPWARD}
    graph = {module: set() for module in own}
    for module in own:
        for other in modules[module] & own - {module}:
            graph[module].add(other)
            a, b = module.split("."), other.split(".")
            depth = next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), None)
            if depth:
                folder, used = (".".join(parts[: depth + 1]) + "/" for parts in (a, b))
                graph.setdefault(folder, set()).add(used)
    assert "tfmsgs.io._records/" in graph["tfmsgs.io._examples/"]
    graphlib.TopologicalSorter(graph).prepare()


def exported(package):
    """Return the names that a package of io imports for type checkers."""
    path = ROOT.joinpath(*package.split("."), "__init__.py")
    blocks = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.If)]
    return {alias.name for block in blocks for node in block.body for alias in node.names}


def test_the_packages_of_io_export_what_they_tell_type_checkers():
    for path in PACKAGE.glob("io/_*/__init__.py"):
        package = importlib.import_module(f"tfmsgs.io.{path.parent.name}")
        assert [name for name in exported(package.__name__) if not hasattr(package, name)] == []


def test_the_command_takes_from_io_only_what_its_packages_export():
    taken = set()
    for path in PACKAGE.glob("cli/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tfmsgs.io._"):
                taken |= {(node.module, alias.name) for alias in node.names}
    packages = {f"tfmsgs.io.{path.parent.name}" for path in PACKAGE.glob("io/_*/__init__.py")}
    assert ("tfmsgs.io._files", "Progress") in taken
    assert {module for module, _ in taken if module.count(".") > 2} == set()
    assert {(m, name) for m, name in taken if m in packages and name not in exported(m)} == set()


def test_the_command_calls_no_private_method_of_another_object():
    found = [
        f"{path.name}:{node.lineno}"
        for path in PACKAGE.glob("cli/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[-1] != "_"
        if node.attr not in ("_asdict", "_field_defaults", "_fields", "_make", "_replace")
        if ast.unparse(node.value) not in ("self", "super()")
    ]
    assert found == []


def test_what_commands_share_imports_no_command(modules):
    shared = ("tfmsgs.cli._inputs", "tfmsgs.cli._output", "tfmsgs.cli._graphs")
    used = {other for module in modules if module.startswith(shared) for other in modules[module]}
    assert {m for m in used if m.startswith("tfmsgs.cli") and not m.startswith(shared)} == set()


def test_no_hand_written_folder_holds_more_than_20_modules():
    files = (path for path in PACKAGE.glob("*/**/*.py") if path.stem != "__init__")
    folders = (".".join(path.parent.relative_to(ROOT).parts) for path in files)
    sizes = Counter(folder for folder in folders if layer_of(folder) != "generated")
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}


def test_only_the_generator_imports_googles_protobuf(imports):
    assert {layer for layer, _, name in imports if name.startswith("google.")} == {"_codegen"}


def modules_after(code):
    program = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], cwd=ROOT).decode().split())


def test_importing_tfmsgs_loads_nothing_else():
    assert {"betterproto", "tfmsgs._runtime"}.isdisjoint(modules_after("import tfmsgs"))


def test_one_message_loads_only_the_files_that_it_needs():
    loaded = modules_after("from tfmsgs.tensorflow import VersionDef; bytes(VersionDef())")
    assert {name for name in loaded if name.startswith("tfmsgs.") and "_runtime" not in name} == {
        "tfmsgs.tensorflow",
        "tfmsgs.tensorflow._versions",
    }


def test_no_message_loads_numpy_or_googles_protobuf():
    loaded = modules_after(
        "import tfmsgs, tfmsgs._index\n"
        "classes = [tfmsgs.find(name) for name in tfmsgs._index.TYPES]\n"
        "graph = tfmsgs.tensorflow.GraphDef.from_text('node { attr { key: \"k\" } }')\n"
        "graph.from_json(graph.to_json()).parse(bytes(graph)).to_text()"
    )
    assert "tfmsgs.xla._hlo" in loaded
    assert {"numpy", "google.protobuf", "tfmsgs.ext", "tfmsgs.io"}.isdisjoint(loaded)
