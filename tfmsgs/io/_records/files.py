"""Which record files a source holds."""

from __future__ import annotations

import re
from typing import IO

from tfmsgs.io._checkpoint.files import MEMBER, v1_prefix
from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.sources import NothingToReadError, Source
from tfmsgs.io._records import names
from tfmsgs.io._records.containers import starts_with_a_record
from tfmsgs.io._records.framing import find_header

_SEARCHED_BYTES = 2**16
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x1a]")


def record_files(source: Source) -> list[str | IO[bytes]]:
    """Return the record files of a source, in order, by the rule of `sources.find`.

    Logs are record files too, but in a folder they count only if it has no others.
    """
    files = []
    for part in sources.parts(source):
        try:
            files += sources.find(part, is_data_file, "record files")
        except NothingToReadError:
            files += sources.find(part, is_record_file, "record files")
    return files


def is_data_file(location: str) -> bool:
    """Whether a file in a folder is a record file, and no TensorBoard log."""
    return "tfevents" not in locations.split(location)[1] and is_record_file(location)


def is_record_file(location: str) -> bool:
    """Whether a file in a folder is one of records.

    A damaged one is too, so that it is not passed over in silence: its name tells, or a header
    further on does.
    """
    name = locations.split(location)[1]
    if names.is_surely_records(name):
        return True
    if MEMBER.fullmatch(name) and ".data-" in name:
        return False
    head = locations.read_range(location, 0, _SEARCHED_BYTES)
    if starts_with_a_record(head):
        return True
    if v1_prefix(location):  # whose shards are named as those of records
        return False
    if names.may_be_records(name):
        return not head or _NOT_TEXT.search(head) is not None
    is_archive = head.startswith(b"PK\3\4") or head[257:262] == b"ustar"
    return not is_archive and find_header(head) is not None
