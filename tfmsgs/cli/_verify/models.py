"""The checks of checkpoints."""

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._verify.verdicts import Verdict
from tfmsgs.io._checkpoint import (
    MEMBER,
    Checkpoint,
    is_another_index,
    is_part_of_checkpoint,
    problems,
    v1_prefix,
)
from tfmsgs.io._files import STANDARD_STREAM, Progress, locations


def prefix_of(file: str) -> str | None:
    if is_part_of_checkpoint(file) and not is_another_index(file):
        folder, name = locations.split(file)
        return locations.join(folder, MEMBER.sub(r"\1", name))
    return None if file == STANDARD_STREAM else v1_prefix(file)


def verify_checkpoint(location: str, prefix: str, progress: Progress) -> Verdict:
    try:
        checkpoint = Checkpoint(location)
    except DecodeError as error:
        return Verdict(prefix, "variable", 0, [str(error)])
    intact, errors = problems(checkpoint, progress)
    return Verdict(checkpoint.prefix, "variable", intact, list(map(str, errors)))
