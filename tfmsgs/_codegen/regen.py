"""Generate tfmsgs's own packages from proto/."""

from pathlib import Path

from . import methods, shipped
from .errors import GenerateError
from .protoc import WELL_KNOWN, compile_protos
from .reading.reader import Additions, Schema
from .render import render
from .sources import find_protos

HAND_WRITTEN = frozenset({"_codegen", "_runtime", "cli", "ext", "io", "serving"})

# The field that reads None in each cycle through several messages. Moving one would break the
# code of users, so a new cycle stops the generator until its new field is listed here.
OPTIONAL_EDGES = frozenset({"xla.LayoutProto.physical_shape"})

ADDITIONS = Additions(
    methods.METHODS, methods.CLASS_METHODS, OPTIONAL_EDGES, optional_verdicts=True
)


def package_files(proto_dir: Path, additions: Additions = ADDITIONS) -> dict[str, bytes]:
    """Return the content of every generated file by its path under tfmsgs/."""
    own = find_protos(proto_dir)
    files = compile_protos(proto_dir, own | WELL_KNOWN)
    for file in files:
        if file.name not in own:
            file.ClearField("source_code_info")  # Google's comments are not ours to ship
    schema = Schema(files, {file.name for file in files}, additions)
    _check(schema)
    descriptors = shipped.packed(file for file in files if file.name in own)
    return render(schema, standalone=False) | {"_index/schema.binpb": descriptors}


def _check(schema: Schema) -> None:
    problems = [
        f"{file.name}: the package {file.package} would land in a hand-written folder"
        for file in schema.files
        if file.package.partition(".")[0] in HAND_WRITTEN
    ]
    problems += [
        f"{edge.field} is in a new cycle of singular fields; add the cycle's newest field to "
        "OPTIONAL_EDGES in regen.py"
        for edge in schema.cut_edges
        if edge.source != edge.target
    ]
    extended = {*schema.additions.methods, *schema.additions.class_methods}
    problems += [
        f"methods.py extends {name}, which is not in the schema"
        for name in sorted(extended - schema.layout.symbols.keys())
    ]
    if problems:
        raise GenerateError("\n".join(problems))
