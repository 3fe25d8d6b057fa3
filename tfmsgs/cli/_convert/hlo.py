"""The writers of an HLO module: as XLA's text, and as a picture."""

from tfmsgs._runtime.errors import located
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.hlo import Program
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output.targets import Target
from tfmsgs.io._files import Progress


def write_text(source: Input, target: Target, options: Options, progress: Progress) -> None:
    [message] = source.messages(progress)
    program = Program(message, source.name)
    if target.ignore_unknown:
        message.discard_unknown()
    with located(source.name):
        text = (program.proto or program.module_proto).to_hlo_text()
    if message is not program.proto and message is not program.module_proto:
        rest = [field.name for field, _ in message.list_fields() if field.type == "message"][1:]
        text += f"// The snapshot also has {' and '.join(rest)}.\n" if rest else ""
    with target.open() as file:
        file.write(text.encode())


def write_picture(source: Input, target: Target, options: Options, progress: Progress) -> None:
    from tfmsgs.cli._convert.graphs import draw  # these import TensorFlow's messages
    from tfmsgs.cli._graphs.hlo import picture

    [message] = source.messages(progress)
    draw(*picture(Program(message, source.name).module, options.depth), target)
