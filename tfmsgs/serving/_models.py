"""What a server says of its models: their signatures, and whether they can answer."""

from __future__ import annotations

from dataclasses import dataclass

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.serving._errors import ServingError
from tfmsgs.serving._transports.connection import Call, Connection, pauses
from tfmsgs.tensorflow import SignatureDef
from tfmsgs.tensorflow.error import Code
from tfmsgs.tensorflow.serving import (
    GetModelMetadataRequest,
    GetModelStatusRequest,
    ModelSpec,
    ModelVersionStatus,
    SignatureDefMap,
)

_SIGNATURES = "signature_def"  # the only metadata that TF Serving has
_FAILED_LOADS = (
    "; a version that fails to load stays in state LOADING while the server retries, for 5 minutes "
    "by default (--max_num_load_retries), and only the server's log says why"
)


@dataclass(frozen=True)
class ModelMetadata:
    """What a server knows of one version of a model."""

    __module__ = "tfmsgs.serving"

    version: int | None
    """The version that answered."""
    signatures: dict[str, SignatureDef]
    """Its signatures, by name."""


async def metadata(server: Connection, spec: ModelSpec, call: Call) -> ModelMetadata:
    request = GetModelMetadataRequest(model_spec=spec, metadata_field=[_SIGNATURES])
    response = await server.get_model_metadata(request, **call)
    if _SIGNATURES not in response.metadata:
        raise DecodeError(f"the metadata of {spec.name!r} has no signatures", source=server.address)
    signatures = response.metadata[_SIGNATURES].unpack(SignatureDefMap).signature_def
    return ModelMetadata(response.model_spec.version, signatures)


async def statuses(server: Connection, spec: ModelSpec, call: Call) -> list[ModelVersionStatus]:
    response = await server.get_model_status(GetModelStatusRequest(model_spec=spec), **call)
    return response.model_version_status


async def wait_until_ready(server: Connection, spec: ModelSpec, call: Call) -> None:
    obstacle, backoff = server.deadline_exceeded().reason, pauses()
    while call["deadline"].time_remaining():
        if (found := await _obstacle(server, spec, call)) is None:
            return
        obstacle = found or obstacle
        # Pauses shrink near the deadline, so that a late arrival is still seen.
        await server.pause(min(next(backoff), call["deadline"].time_remaining() / 2 + 0.01))
    raise ServingError(Code.DEADLINE_EXCEEDED, f"{spec.name!r} was not ready in time: {obstacle}")


async def _obstacle(server: Connection, spec: ModelSpec, call: Call) -> str | None:
    """Return why the model cannot answer yet, or None if it can. Raise if waiting will not help."""
    passing = {Code.UNAVAILABLE, Code.NOT_FOUND}
    try:
        if spec.version_label is not None:
            # A status call ignores labels. This one follows them, and refuses any not yet assigned.
            passing.add(Code.INVALID_ARGUMENT)
            await metadata(server, spec, call)
            return None
        versions = await statuses(server, spec, call)
    except ServingError as error:
        if error.code is Code.DEADLINE_EXCEEDED:
            return ""  # nothing new is known
        if error.code not in passing:
            raise
        is_up = error.code is not Code.UNAVAILABLE
        return error.reason + (_FAILED_LOADS if is_up and spec.version_label is not None else "")
    states = {each.state for each in versions}
    if ModelVersionStatus.State.AVAILABLE in states:
        return None
    if states == {ModelVersionStatus.State.END}:
        last = max(versions, key=lambda each: each.version)
        if last.status.error_code:
            reason = f"version {last.version} failed to load: {last.status.error_message}"
            raise ServingError(last.status.error_code, reason)
    listed = ", ".join(f"version {each.version} is in state {each.state.name}" for each in versions)
    return listed + (_FAILED_LOADS if ModelVersionStatus.State.LOADING in states else "")
