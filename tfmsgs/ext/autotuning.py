"""The fastest of the autotuner's candidates, XLA's choice among them, and why some failed."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from tfmsgs import Message, replace
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.times import duration_nanoseconds

if TYPE_CHECKING:
    from tfmsgs.xla import AutotuneResult, AutotuneResults, AutotuningLog


def best(log: AutotuningLog) -> AutotuneResult | None:
    """Return the fastest result that did not fail, the first of equals; `None` if there is none.

    XLA also weighs memory, so it may have picked another: see `xla_choice`.
    """
    return min((result for result in log.results if not _failed(result)), key=rank, default=None)


def xla_choice(
    log: AutotuningLog, *, within: timedelta = timedelta(microseconds=4), wrong_results: bool = True
) -> AutotuneResult | None:
    """Return the result that XLA's rule picks; `None` if no result is eligible.

    That is the one with the least scratch memory of those `within` that much of the fastest, and of
    equals the faster. With `wrong_results`, a `WRONG_RESULT` is eligible, as the reference may be
    at fault. The defaults are those of XLA's `PickBestResult`.
    """
    if within < timedelta():
        raise ValueError(f"within must not be negative, and is {within}")
    eligible = [
        result
        for result in log.results
        if not _failed(result) or (wrong_results and result.failure.kind.name == "WRONG_RESULT")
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
    if _failed(result):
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
    only where nothing succeeded. Caches of different versions raise `DecodeError`.
    """
    caches = list(caches)
    if not caches:
        raise ValueError("there are no caches to combine")
    for index, cache in enumerate(caches):
        if cache.version != caches[0].version:
            raise DecodeError(
                f"cache {index} has version {cache.version}, but cache 0 has version "
                f"{caches[0].version}",
                path="AutotuneResults.version",
                advice="XLA loads only caches of its own version",
            )
    entries = _one_per_key(entry for cache in caches for entry in cache.results)
    return copy.deepcopy(replace(caches[0], results=sorted(entries, key=_key)))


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
    settings = (
        f"{field.name}={_setting(getattr(key, field.attribute))}"
        for field in describe(key).fields
        if not field.has_presence or Message.has_field(key, field.name)
    )
    return f"{case}({', '.join(settings)})"


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return repr(dict(sorted(value.items())))
    return getattr(value, "name", None) or repr(value)
