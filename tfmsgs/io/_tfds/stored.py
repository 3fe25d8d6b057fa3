"""What a folder stores: its records as they are, and what it lacks."""

from __future__ import annotations

from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files import lfs, locations
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.damage import RecordError, Report
from tfmsgs.io._records.framing import OVERHEAD
from tfmsgs.io._records.scanner import Scanner
from tfmsgs.io._records.sets import tfds_info
from tfmsgs.io._records.sets.audit import FEATURES_FILE, INFO_FILE, missing_shards, settle
from tfmsgs.io._tfds import folder as metadata
from tfmsgs.io._tfds.features import leaves
from tfmsgs.io._tfds.splits import Piece, pieces
from tfmsgs.tensorflow import BytesList, Example, Feature
from tfmsgs.tensorflow_datasets import DatasetInfo, SplitInfo

_LONGEST_POINTER = 1024


def split_blocks(
    folder: str,
    info: DatasetInfo,
    split: str,
    tag: str | None,
    report: Report | None,
    progress: Progress,
) -> Iterator[Records]:
    """Yield the records of a split in TFDS's syntax. A feature `tag` is added, to name it."""
    wanted = pieces(folder, info, split)
    sizes = _sizes([piece.file for piece in wanted])
    files = list(dict.fromkeys(piece.file for piece in wanted))
    if missing := [file for file in files if file not in sizes]:
        advice = "to read a part, give --split or --skip-damage"
        settle([missing_shards(missing, len(files))], report, advice)
    progress.total += sum(sizes.get(piece.file, 0) for piece in wanted)
    for piece in wanted:
        for block in _blocks(piece, report, progress) if piece.file in sizes else ():
            yield block if tag is None else _tagged(block, tag, piece.split, report)


def _blocks(piece: Piece, report: Report | None, progress: Progress) -> Iterator[Records]:
    start, stop = piece.rows.start, piece.rows.stop
    for block in Scanner(
        piece.file, report, advance=progress.advance, listed=piece.listed
    ).blocks():
        rows = range(len(block.records))
        own = rows[max(start - block.number, 0) : stop and max(stop - block.number, 0)]
        if own:
            yield block if own == rows else block.picked(own)
        if stop not in (None, piece.listed) and block.number + len(rows) >= stop:
            return


def _tagged(block: Records, tag: str, split: str, report: Report | None) -> Records:
    rows, records = [], []
    feature = Feature(bytes_list=BytesList(value=[split.encode()]))
    for row in range(len(block.records)):
        if (example := block.parse(row, Example, report)) is not None:
            example.features.feature[tag] = feature
            rows.append(row)
            records.append(bytes(example))
    return block.picked(rows, records)


def _sizes(files: list[str]) -> dict[str, int]:
    """Return those of the files that exist."""
    return {file: locations.size(file) for file in files if locations.exists(file)}


def metadata_problems(folder: str) -> list[DecodeError]:
    """Return what keeps the features and the class names of a folder from being read."""
    if not locations.exists(location := locations.join(folder, INFO_FILE)):
        return [RecordError(location, None, None, "is missing")]
    try:
        info = metadata.read_info(folder)
        if has_features(folder, info):
            metadata.class_names(folder, list(leaves(metadata.read_features(folder, info))))
        elif info.file_format:  # releases from before that field wrote no features
            return [RecordError(locations.join(folder, FEATURES_FILE), None, None, "is missing")]
    except DecodeError as error:
        return [error]
    return []


def has_features(folder: str, info: DatasetInfo) -> bool:
    return info.features.content is not None or locations.exists(
        locations.join(folder, FEATURES_FILE)
    )


def size_problems(folder: str, info: DatasetInfo, split: SplitInfo) -> list[DecodeError]:
    """Return what the names and sizes of a split's shards show to be lost. No record is read."""
    shards = tfds_info.shards_of(folder, info, split)
    sizes = _sizes(list(shards))
    problems: list[DecodeError] = []
    if missing := [file for file in shards if file not in sizes]:
        problems.append(missing_shards(missing, len(shards)))
    for file, size in sizes.items():
        if not size and shards[file]:
            problem = f"is empty, but {INFO_FILE} lists {shards[file]:,} records"
            problems.append(RecordError(file, None, None, problem))
        elif size < _LONGEST_POINTER and lfs.is_pointer(locations.read_range(file, 0, size)):
            problems.append(RecordError(file, None, None, lfs.PROBLEM)._with(advice=lfs.ADVICE))
    # Some writers count the bytes of the files, and most only those of the records.
    found, framed = sum(sizes.values()), split.num_bytes + OVERHEAD * sum(split.shard_lengths)
    is_short = split.num_bytes and found < framed and found != split.num_bytes
    if is_short and not problems and (info.file_format or "tfrecord") == "tfrecord":
        problem = f"the shards of {split.name!r} have {found:,} of {framed:,} bytes"
        problems.append(DecodeError(problem, source=folder, advice="is one cut short?"))
    return problems
