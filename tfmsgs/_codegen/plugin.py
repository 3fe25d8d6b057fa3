"""The generator behind protoc's plugin protocol, which buf speaks too."""

import contextlib
from pathlib import Path

from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse
from google.protobuf.descriptor_pb2 import Edition, FileDescriptorSet
from google.protobuf.message import DecodeError

from .errors import GenerateError
from .generate import Package, build_package, run_mark
from .sources import Sources

_OPTIONS = "optional_messages and ext=OUT_DIR/ext"


def respond(data: bytes) -> tuple[bytes, list[str]]:
    """Return the response to a request, and the warnings, for which the protocol has no place."""
    response = CodeGeneratorResponse(
        supported_features=CodeGeneratorResponse.FEATURE_PROTO3_OPTIONAL
        | CodeGeneratorResponse.FEATURE_SUPPORTS_EDITIONS,
        minimum_edition=Edition.EDITION_PROTO2,
        maximum_edition=Edition.EDITION_2024,
    )
    try:
        request = _request(data)
        files, warnings = _build(request)
    except GenerateError as error:
        response.error = str(error)
        return response.SerializeToString(), []
    written = {
        name: response.file.add(name=name, content=text.decode()) for name, text in files.items()
    }
    if not request.HasField("compiler_version"):
        # By default buf runs a plugin once for each folder, and keeps only the first copy of a
        # file. An insertion at a later run's mark then fails, so it writes no half of a package.
        response.file.add(name="__init__.py", insertion_point=run_mark(files))
        written["__init__.py"].content += "\n"  # the insertion eats the last one
    return response.SerializeToString(), warnings


def _request(data: bytes) -> CodeGeneratorRequest:
    with contextlib.suppress(DecodeError):
        request = CodeGeneratorRequest.FromString(data)
        if request.file_to_generate:
            return request
    raise GenerateError("the input is not a request from protoc or buf")


def _build(request: CodeGeneratorRequest) -> Package:
    root, optional_messages = None, False
    for option in filter(None, map(str.strip, request.parameter.split(","))):
        match option.replace("optional-messages", "optional_messages").split("=", 1):
            case ["optional_messages"] | ["optional_messages", "true" | "false"]:
                optional_messages = not option.endswith("=false")
            case ["ext", folder] if Path(folder).name == "ext" and Path(folder).is_dir():
                root = Path(folder).absolute().parent
            case ["ext", folder]:
                raise GenerateError(f"ext={folder}: give the folder named ext in the package")
            case _:
                raise GenerateError(f"unknown option {option!r}; the options are {_OPTIONS}")
    compiled = FileDescriptorSet(file=request.proto_file).SerializeToString()
    sources = Sources((), frozenset(request.file_to_generate), compiled)
    return build_package(sources, root, optional_messages=optional_messages)
