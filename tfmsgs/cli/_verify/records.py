"""The checks of record files, and of the sets that they are in."""

from collections.abc import Iterator
from functools import cache, partial
from operator import attrgetter

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs import formats
from tfmsgs.cli._verify.verdicts import Check, Verdict
from tfmsgs.io import _tfds
from tfmsgs.io._files import HEAD_SIZE, Content, Progress
from tfmsgs.io._messages import magic
from tfmsgs.io._records import (
    Scanner,
    audit,
    find_header,
    is_record_file,
    is_tfds_folder,
    starts_with_a_record,
    with_broken_members,
)
from tfmsgs.io._survey import by_folder

_MAY_BE_SHARDS = ("jsonl", "parquet", "safetensors", "npz")


class RecordChecks:
    """Knows which of the files that a path gave hold records, and what their sets lack."""

    def __init__(self, location: str, files: list[str]) -> None:
        self._location = location
        self.content = cache(Content)  # a pipe can be opened only once
        is_named = files == [location]
        found = [] if is_named else list(filter(_may_hold_records, files))
        self._members = set(with_broken_members(found, files))
        rows = [f for f in files if f in self._members or formats.of_name(f) in _MAY_BE_SHARDS]
        rows = files if is_named else rows
        self._audit = audit(location, rows, set(files).difference(rows))
        self._is_named = is_named
        self._tfds = [f for f, names in by_folder(files).items() if is_tfds_folder(names)]

    def of_file(self, file: str) -> Check | None:
        if not (self._is_named or file in self._members):
            return None
        content = self.content(file)
        if self._is_named and not _holds_records(content):
            return None
        return partial(_verify_records, content, self._audit.listed.get(file))

    def of_sets(self) -> Iterator[Check]:
        """Yield a verdict for each file that is missing, or that describes the others wrongly."""
        problems = {error.source: error for error in self._audit.problems}
        for folder in self._tfds:
            problems |= {error.source: error for error in _tfds.metadata_problems(folder)}
        return (partial(_lacking, self._location, error) for error in problems.values())


def _may_hold_records(file: str) -> bool:
    try:
        return _holds_records(Content(file))
    except OSError:
        return True  # its check will tell


def _holds_records(content: Content) -> bool:
    """The library's rule for a folder, and besides what `show` would take for records."""
    if isinstance(content.file, str) and is_record_file(content.file):
        return True
    if isinstance(content.file, str) and formats.of_name(content.name) != "records":
        return False
    head = content.read(HEAD_SIZE)
    if isinstance(content.file, str):
        return magic.format_of_content(head) == "binary"
    return starts_with_a_record(head) or find_header(head) is not None


def _verify_records(content: Content, listed: int | None, progress: Progress) -> Verdict:
    problems: list[str] = []
    progress.total += content.size
    blocks = Scanner(
        content.file,
        lambda error: problems.append(str(error)),
        advance=progress.advance,
        name=content.name,
        listed=listed,
    ).blocks()
    intact = sum(map(len, map(attrgetter("records"), blocks)))  # which holds one block at a time
    return Verdict(content.name, "record", intact, problems)


def _lacking(location: str, error: DecodeError, progress: Progress) -> Verdict:
    return Verdict(error.source or location, "record", 0, [str(error)])
