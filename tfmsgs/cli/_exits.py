"""How a command ends: its status, and errors and warnings as single lines."""

from __future__ import annotations

import contextlib
import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator

import click

from tfmsgs._runtime.errors import Error
from tfmsgs.cli._output.terminal import say

FOUND = 1
"""`diff` found a difference, or `verify` found damage."""
TROUBLE = 2
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143  # as a shell reports these signals

# The library's advice, in the command's words.
_ADVICE = {
    r"give format='(\w+)'$": r"give --from \1",
    r"give ignore_unknown=True$": "give --ignore-unknown",
    r"; read it with tfmsgs\.io\.read_records$": "; give --from records",
    r"use read_records$": "give --type",
    r"; import the module that defines it$": "; --ignore-unknown skips it",
}


def run(command: Callable[[], int | None]) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), _ending_on_sigterm():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_: warn(str(message))
        try:
            return command() or 0
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
        except Exception as error:
            if os.environ.get("TFMSGS_TRACEBACK"):
                raise
            complain(error)
    return TROUBLE


@contextlib.contextmanager
def quiet_ending() -> Iterator[None]:
    """End without a word on Ctrl-C, or when the reader of the output has had enough."""
    try:
        yield
        sys.stdout.flush()
    except KeyboardInterrupt:
        raise click.exceptions.Exit(_INTERRUPTED) from None
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try once more on its way out, and complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise click.exceptions.Exit(_PIPE_CLOSED) from None
        raise


@contextlib.contextmanager
def _ending_on_sigterm() -> Iterator[None]:
    """Unwind, so that the draft of an output file is removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def warn(text: str) -> None:
    say(_reworded(text), "warning", "yellow")


def complain(error: Exception) -> None:
    say(_reworded(_explained(error)), "error", "red")


def _explained(error: Exception) -> str:
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "tfmsgs"
        return f"{error.format_message().rstrip('.')} (see `{command} --help`)"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, Error | ImportError | click.ClickException):
        return str(error)
    return f"{type(error).__name__}: {error} (TFMSGS_TRACEBACK=1 shows where)"


def _reworded(text: str) -> str:
    for library, command in _ADVICE.items():
        text = re.sub(library, command, text)
    return text
