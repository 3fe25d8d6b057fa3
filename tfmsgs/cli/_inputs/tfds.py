"""A folder that TensorFlow Datasets prepared, as an input."""

from collections.abc import Iterator
from dataclasses import dataclass

from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io._files import locations


@dataclass
class TfdsFolder(Input):
    kind = "tfds"
    title = "TFDS data set"
    holds = Holds.NOTHING  # its splits must not be mixed: a glob names the files of one

    def files(self) -> Iterator[str]:
        return iter(locations.files_under(self.name))


def read(request: Request) -> TfdsFolder:
    return TfdsFolder(request.name, format="tfds")
