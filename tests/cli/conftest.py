import io
import json
import sys
from typing import NamedTuple

import pytest

from tests.platforms.gaps import with_slashes
from tfmsgs.cli import main


class Result(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return with_slashes(self.data.decode())

    @property
    def rows(self):
        """The words of each line."""
        return [line.split() for line in self.out.splitlines()]

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The one line of a command that was in trouble."""
        assert self.status == 2
        [line] = self.err.splitlines()
        assert line.startswith("tfmsgs: error: ")
        assert "TFMSGS_TRACEBACK" not in line
        return line.removeprefix("tfmsgs: error: ")


class Stream(io.TextIOWrapper):
    def __init__(self, data=b"", terminal=False):
        super().__init__(io.BytesIO(data), encoding="utf-8", newline="\n", write_through=True)
        self.terminal = terminal

    def isatty(self):
        return self.terminal


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def run(*arguments, stdin=b"", terminal=False):
        out, err = Stream(terminal=terminal), Stream(terminal=terminal)
        with monkeypatch.context() as patch:
            for name, stream in ("stdin", Stream(stdin)), ("stdout", out), ("stderr", err):
                patch.setattr(sys, name, stream)
            with pytest.raises(SystemExit) as ending:
                main(list(map(str, arguments)))
        said = with_slashes(err.buffer.getvalue().decode())
        return Result(ending.value.code, out.buffer.getvalue(), said)

    return run
