"""Replace files all at once, or not at all."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple, Self

from tfmsgs.io._files import locations
from tfmsgs.io._files.local import Path
from tfmsgs.io._files.locations import Location
from tfmsgs.io._files.remote import Url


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
    file: str
    backup: str


class Drafts:
    """Files that take their places together, in the order of opening, if the block ends well.

    Drafts are local files, also for URLs. If one cannot be put in place, the old files come back.
    """

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._publish()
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
        hidden = f".tfmsgs-{os.urandom(8).hex()}"
        draft = _Draft(
            place.location,
            target,
            os.path.join(target.draft_folder(), f"{hidden}.tmp"),
            locations.join(target.split()[0], f"{hidden}.old"),
        )
        self._drafts.append(draft)  # before the file exists, so that no interrupt can orphan it
        mode = target.draft_mode()
        with (
            _named(draft),
            open(draft.file, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
        ):
            yield file
            file.flush()
            os.fsync(file.fileno())

    def _publish(self) -> None:
        if len(self._drafts) == 1:
            with _named(draft := self._drafts[0]):
                draft.target.publish(draft.file)
            return
        old = {draft for draft in self._drafts if draft.target.exists()}
        begun: list[_Draft] = []
        try:
            for draft in self._drafts:
                with _named(draft):
                    begun.append(draft)
                    if draft in old:
                        draft.target.back_up(draft.backup)
                    draft.target.publish(draft.file)
        except BaseException:
            # Should this fail too, the backups stay: they may be the only copy.
            _finishing(lambda: _undo(begun, old))
            raise
        _finishing(lambda: _remove([draft.backup for draft in old]))

    def _remove_drafts(self) -> None:
        _remove([draft.file for draft in self._drafts])


def _undo(begun: list[_Draft], old: set[_Draft]) -> None:
    for draft in reversed(begun):
        if draft not in old:
            _remove([draft.target.location])
        elif locations.exists(draft.backup):
            draft.target.restore(draft.backup)
            _remove([draft.backup])  # renaming one link of a file to another leaves both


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
        if error.filename == draft.file:
            raise type(error)(error.errno, error.strerror, draft.name) from None
        raise
