"""A progress bar on standard error, for work that turns out to be long."""

import contextlib
import sys
import threading
from collections.abc import Iterator

from tfmsgs.io._files import Progress

DELAY = 1.0
_INTERVAL = 0.1


class Bar(Progress):
    """Shows itself after a delay, and only in a terminal. Quick work never imports rich."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self._label = label
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)
        if sys.stderr.isatty():
            self._thread.start()

    def stop(self) -> None:
        """Take the bar away, before other output needs the screen."""
        self._over.set()
        if self._thread.is_alive():
            self._thread.join()

    def stop_for_output(self) -> None:
        """Stop, unless standard output is a file: a pipe may lead to a pager on the same screen."""
        if sys.stdout.isatty() or not sys.stdout.seekable():
            self.stop()

    def _show(self) -> None:
        if self._over.wait(DELAY):
            return
        from rich import console, progress

        screen = console.Console(stderr=True)
        columns = (
            progress.TextColumn(self._label),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(
            *columns,
            console=screen,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            disable=not screen.is_interactive,
        ) as bar:
            task = bar.add_task("", total=None)
            while not self._over.wait(_INTERVAL):
                bar.update(task, completed=self.done, total=self.total or None, refresh=True)


@contextlib.contextmanager
def working(label: str) -> Iterator[Bar]:
    bar = Bar(label)
    try:
        yield bar
    finally:
        bar.stop()
