"""Autotuning caches in the forms that XLA's releases write: one file, or a folder of many.

| Message | Is |
|---|---|
| `AutotuneResults` | a whole cache |
| `AutotuneResult` | `HASH.textproto` in a per-fusion folder; the name is all that tells its key |
| `autotuner.AutotuneCache` | a whole cache of the newer autotuner |
| `autotuner.AutotuneEntry` | `DEVICE/FINGERPRINT.pb` in a folder of that one |
"""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError, Error, located
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import Input, MessageFile, read_as
from tfmsgs.cli._inputs.request import Request
from tfmsgs.cli._output.units import counted
from tfmsgs.io._files import Progress, locations
from tfmsgs.io._messages import message_files

if TYPE_CHECKING:
    from tfmsgs.xla import AutotuneResult

_DRAFT = re.compile(r"(^|[/\\])tmp[/\\]tmp_[^/\\]*\Z")
_OF_A_DUMP = re.compile(r"(\d+\.)?module_\d+\.")
_MOST_TRIED, _MOST_BYTES_TRIED = 3, 2**24


class Entry(NamedTuple):
    device: str
    instruction: str
    """Its HLO text, or in the forms that lack it a fingerprint."""
    version: str
    case: str | None
    """The kind of configuration that was chosen."""
    choice: Message | None
    result: AutotuneResult | None
    """With the time, which the newer autotuner does not keep."""
    message: Message


@dataclass
class Caches(Input):
    """Several files, which are merged when they are written."""

    kind = "autotuning_caches"
    holds = Holds.MESSAGE | Holds.AUTOTUNING

    members: list[MessageFile] = field(default_factory=list)
    unread: list[Error] = field(default_factory=list)
    drafts: list[str] = field(default_factory=list)
    """What XLA had begun to write, and never reads."""

    @property
    def title(self) -> str:
        return f"autotuning caches ({counted(len(self.members), 'file')})"

    def files(self) -> Iterator[str]:
        yield from (member.name for member in self.members)
        yield from self.drafts

    def whole(self) -> list[MessageFile]:
        if self.unread:
            raise self.unread[0]
        return self.members

    def messages(self, progress: Progress) -> Iterator[Any]:
        from tfmsgs.xla import AutotuneResult
        from tfmsgs.xla.autotuner import AutotuneCache, AutotuneEntry

        caches: list[Any] = []
        for member in self.whole():
            cache = member.message
            if isinstance(cache, AutotuneResult):
                problem = "has a choice without its device and instruction, so it cannot be merged"
                advice = "copy the files of per-fusion caches into one folder"
                raise DecodeError(problem, source=member.name, advice=advice)
            caches.append(AutotuneCache(entries=[cache]) if type(cache) is AutotuneEntry else cache)
            if type(caches[-1]) is not type(caches[0]):
                problem = f"is an {member.type_name}, which XLA does not load with"
                raise DecodeError(f"{problem} an {self.members[0].type_name}", source=member.name)
        with located(self.name):
            yield type(caches[0]).combine(caches)


def read_files(request: Request) -> Caches | None:
    """Return the caches that a glob matches, or None if it starts with something else."""
    with contextlib.suppress(Error):
        if _is_a_cache(_read(request, request.locations[0])):
            return _read_all(request, request.locations, _refuse)
    return None


def read_folder(request: Request, files: list[str]) -> Caches | None:
    """Return the caches among a folder's single files, if it is a folder of caches."""
    names = {file: locations.split(file)[1] for file in files if not _DRAFT.search(file)}
    if any(map(_OF_A_DUMP.match, names.values())):
        return None
    drafts = [file for file in files if file not in names]
    files = [file for file, name in names.items() if message_files.format_of_name(name)]
    for file in files[:_MOST_TRIED]:
        with contextlib.suppress(Error, OSError), warnings.catch_warnings(action="ignore"):
            if locations.size(file) > _MOST_BYTES_TRIED or not _is_a_cache(_read(request, file)):
                continue
            break
    else:
        return None
    return replace(_read_all(request, files, lambda other: None), drafts=drafts)


def _read(request: Request, file: str) -> Input:
    return read_as(
        request.choices.format or "binary", request._replace(name=file, locations=[file])
    )


def _is_a_cache(source: Input) -> bool:
    return Holds.AUTOTUNING in source.holds


def _refuse(other: Input) -> None:
    raise DecodeError(f"is no autotuning cache, but {other.title}", source=other.name)


def _read_all(request: Request, files: list[str], on_other: Callable[[Input], None]) -> Caches:
    caches = Caches(request.name)
    for file in files:
        try:
            source = _read(request, file)
            if isinstance(source, MessageFile) and _is_a_cache(source):
                caches.members.append(source)
            else:
                on_other(source)
        except Error as error:
            caches.unread.append(error)
    caches.type = caches.members[0].type
    return caches


def entries(member: MessageFile) -> Iterator[Entry]:
    from tfmsgs.ext.autotuning import entry_key
    from tfmsgs.xla import AutotuneResult, AutotuneResults

    cache = member.message
    if isinstance(cache, AutotuneResult):
        name = locations.split(member.name)[1].partition(".")[0]
        yield Entry("", name, "", cache.key_case, cache.key, cache, cache)
    elif isinstance(cache, AutotuneResults):
        for each in cache.results:
            result, version = each.result, str(each.version or "")
            yield Entry(each.device, each.hlo, version, result.key_case, result.key, result, each)
    else:
        for entry in getattr(cache, "entries", [cache]):
            device, explicit, fingerprint, *environment = entry_key(entry)
            config = entry.value.optimal_config
            backend = (config.backend.name or str(int(config.backend))).lower()
            version = " ".join(filter(None, [explicit, *environment]))
            choice = config.backend_config.config
            yield Entry(device, fingerprint, version, backend, choice, None, entry)


def brief(instruction: str) -> str:
    """Return a key's HLO on one short line: of a fusion, its heaviest op or else its root."""
    lines = [line.strip() for line in instruction.splitlines() if " = " in line] or [instruction]
    line = next((line for line in lines if re.search(r" (\S*dot|convolution)\(", line)), lines[-1])
    line = re.sub(r"^(ROOT )?\S+ = |(?<=\])\{[^}]*\}| tmp_\d+", "", " ".join(line.split()))
    target = re.search(r'custom_call_target="([^"]*)"', line)
    line = re.sub(r"\), [a-z_]+=.*", ")", line)
    return line.replace("custom-call", target[1]) if target else line
