"""Fault injection for writers: Ctrl-C or a full disk, before and after each step in turn.

    for fault in each_fault():
        write_the_old_version()
        with fault:
            write_the_new_version()
        assert read() in (old, new) if fault.fired else read() == new
        assert drafts_in(folder) == []

A step is a write, flush, sync or close of a binary file from `open`, a rename or a link.
"""

import builtins
import contextlib
import errno
import functools
import io
import itertools
import os
from pathlib import Path
from unittest import mock

ERRORS = (KeyboardInterrupt, lambda: OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))


def each_fault(*, raises=True):
    """Yield a fault for every point of a job, and at last one that never fires.

    With `raises=False` the job may deal with the error itself, as the command does.
    """
    for make_error in ERRORS:
        for point in itertools.count():
            fault = Fault(point, make_error(), raises)
            yield fault
            if not fault.fired:
                assert point > 0, "the job wrote nothing through a file that can fail"
                break


def drafts_in(folder):
    return sorted(path.name for path in Path(folder).rglob(".tfmsgs-*"))


@contextlib.contextmanager
def disk_full_at(size):
    """Let no file grow past a size. The write that would is torn, as on a real disk."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


class Fault(contextlib.ExitStack):
    """Raises one error at one point of its `with` block, and swallows it at the end."""

    def __init__(self, point, error, raises):
        super().__init__()
        self.error, self.fired = error, None
        self._left, self._raises, self._armed = point, raises, False

    def __repr__(self):
        return f"<{type(self.error).__name__} {self.fired}>"

    def __enter__(self):
        for name in ("replace", "rename", "link", "fsync", "write"):
            self.enter_context(mock.patch.object(os, name, self._faulty(getattr(os, name))))
        opener = self._opener()
        for module in (builtins, io):
            self.enter_context(mock.patch.object(module, "open", opener))
        self._armed = True
        return self

    def __exit__(self, kind, error, traceback):
        self._armed = False
        super().__exit__(None, None, None)
        # Where a link fails, a rename takes its place.
        if self.fired and self._raises and not self.fired.endswith("link"):
            assert kind is not None, f"{self} was swallowed"
        return bool(self.fired) and isinstance(error, type(self.error))

    def _pass(self, point):
        if self._armed:
            self._left -= 1
            if self._left == -1:
                self.fired = point
                raise self.error

    def _faulty(self, step):
        @functools.wraps(step)
        def faulty(*arguments, **options):
            if getattr(arguments[0], "_finalizing", False):  # nobody could hear of the error
                return step(*arguments, **options)
            # A real close that fails still closes, without which Windows cannot remove the file.
            if not (os.name == "nt" and step.__name__ == "close"):
                self._pass(f"before {step.__name__}")
            result = step(*arguments, **options)
            self._pass(f"after {step.__name__}")
            return result

        return faulty

    def _opener(self):
        def subclass(base):
            steps = ("write", "close") if base is io.FileIO else ("write", "flush", "close")
            return type(base.__name__, (base,), {s: self._faulty(getattr(base, s)) for s in steps})

        real = io.open

        def faulty_open(file, mode="r", buffering=-1, *rest, closefd=True, opener=None, **options):
            if "b" not in mode or mode in ("rb", "br"):
                return real(file, mode, buffering, *rest, closefd=closefd, opener=opener, **options)
            if buffering == 0:
                return subclass(io.FileIO)(file, mode, closefd, opener)
            raw = io.FileIO(file, mode, closefd, opener)
            return subclass(io.BufferedRandom if "+" in mode else io.BufferedWriter)(raw)

        return faulty_open
