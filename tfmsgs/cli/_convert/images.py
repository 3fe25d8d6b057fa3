"""The images of TensorBoard logs as files: `RUN/TAG/STEP.png` under a folder."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.kinds import LogFolder, RecordFiles
from tfmsgs.cli._inputs.logs import Logs, filter_of
from tfmsgs.cli._output.targets import Target
from tfmsgs.io._events import IMAGES, RunReader, suffix_of
from tfmsgs.io._files import Drafts, Progress, locations

# What may stand in a name on every system and in a URL. A dot at either end may not.
_UNSAFE = re.compile(r"[^\w .,=+@()-]|^[. -]|[. ]$")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_IMAGE_FILE = re.compile(r"-?\d+(-\d+)?\.(png|jpg|gif|bin)", re.IGNORECASE)
_LONGEST_NAME = 200  # in bytes; file systems take 255


def write(
    source: LogFolder | RecordFiles, target: Target, options: Options, progress: Progress
) -> None:
    """All images appear together or not at all. Only one block of a log is in memory at a time."""
    target.claim([target.location])
    logs = Logs(source, source.on_damage, progress)
    counts: Counter[tuple[str, int]] = Counter()
    with Drafts() as drafts:
        folders = _Folders(target.location, drafts)
        for run, tag, step, data in _images(logs, options):
            folder = folders.of(run, tag)
            repeat = f"-{counts[folder, step]}" if counts[folder, step] else ""
            counts[folder, step] += 1
            location = locations.join(folder, f"{step:08}{repeat}{suffix_of(data) or '.bin'}")
            with drafts.open(folders.inside(location)) as file:
                file.write(data)
        if not counts:
            problem = "no image matches" if options.run or options.tag else "holds no image"
            advice = "`tfmsgs show` lists the runs and their tags"
            raise DecodeError(problem, source=source.name, advice=advice)


def _images(logs: Logs, options: Options) -> Iterator[tuple[str, str, int, bytes]]:
    logs.expect(names := list(filter(filter_of(options.run), logs.names)))
    for name in names:
        reader = RunReader(IMAGES, filter_of(options.tag), logs.report)
        for block in (block for reading in logs.files(name) for block in reading(None)):
            rows = reader.read_block(block).tolist()
            for (series, step, *_), images in zip(rows, reader.values, strict=True):
                yield from ((name, reader.tags[series], step, data) for *_, data in images)


class _Folders:
    """Gives each run and tag a folder of its own."""

    def __init__(self, root: str, drafts: Drafts) -> None:
        self._root, self._make = root, drafts.make_folder
        self._known: dict[tuple[str, str, bool], str] = {}
        self._taken: Counter[tuple[str, str]] = Counter()

    def of(self, run: str, tag: str) -> str:
        if not self._known:
            self._make(self._root)
        folder = self._root
        for name in run.split("/") if run != "." else ():
            folder = self._child(folder, name, is_tag=False)
        return self._child(folder, tag, is_tag=True)

    def inside(self, location: str) -> str:
        """Refuse a link, made earlier, that a name would follow out of the root."""
        if not locations.is_url(location) and os.path.islink(location):
            root = os.path.realpath(self._root)
            if os.path.commonpath([root, os.path.realpath(location)]) != root:
                raise EncodeError(f"is a link that leads out of {self._root}", source=location)
        return location

    def _child(self, parent: str, name: str, is_tag: bool) -> str:
        if (key := (parent, name, is_tag)) not in self._known:
            safe = _safe(name)
            # Some file systems take `A` and `a`, or two spellings of `é`, for one name.
            self._taken[folded := (parent, unicodedata.normalize("NFD", safe.casefold()))] += 1
            number = f"~{self._taken[folded]}" if self._taken[folded] > 1 else ""
            self._known[key] = self.inside(locations.join(parent, safe + number))
            self._make(self._known[key])
        return self._known[key]


def _safe(name: str) -> str:
    short = name.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")
    safe = _UNSAFE.sub("_", short)
    return (
        f"_{safe}" if not safe or _DEVICE.fullmatch(safe) or _IMAGE_FILE.fullmatch(safe) else safe
    )
