"""Which checks a path needs."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._verify.models import Models
from tfmsgs.cli._verify.records import RecordChecks
from tfmsgs.cli._verify.verdicts import Check, Verdict
from tfmsgs.cli._verify.whole_files import is_promised, verify_file
from tfmsgs.io._checkpoint import is_prefix
from tfmsgs.io._files import STANDARD_STREAM, Progress, locations, sources
from tfmsgs.io._records import as_glob


def checks(location: str) -> Iterator[Check]:
    """Yield a check for each file and checkpoint of a path, a prefix, a folder or a glob.

    Raises:
        DecodeError: Nothing there can be checked.
    """
    models, files = Models(location), list(_files(location))
    records = RecordChecks(location, files)
    of_files = (_check_of(file, models, records, file == location) for file in files)
    found = chain(filter(None, of_files), records.of_sets())
    if (first := next(found, None)) is None:
        problem = "holds nothing that tfmsgs reads"
        raise DecodeError(problem, source=location)
    yield first
    yield from found


def _check_of(file: str, models: Models, records: RecordChecks, is_named: bool) -> Check | None:
    """Only the first file of a model or a checkpoint gets a check."""
    try:
        if models.owns(file):
            return models.check_of(file)
        if check := records.of_file(file):
            return check
        return (
            partial(verify_file, records.content(file)) if is_named or is_promised(file) else None
        )
    except OSError as error:
        return partial(_unreadable, error)


def _files(location: str) -> Iterator[str]:
    """A name may be a checkpoint's prefix and a folder too."""
    if location == STANDARD_STREAM:
        yield location
        return
    if locations.exists(index := locations.with_ending(location, ".index")):
        yield index
        if not locations.exists(location):
            return
    yield from sources.files_of(as_glob(_first_shard(location)))


def _first_shard(location: str) -> str:
    """The stem of a sharded V1 checkpoint names no file."""
    is_stem = not locations.matches(location) and is_prefix(location)
    return locations.with_ending(location, "-00000-of-*") if is_stem else location


def _unreadable(error: OSError, progress: Progress) -> Verdict:
    raise error
