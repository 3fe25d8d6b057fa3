"""The rule for sets of shards.

A folder means the whole of each set in it. A glob means every shard whose name it would match.
A file that is named means itself.
"""

from __future__ import annotations

import fnmatch
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files import locations
from tfmsgs.io._records.damage import RecordError, Report
from tfmsgs.io._records.sets import shard_names

INFO_FILE = "dataset_info.json"
FEATURES_FILE = "features.json"

_OF_TFDS = re.compile(r".+-.+\.(tfrecord|array_record)-\d+-of-\d+", re.DOTALL)
_COUNTED = re.compile(r"(.+)@([1-9]\d{0,5})(\..*)?", re.DOTALL)
NAME_A_PART = "to read a part, name its files"


class Audit(NamedTuple):
    """What is known of some files before a record is read."""

    files: list[str]
    """Those to read."""
    listed: dict[str, int]
    """How many records TFDS's metadata says that a file has."""
    problems: list[DecodeError]


def settle(problems: Iterable[DecodeError], report: Report | None, advice: str) -> None:
    """Raise the first problem, or report those that are damage."""
    for problem in problems:
        if not isinstance(problem, RecordError):
            raise problem
        if report is None:
            raise problem._with(advice=advice)
        report(problem)


def audit(pattern: str, files: list[str], others: Collection[str] = ()) -> Audit:
    """Hold the files that a name, a glob or a folder gave against the sets that they are of.

    `others` are the rest of the files in its folders.
    """
    result = Audit(list(files), {}, [])
    declared: set[str] = set()
    walked = _by_folder(others)
    for folder, names in _by_folder([*files, *others]).items():
        if is_tfds_folder(names) or (folder not in walked and any(map(_OF_TFDS.fullmatch, names))):
            member = None if folder in walked else locations.join(folder, names[0])
            declared |= _audit_tfds(folder, result, pattern, member)
    if files == [pattern]:
        return result._replace(problems=[])
    for fault in shard_names.faults([file for file in result.files if file not in declared]):
        if isinstance(fault, DecodeError):
            result.problems.append(fault)
        elif missing := _meant(pattern, fault.member, fault.missing):
            result.problems.append(missing_shards(missing, fault.shards))
    return result


def is_tfds_folder(names: Collection[str]) -> bool:
    """Whether these are the names in a folder that TFDS prepared, which may have lost some."""
    marks = (INFO_FILE in names) + (FEATURES_FILE in names)
    return marks == 2 or (marks == 1 and any(map(_OF_TFDS.fullmatch, names)))


def as_glob(pattern: str) -> str:
    """Return `name@8` as a glob, which finds the other shards where one is missing."""
    folder, name = locations.split(pattern)
    if not (counted := _COUNTED.fullmatch(name)) or locations.matches(pattern):
        return pattern
    shards = f"{_escaped(counted[1])}-{'[0-9]' * 5}-of-{counted[2]:0>5}{_escaped(counted[3] or '')}"
    glob = locations.join(_escaped(folder), shards)
    return glob if 0 < len(locations.matches(glob)) < int(counted[2]) else pattern


def missing_shards(missing: list[str], count: int) -> RecordError:
    problem = f"is missing ({len(missing):,} of the {count:,} shards)"
    return RecordError(missing[0], None, None, problem)


def miscounted(file: str, count: int, listed: int) -> RecordError:
    problem = f"has {count} records, but {INFO_FILE} lists {listed}"
    advice = "is the file cut short?" if count < listed else None
    return RecordError(file, None, None, problem)._with(advice=advice)


def _escaped(text: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", text)


def _by_folder(files: Collection[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for folder, name in map(locations.split, files):
        names[folder].append(name)
    return names


def _meant(pattern: str, member: str | None, files: list[str]) -> list[str]:
    """Return the files that a pattern means. A `member` that it does not match came in a folder."""
    glob = re.compile(fnmatch.translate(locations.split(pattern)[1].replace("[^", "[!")))
    if member is None or not glob.match(locations.split(member)[1]):
        return files
    return [file for file in files if glob.match(locations.split(file)[1])]


def _audit_tfds(folder: str, result: Audit, pattern: str, member: str | None) -> set[str]:
    """Add what a folder's metadata tells to a result, and return the files that it declares."""
    if not locations.exists(location := locations.join(folder, INFO_FILE)):
        return set()
    from tfmsgs.io._records.sets import tfds_info  # few readers need its classes

    try:
        info = tfds_info.read_info(location)
    except DecodeError as error:
        if member is None:
            problem = f"cannot be read, so the shards cannot be counted: {error.problem}"
            result.problems.append(RecordError(location, None, None, problem))
        return set()
    if (format := tfds_info.file_format(info)) not in tfds_info.READABLE_FORMATS:
        return set()
    present, declared = set(result.files), set[str]()
    spelt = {locations.split(file): file for file in present}  # Windows takes either slash
    for split in info.splits:
        counts = tfds_info.shards_of(folder, info, split).items()
        shards = {spelt.get(locations.split(file), file): count for file, count in counts}
        declared.update(shards)
        result.listed.update((file, count) for file, count in shards.items() if count is not None)
        if missing := _meant(pattern, member, [file for file in shards if file not in present]):
            result.problems.append(missing_shards(missing, len(shards)))
    # TFDS can keep the same records in several formats.
    for other in {info.file_format, *info.alternative_file_formats} - {format}:
        copies = {f".{other}-".join(f.rsplit(f".{format}-", 1)) for f in declared & present}
        result.files[:] = [file for file in result.files if file in declared or file not in copies]
    return declared
