"""Weights in a file of their own: safetensors and npz."""

from collections.abc import Iterator
from dataclasses import dataclass

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io._checkpoint import Variables
from tfmsgs.io._files import Content
from tfmsgs.io._weights import NpzFile, SafetensorsFile


@dataclass
class ArrayFile(Input):
    kind = "weights"
    holds = Holds.WEIGHTS

    variables: Variables

    @property
    def title(self) -> str:
        return str(self.format)

    def files(self) -> Iterator[str]:
        yield self.name

    def weights(self) -> Variables:
        return self.variables


def read_safetensors(request: Request) -> ArrayFile:
    return ArrayFile(request.name, SafetensorsFile(_only_file(request)), format="safetensors")


def read_npz(request: Request) -> ArrayFile:
    return ArrayFile(request.name, NpzFile(_only_file(request)), format="npz")


def _only_file(request: Request) -> Content:
    if len(request.locations) > 1:
        problem = f"matches {len(request.locations)} files"
        raise DecodeError(problem, source=request.name, advice="only records may be many")
    return request.content(request.locations[0])
