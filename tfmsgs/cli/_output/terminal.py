"""Writing for a person or for a pipe. All text passes through `plain` on its way out."""

import codecs
import contextlib
import json
import math
import os
import re
import sys
from collections.abc import Iterator
from typing import IO, Any, TextIO, cast

import click

# Controls, line breaks, marks that turn the direction of text, and bytes that were not UTF-8.
# Other spaces and joiners are part of ordinary writing.
_CONTROL = re.compile(
    r"[\0-\x1f\x7f-\x9f\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_PASSWORD = re.compile(r"(://[^/:@\s]{0,200}:)[^/\s]{1,200}@")


def plain(text: str) -> str:
    """Spell out whatever a terminal would obey, such as ESC or a line break."""
    return text if text.isprintable() else _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def styled(text: str, stream: TextIO, **style: Any) -> str:
    wanted = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return click.style(text, **style) if style and wanted else text


def line(text: str = "", **style: Any) -> None:
    sys.stdout.write(styled(plain(text), sys.stdout, **style) + "\n")


def say(text: str, label: str = "", colour: str | None = None) -> None:
    """Write one line to standard error, which often ends in a log: so no URL keeps its password."""
    text = _PASSWORD.sub(r"\1***@", text)
    start = styled(f"{label}: ", sys.stderr, fg=colour, bold=True) if label else ""
    with contextlib.suppress(OSError):  # there is nowhere else to say it; the status still tells
        sys.stderr.write(f"tfmsgs: {start}{plain(text)}\n")


def took(name: str, title: str) -> None:
    """Tell a person what an input was taken for. A script hears nothing."""
    if sys.stderr.isatty():
        say(f"took {name} for {title}")


def to_json(value: object, indent: int | None = 2) -> str:
    """Return strict JSON in ASCII. As in ProtoJSON, `"NaN"` and `"Infinity"` are strings."""
    try:
        return json.dumps(value, indent=indent, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value), indent=indent)


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: object) -> None:
    sys.stdout.write(to_json(value) + "\n")


def dash_for_stdout(location: str) -> str:
    """Return `-` for a name such as `/dev/stdout`, and any other location as it is."""
    from tfmsgs.io._files import locations

    return "-" if locations.at(location).descriptor() == 1 else location


@contextlib.contextmanager
def output(location: str, *, is_text: bool, packs: bool = True) -> Iterator[IO[bytes]]:
    """Yield standard output for `-`, or else a file that is replaced only on success.

    With `packs`, a name that ends in `.gz` gets gzip.
    """
    from tfmsgs.io._files import gzipped, locations, replacing

    if packs and gzipped.is_promised(locations.split(location)[1]):
        with output(location, is_text=False, packs=False) as file, gzipped.writing(file) as packed:
            yield packed
        return
    is_stdout = dash_for_stdout(location) == "-"
    with contextlib.nullcontext(sys.stdout.buffer) if is_stdout else replacing(location) as file:
        if not (sys.stdout if is_stdout else file).isatty():
            yield file
        elif is_text:
            encoding = sys.stdout.encoding if is_stdout else "utf-8"
            yield cast("IO[bytes]", _Screen(file, encoding))
        else:
            raise click.UsageError(
                "binary output would garble the terminal; name a file, or redirect it"
            )


class _Screen:
    """Takes JSON or text, whose strings may hold any Unicode, and escapes the controls in it."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._file = file
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder("utf-8")()

    def write(self, data: bytes) -> None:
        text = _CONTROL.sub(_json_escape, self._decoder.decode(data))
        self._file.write(text.encode(self._encoding, "backslashreplace"))
        self.flush()

    def flush(self) -> None:
        self._file.flush()


def _json_escape(control: re.Match[str]) -> str:
    return control[0] if control[0] == "\n" else f"\\u{ord(control[0]):04x}"
