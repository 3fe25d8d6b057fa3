"""The fastest of the autotuner's candidates, XLA's choice among them, and why some failed."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from tfmsgs import Message, replace
from tfmsgs._runtime.display import short_repr
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.times import duration_nanoseconds
from tfmsgs.google.protobuf import Any

if TYPE_CHECKING:
    from tfmsgs.xla import AutotuneResult, AutotuneResults, AutotuningLog
    from tfmsgs.xla.autotuner import AutotuneCache, AutotuneEntry

C = TypeVar("C", bound=Message)


def best(log: AutotuningLog) -> AutotuneResult | None:
    """Return the fastest result that did not fail, the first of equals; `None` if there is none.

    A result without a time comes after those with one. XLA also weighs memory, so it may have
    picked another: see `xla_choice`.
    """
    return min((result for result in log.results if not _failed(result)), key=rank, default=None)


def xla_choice(
    log: AutotuningLog, *, within: timedelta = timedelta(microseconds=4), wrong_results: bool = True
) -> AutotuneResult | None:
    """Return the result that XLA's rule picks; `None` if no result is eligible.

    That is the one with the least scratch memory of those `within` that much of the fastest, and of
    equals the faster. With `wrong_results`, a `WRONG_RESULT` is eligible, as the reference may be
    at fault. A result without a time counts as 0. A log does not record which rule its XLA had:

    | XLA's code | Arguments |
    |---|---|
    | `PickBestResult` | the defaults |
    | its early form, which ignores scratch memory | `within=timedelta()` |
    | the newer `PickBestConfig` | `within=timedelta(microseconds=2), wrong_results=False` |

    Where deterministic ops are required, XLA instead takes the first eligible result.
    """
    if within < timedelta():
        raise ValueError(f"within must not be negative, and is {within}")
    eligible = [
        result
        for result in log.results
        if result.failure is None or (wrong_results and result.failure.kind.name == "WRONG_RESULT")
    ]
    limit = min(map(_nanoseconds, eligible), default=0) + duration_nanoseconds(within)
    close = (result for result in eligible if _nanoseconds(result) <= limit)
    return min(close, key=lambda result: (result.scratch_bytes, _nanoseconds(result)), default=None)


def _nanoseconds(result: AutotuneResult) -> int:
    """XLA reads a missing time as zero."""
    return 0 if result.run_time is None else duration_nanoseconds(result.run_time)


def failures(log: AutotuningLog) -> list[AutotuneResult]:
    """Return the results that failed, in order."""
    return [result for result in log.results if _failed(result)]


def explain(result: AutotuneResult) -> str:
    """Return one line: the configuration tried, and its time or how it failed."""
    tried = configuration(result.key_case, result.key) or "an unnamed configuration"
    if result.failure is not None:
        return f"{tried} failed with {explain_failure(result.failure)}"
    if result.run_time is None:
        return f"{tried} was not timed"
    return f"{tried} took {result.run_time.total_seconds() * 1e6:,.3f} us"


def explain_failure(failure: AutotuneResult.FailureResult) -> str:
    """Return one line: the kind of failure, its text, and the reference configuration."""
    account = failure.kind.name or f"kind {failure.kind:d}"
    if failure.buffer_address:
        account += f" at {failure.buffer_address % 2**64:#x}"
    if failure.msg:
        account += f": {failure.msg!r}"
    if reference := configuration(failure.key_case, failure.key):
        account += f"; compared with {reference.removeprefix('reference_')}"
    return account


def cache_best(cache: AutotuneResults) -> list[AutotuneResults.Entry]:
    """Return, for each device and instruction, the fastest entry that did not fail."""
    return [entry for entry in _one_per_key(cache.results) if not _failed(entry.result)]


def cache_failures(cache: AutotuneResults) -> list[AutotuneResults.Entry]:
    """Return the entries whose result is a failure, in order."""
    return [entry for entry in cache.results if _failed(entry.result)]


def combine(cls: type[AutotuneResults], caches: Iterable[AutotuneResults]) -> AutotuneResults:
    """Return one cache with copies of the entries of several, sorted as XLA writes them.

    XLA refuses two entries for one device and instruction, so the fastest stays; a failure stays
    only where nothing succeeded. Caches of different versions raise `DecodeError`. So do two
    entries for one instruction of which only one states a version, as XLA may take them for one.
    """
    caches = _some(caches)
    for index, cache in enumerate(caches):
        if cache.version != caches[0].version:
            raise DecodeError(
                f"cache {index} has version {cache.version}, but cache 0 has version "
                f"{caches[0].version}",
                path="AutotuneResults.version",
                advice="XLA loads only caches of its own version",
            )
    entries = sorted(_one_per_key(entry for each in caches for entry in each.results), key=_key)
    for a, b in itertools.pairwise(entries):
        if (a.device, a.hlo) == (b.device, b.hlo) and not (a.version and b.version):
            version = a.version or b.version
            raise DecodeError(
                f"{short_repr(a.hlo)} has an entry of version {version} and one without a version, "
                f"which an XLA at version {version} refuses as two for one key",
                path="AutotuneResults.Entry.version",
                advice="merge the caches of each XLA release apart, or give each entry its version",
            )
    return copy.deepcopy(replace(_with_unknown(caches), results=entries))


def combine_entries(cls: type[AutotuneCache], caches: Iterable[AutotuneCache]) -> AutotuneCache:
    """Return one cache with copies of the entries of several, sorted by key.

    These entries have no times, so of two with one key the later stays, as when XLA loads them.
    A scope stays if all the caches have it.
    """
    caches = _some(caches)
    entries = {entry_key(entry): entry for cache in caches for entry in cache.entries}
    merged = replace(_with_unknown(caches), entries=[entries[key] for key in sorted(entries)])
    for scope in "device_scope", "explicit_version_scope":
        if len({getattr(cache, scope) for cache in caches}) > 1:
            merged.clear_field(scope)
    return copy.deepcopy(merged)


def entry_key(entry: AutotuneEntry) -> tuple[str, str, str, str, str]:
    target, environment = entry.key.target, entry.key.environment
    return (
        *(target.device, target.explicit_version, target.hlo_fingerprint),
        *(environment.codegen_version, environment.codegen_options_fingerprint),
    )


def _some(caches: Iterable[C]) -> list[C]:
    if not (found := list(caches)):
        raise ValueError("there are no caches to combine")
    return found


def _with_unknown(caches: list[C]) -> C:
    """Return the first cache, once sure that it has the unknown fields of all."""
    for index, cache in enumerate(caches):
        if cache.unknown_fields != caches[0].unknown_fields:
            raise DecodeError(
                f"cache {index} and cache 0 differ in fields that this schema lacks",
                advice="drop them with discard_unknown(), or --ignore-unknown",
            )
    return caches[0]


def _failed(result: AutotuneResult) -> bool:
    return result.has_field("failure")


def rank(result: AutotuneResult) -> tuple[bool, bool, timedelta]:
    """Order results from best to worst: by time, then the untimed, then failures."""
    time = result.run_time
    return _failed(result), time is None, timedelta() if time is None else time


def _key(entry: AutotuneResults.Entry) -> tuple[str, str, int]:
    return entry.device, entry.hlo, entry.version


def _one_per_key(entries: Iterable[AutotuneResults.Entry]) -> list[AutotuneResults.Entry]:
    kept: dict[tuple[str, str, int], AutotuneResults.Entry] = {}
    for entry in entries:
        rival = kept.setdefault(_key(entry), entry)
        if rank(entry.result) < rank(rival.result):
            kept[_key(entry)] = entry
    return list(kept.values())


def configuration(case: str | None, key: Message | None) -> str:
    """Spell out a key with its zeros, as algorithm 0 is a choice like any other."""
    if key is None:
        return ""
    if isinstance(key, Any):
        with contextlib.suppress(DecodeError):  # it stays packed if we lack its type
            key = key.unpack()
            case = type(key).__name__
    return f"{case}({', '.join(settings(key))})"


def settings(key: Message) -> list[str]:
    return [
        f"{field.name}={_setting(getattr(key, field.attribute))}"
        for field in describe(key).fields
        if not field.has_presence or Message.has_field(key, field.name)
    ]


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return repr(dict(sorted(value.items())))
    if isinstance(value, Message):
        return configuration(type(value).__name__, value)
    if isinstance(value, list):
        return f"[{', '.join(map(_setting, value))}]"
    return getattr(value, "name", None) or repr(value)
