"""The hyperparameters of runs."""

from __future__ import annotations

import itertools
import numbers
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.lazy import public
from tfmsgs.google.protobuf import ListValue, Struct, Value
from tfmsgs.io._events import runs
from tfmsgs.io._events.plugins import Plugin
from tfmsgs.io._events.runs import Filter, Globs
from tfmsgs.io._events.series import RunReader
from tfmsgs.io._files import sources
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.damage import OnDamage, Report, reporter, searching
from tfmsgs.tensorboard.hparams import HParamsPluginData, SessionStartInfo
from tfmsgs.tensorflow import DataType, Summary, SummaryMetadata, TensorProto, TensorShapeProto

HParam: TypeAlias = "bool | float | str | list[HParam] | dict[str, HParam] | None"
HParams: TypeAlias = dict[str, HParam]

_PLUGIN = "hparams"
_SESSION_TAG = "_hparams_/session_start_info"
_TIME = re.compile(r"[0-9]{9,}\.[0-9]+")  # `str(time.time())`, PyTorch's name for the child


@public("tfmsgs.io")
def read_hparams(
    logdir: Source,
    *,
    run: Globs = None,
    tag: Globs = None,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    progress: OnProgress | None = None,
) -> dict[str, HParams]:
    """Return `{run: {name: value}}` for each run that has hyperparameters. Numbers are floats.

    Frameworks log them beside the curves, not with them. So a run without its own takes those of
    its children that are named by the time, as PyTorch's are, or else those of the nearest run
    above it, as Keras needs.

    The arguments are those of `read_scalars`, except that `tag` picks hyperparameters by name.
    """
    report, is_run, is_name = reporter(on_damage), Filter(run), Filter(tag)
    with searching(report):
        files = runs.find_files(logdir)
    family = Family(found := runs.by_run(files))
    chosen = list(filter(is_run, found))[sources.share(shard)]
    needed = family.relatives(chosen)
    logs = [file for file in files if file.run in needed]
    counter = runs.progress_over(logs, progress)
    for name, own in runs.by_run(logs).items():
        family.read(name, runs.readings(own, report, counter), report)
    result = {name: {k: v for k, v in family.of(name).items() if is_name(k)} for name in chosen}
    return {name: hparams for name, hparams in result.items() if hparams}


class Family:
    """The runs of a folder, and what each takes over from its relatives."""

    def __init__(self, names: Iterable[str]) -> None:
        self._own: dict[str, HParams] = {}
        self._timed_children: dict[str, list[str]] = {name: [] for name in names}
        for name in self._timed_children:
            parent, child = posixpath.split(name)
            if _TIME.fullmatch(child):
                self._timed_children.get(parent or ".", []).append(name)

    def relatives(self, names: Iterable[str]) -> set[str]:
        """Return the runs that must be read to know the hyperparameters of some."""
        above = {run for name in names for run in _upwards(name)}
        return above.union(*(self._timed_children.get(run, ()) for run in above))

    def read(self, name: str, files: Iterable[runs.Reading], report: Report | None) -> None:
        """Read what a run logged itself. Of two values of a name, the later one counts."""
        reader = RunReader(_HPARAMS, lambda tag: tag.startswith("_hparams_/"), report)
        reader.read(files)
        sessions = [data.session_start_info for data in reader.values]
        own = {k: _plain(v) for s in sessions if s for k, v in s.hparams.items()}
        # A run that only describes an experiment stands above many trials, and is none of them.
        if own or any(data.experiment is not None for data in reader.values):
            self._own[name] = dict(sorted(own.items()))

    def describes(self, name: str) -> bool:
        """Whether a run has hyperparameters, or an experiment, of its own."""
        return name in self._own

    def has_own(self, name: str) -> bool:
        return bool(self._own.get(name))

    def timed_children(self, name: str) -> list[str]:
        return self._timed_children.get(name, [])

    def of(self, name: str) -> HParams:
        for run in _upwards(name):
            if run in self._own:
                return self._own[run]
            children = [self._own.get(child, {}) for child in self._timed_children.get(run, ())]
            if any(children):
                return _agreed(children)
        return {}


def _upwards(name: str) -> Iterator[str]:
    while name not in ("", "."):
        yield name
        name = posixpath.dirname(name)
    yield "."


def _agreed(trials: list[HParams]) -> HParams:
    """Return the names that have only one value among several trials."""
    pairs = list(itertools.chain.from_iterable(trial.items() for trial in trials))
    merged = dict(pairs)
    disputed = {key for key, value in pairs if value is not merged[key] and value != merged[key]}
    return {key: merged[key] for key in sorted(merged.keys() - disputed)}


def _plugin_data(value: Summary.Value) -> HParamsPluginData:
    data = HParamsPluginData.FromString(value.metadata.plugin_data.content)
    if data.version:
        raise DecodeError(f"they are of version {data.version}, and only 0 is known")
    return data


_HPARAMS = Plugin(_PLUGIN, None, _plugin_data, "has malformed hyperparameters under")


def _plain(value: Value) -> HParam:
    kind = value.kind
    if isinstance(kind, Struct):
        return {key: _plain(item) for key, item in kind.fields.items()}
    if isinstance(kind, ListValue):
        return list(map(_plain, kind.values))
    return kind if isinstance(kind, bool | float | str) else None


def session_start(hparams: Mapping[str, object], wall_time: float) -> Summary.Value:
    """Return the value that tells TensorBoard of a run's hyperparameters."""
    if not isinstance(hparams, Mapping):
        raise TypeError(f"hyperparameters are a dict, not {type(hparams).__name__}")
    values = {name: _value(name, value) for name, value in hparams.items()}
    data = HParamsPluginData(
        session_start_info=SessionStartInfo(hparams=values, start_time_secs=wall_time)
    )
    plugin_data = SummaryMetadata.PluginData(plugin_name=_PLUGIN, content=bytes(data))
    no_numbers = TensorProto(
        dtype=DataType.DT_FLOAT, tensor_shape=TensorShapeProto(dim=[TensorShapeProto.Dim()])
    )
    metadata = SummaryMetadata(plugin_data=plugin_data)
    return Summary.Value(tag=_SESSION_TAG, metadata=metadata, tensor=no_numbers)


def _value(name: str, value: object) -> Value:
    if isinstance(value, np.generic | np.ndarray) and not value.shape:
        value = value.item()
    if isinstance(value, bool):
        return Value(bool_value=value)
    if isinstance(value, str) or (isinstance(value, int) and abs(value) > 2**53):
        return Value(string_value=str(value))  # a double would change such an integer
    if isinstance(value, numbers.Real):
        return Value(number_value=float(value))
    raise TypeError(
        f"the hyperparameter {name!r} is a {type(value).__name__}, and TensorBoard shows only "
        "numbers, strings and bools; pass it through str()"
    )
