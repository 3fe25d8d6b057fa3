"""The picture of a graph or a signature: as DOT, or through Graphviz as SVG or PNG."""

import shutil
import subprocess
from typing import cast

from tfmsgs._runtime.errors import EncodeError, suggestion
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._graphs import dot, flatten
from tfmsgs.cli._graphs.boxes import Box, Layouts
from tfmsgs.cli._graphs.tidying import tidied
from tfmsgs.cli._inputs.kinds import Input, MessageFile
from tfmsgs.cli._output.targets import Target
from tfmsgs.ext._graphs import calls
from tfmsgs.io._files import Progress
from tfmsgs.tensorflow import GraphDef, MetaGraphDef, SavedModel


def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    layouts = Layouts(tidied(_ops_of(cast("MessageFile", source), options.signature)))
    boxes = layouts.for_a_page() if options.depth is None else layouts.at_depth(options.depth)
    draw(boxes, layouts, target)


def draw(boxes: list[Box], layouts: Layouts, target: Target) -> None:
    text = "".join(dot.lines(boxes, layouts)).encode()
    picture = text if target.format == "dot" else _rendered(text, target)
    with target.open() as file:
        file.write(picture)


def _rendered(text: bytes, target: Target) -> bytes:
    format = target.format
    if (program := shutil.which("dot")) is None:
        raise EncodeError(
            f"writing {format} needs Graphviz's dot, which is not on the PATH",
            source=target.name,
            advice="install it (apt install graphviz, or brew install graphviz), or write .dot",
        )
    result = subprocess.run([program, f"-T{format}"], input=text, capture_output=True, check=False)
    if result.returncode or not result.stdout:
        said = " ".join(result.stderr.decode(errors="replace").split())[:300]
        problem = f"Graphviz's dot failed: {said or f'status {result.returncode}'}"
        raise EncodeError(problem, source=target.name, advice="try a smaller --depth")
    return result.stdout


def _ops_of(source: MessageFile, wanted: str | None) -> list[flatten.Op]:
    """By default, draw what a client gets by default."""
    message = source.message
    if isinstance(message, GraphDef):
        message = MetaGraphDef(graph_def=message)
    graphs = message.meta_graphs if isinstance(message, SavedModel) else [message]
    graphs = sorted(graphs, key=lambda each: each.meta_info_def.tags != ["serve"])
    known = {name: each for each in reversed(graphs) for name in calls.signatures(each)}
    if wanted is not None and wanted not in known:
        advice = suggestion(wanted, known) or f"it has {', '.join(map(repr, known)) or 'none'}"
        raise EncodeError(f"has no signature {wanted!r}", source=source.name, advice=advice)
    if not known:
        return flatten.whole_graph(graphs[0].graph_def if graphs else GraphDef())
    name = wanted or ("serving_default" if "serving_default" in known else min(known))
    return flatten.of_signature(known[name].graph_def, known[name].signature_def[name])
