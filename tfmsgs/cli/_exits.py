"""How a command ends: its status, and errors and warnings as single lines."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator

import click

from tfmsgs._runtime.errors import DecodeError, Error, LocatedError
from tfmsgs.cli import _streams
from tfmsgs.cli._output.terminal import say

FOUND = 1
"""`diff` found a difference, `verify` damage, or `scan` an op."""
TROUBLE = 2
_SIGNALLED = 128  # a shell reports a signal as this plus its number
_PIPE_CLOSED = _SIGNALLED + 13


def run(command: Callable[[], int | None]) -> int:
    """Run a command, and return its exit status."""
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: object, **__: object) -> None:
        """A command may go through one folder several times."""
        if str(message) not in shown:
            shown.add(str(message))
            warn(message)

    with _streams.dependable(), warnings.catch_warnings(), _unwinding_on_signals():
        warnings.simplefilter("default", UserWarning)
        warnings.simplefilter("ignore", DeprecationWarning)  # some libraries make it both
        warnings.showwarning = show_once
        try:
            return command() or 0
        except click.exceptions.NoArgsIsHelpError as error:
            with contextlib.suppress(OSError):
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
    except KeyboardInterrupt as error:
        for note in getattr(error, "__notes__", ()):  # files that could not be put back
            say(note, "error", "red")
        raise click.exceptions.Exit(_SIGNALLED + signal.SIGINT) from None
    except BrokenPipeError:
        raise click.exceptions.Exit(_PIPE_CLOSED) from None


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Unwind, so that the draft of an output file is removed. What `nohup` ignores stays so."""
    with contextlib.ExitStack() as handlers:
        is_main = threading.current_thread() is threading.main_thread()
        for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU") if is_main else ():
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                before = signal.signal(number, lambda number, _: sys.exit(_SIGNALLED + number))
                handlers.callback(signal.signal, number, before)
        yield


def warn(warning: Warning | str) -> None:
    """A warning may wrap an error that was passed over."""
    cause = warning.args[0] if isinstance(warning, Warning) and warning.args else None
    say(_explained(cause) if isinstance(cause, Exception) else str(warning), "warning", "yellow")


def complain(error: Exception) -> None:
    say(_explained(error), "error", "red")


def _explained(error: Exception) -> str:
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "tfmsgs"
        return f"{error.format_message().rstrip('.')} (see `{command} --help`)"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, LocatedError) and (advice := _own_advice(error)):
        error.advice = advice
    if isinstance(error, Error | ImportError | click.ClickException):
        return " ".join([str(error), *(f"({note})" for note in _notes(error))])
    return f"{type(error).__name__}: {error} (TFMSGS_TRACEBACK=1 shows where)"


def _notes(error: Exception) -> list[str]:
    from tfmsgs.io._records import SKIP_IT, RecordError

    notes = [note for note in getattr(error, "__notes__", ()) if note != SKIP_IT]
    if isinstance(error, RecordError) and "--skip-damage" not in (error.advice or ""):
        notes.append("--skip-damage passes over it")
    return notes


def _own_advice(error: LocatedError) -> str | None:
    """Name a flag of the command where the library names an argument."""
    from tfmsgs._runtime.formats.reading import unknown_name
    from tfmsgs.io._messages import advice

    if isinstance(error, DecodeError) and unknown_name(error) == "payload":
        return "give its schema with --proto, or skip it with --ignore-unknown"
    flags = {text: f"give --from {format}" for format, text in advice.GIVE_FORMAT.items()}
    flags[advice.IGNORE_UNKNOWN] = "to read it anyway, give --ignore-unknown"
    flags[advice.DROP_UNKNOWN] = "to lose them, give --ignore-unknown"
    flags[advice.READ_RECORDS] = "give --from records"
    return flags.get(error.advice or "")
