"""A folder that TensorFlow Datasets prepared, as an input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfmsgs._operations.formats import Holds
from tfmsgs._operations.inputs.kinds import Input
from tfmsgs.io._files import locations

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.request import Request
    from tfmsgs._operations.summaries import Facts
    from tfmsgs.io._files.progress import Progress


@dataclass
class TfdsFolder(Input):
    @property
    def title(self) -> str:
        return "TFDS data set"

    @property
    def holds(self) -> Holds:
        return Holds.NOTHING  # its splits must not be mixed: a glob names the files of one

    def files(self) -> Iterator[str]:
        return iter(locations.files_under(self.name))

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        from tfmsgs._operations.summaries.tfds import dataset

        return "tfds", dataset(self.name)


def read(request: Request) -> TfdsFolder:
    return TfdsFolder(request.name, format="tfds")
