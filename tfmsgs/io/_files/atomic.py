"""Replace files all at once, or not at all."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple, Self

from tfmsgs._runtime.errors import Error
from tfmsgs.io._files import locations
from tfmsgs.io._files.local import Path
from tfmsgs.io._files.locations import Location
from tfmsgs.io._files.remote import Url

_LONGEST_NAME = 200  # in bytes; file systems take 255


@contextlib.contextmanager
def replacing(location: Location) -> Iterator[IO[bytes]]:
    """Yield a binary file that takes the place of a path or URL if the block ends without an error.

    The old file's permissions and owner carry over, and a symbolic link keeps pointing at the
    new file. A device or a pipe cannot be replaced, so it is written directly.
    """
    with Drafts() as drafts, drafts.open(location) as file:
        yield file


class _Draft(NamedTuple):
    name: str
    """What the caller called the target."""
    target: Path | Url
    file: str | None
    """None where the target is to go."""
    backup: str


class MixedFilesError(Error, OSError):
    """A write failed, and not every old file could be put back."""


class Drafts:
    """Files that take their places together, in the order of opening, if the block ends well.

    Drafts are local files, also for URLs. If one cannot be put in place, the old files come back.
    """

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._folders: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._publish()
                self._folders.clear()
        finally:
            _finishing(self._remove_drafts)

    @contextlib.contextmanager
    def open(self, location: Location) -> Iterator[IO[bytes]]:
        """Yield the draft of a file. Several may be open at once."""
        place = locations.at(location)
        target = place.target()
        if target is None:
            with locations.naming(location), place.open("wb") as file:
                yield file
            return
        path = os.path.join(target.draft_folder(), f"{_hidden_name()}.tmp")
        draft = _Draft(place.location, target, path, _backup_of(target))
        self._drafts.append(draft)  # before the file exists, so that no interrupt can orphan it
        mode = target.draft_mode()
        with (
            _named(draft),
            open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
        ):
            yield file
            file.flush()
            os.fsync(file.fileno())

    def make_folder(self, folder: str) -> None:
        """Create a folder and its parents. On this machine, they go again if the block fails."""
        way, at = os.path.abspath(folder), len(self._folders)
        while not (locations.is_url(folder) or os.path.lexists(way) or way == os.path.dirname(way)):
            self._folders.insert(at, way)
            way = os.path.dirname(way)
        locations.make_folder(folder)

    def remove(self, location: Location) -> None:
        """Have an old file go as the drafts take their places. Of a link, only the link goes."""
        place = locations.at(location)
        self._drafts.append(_Draft(place.location, place, None, _backup_of(place)))

    def _publish(self) -> None:
        drafts = self._drafts
        for draft in drafts:
            if draft.file:
                with _named(draft):
                    draft.target.stage(draft.file)
        if len(drafts) == 1 and (file := drafts[0].file):
            with _named(drafts[0]):
                return drafts[0].target.swap_in(file)
        old = {draft: stamp for draft in drafts if (stamp := _stamp(draft.target.location))}
        begun: list[_Draft] = []
        try:
            for draft in drafts:
                with _named(draft):
                    begun.append(draft)
                    if draft in old:
                        draft.target.back_up(draft.backup)
                    if draft.file:
                        draft.target.swap_in(draft.file)
                    elif draft in old and _stamp(draft.target.location):
                        draft.target.remove()
        except BaseException as error:
            _finishing(lambda: _undo(begun, old))
            if begun:
                _tell_of_mixture(error, begun, old)
            raise
        _finishing(lambda: _remove([draft.backup for draft in old]))

    def _remove_drafts(self) -> None:
        for draft in self._drafts:
            if draft.file:
                _remove([draft.file])
                draft.target.unstage(draft.file)
        for folder in reversed(self._folders):
            with contextlib.suppress(OSError):
                os.rmdir(folder)


def _hidden_name() -> str:
    return f".tfmsgs-{os.urandom(8).hex()}"


def _backup_of(target: Path | Url) -> str:
    """A backup's name tells what it was, as far as a name has room."""
    folder, name = target.split()
    short = os.fsencode(name)[-_LONGEST_NAME:].decode(errors="ignore")
    return locations.join(folder, f"{_hidden_name()}.{short}.old")


def _stamp(location: str) -> tuple[int, str] | None:
    """Unlike `exists`, this does not take a store that is out of reach for an empty one."""
    try:
        return locations.stamp(location)
    except FileNotFoundError:
        return None


def _undo(begun: list[_Draft], old: dict[_Draft, tuple[int, str]]) -> None:
    """Put back every file that can be, and leave the others in `begun`."""
    for draft in begun[::-1]:
        with contextlib.suppress(OSError):
            if draft not in old:
                if _stamp(draft.target.location):
                    draft.target.remove()
            elif _stamp(draft.backup):
                _restore(draft, old[draft])
            _remove([draft.backup])
            begun.remove(draft)


def _restore(draft: _Draft, before: tuple[int, str]) -> None:
    try:
        draft.target.restore(draft.backup)
    except OSError:  # what refused the new file refuses the old one too, which is then still there
        if not before[1] or _stamp(draft.target.location) != before:
            raise


def _tell_of_mixture(
    error: BaseException, left: list[_Draft], old: dict[_Draft, tuple[int, str]]
) -> None:
    files = (
        f"{draft.name} (its old version is {draft.backup}, if that is there)"
        if draft in old
        else f"{draft.name} (which was not there before)"
        for draft in left
    )
    problem = f"these files could not be put back, and may be new or missing: {', '.join(files)}"
    if isinstance(error, Exception):
        raise MixedFilesError(f"{error}; {problem}") from error
    error.add_note(problem)


def _remove(files: list[str]) -> None:
    for file in files:
        with contextlib.suppress(OSError):
            locations.at(file).remove()


def _finishing(step: Callable[[], None]) -> None:
    """Take a step that can be repeated to its end, even if Ctrl-C comes in the middle."""
    try:
        step()
    except (KeyboardInterrupt, SystemExit):
        step()
        raise


@contextlib.contextmanager
def _named(draft: _Draft) -> Iterator[None]:
    """Report errors under the name that the caller knows."""
    try:
        with locations.naming(draft.name):
            yield
    except OSError as error:
        if draft.file and error.filename == draft.file:
            raise type(error)(error.errno, error.strerror, draft.name) from None
        raise
