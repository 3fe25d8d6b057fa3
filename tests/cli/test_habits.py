"""What every command does: help, errors, terminals, pipes and signals."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tfmsgs
from tests.cli.files import (
    CHECKPOINTS,
    GRAPH,
    SAVED_MODEL,
    example,
    message,
    write,
    write_log,
    write_message,
    write_records,
)
from tests.shared import ROOT
from tfmsgs.cli._inputs import identify
from tfmsgs.cli._output import progress

pytestmark = pytest.mark.once

COMMANDS = [
    "show",
    "convert",
    "diff",
    "scalars",
    "verify",
    "scan",
    "describe",
    "predict",
    "generate",
]
HOSTILE = "[red]a\x1b]0;title\x07\x9b2J\u202e\u2028\r\nb"
STYLE = re.compile(r"\x1b\[\d+m")


def start(*arguments, flags=(), **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | options.pop("env", {})
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command = [sys.executable, *flags, "-m", "tfmsgs", *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **options)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(run, command):
    assert f"Examples:\n    tfmsgs {command} " in run(command, "--help").out
    assert re.search(rf"^  {command} +\w.*\w\.$", run("-h").out, re.MULTILINE)


def test_the_version_is_that_of_the_package_and_names_the_codec(run):
    codec = {"c": "C", "python": "Python"}[tfmsgs.CODEC]
    assert run("--version") == (0, f"tfmsgs {tfmsgs.__version__} ({codec} codec)\n".encode(), "")


def test_a_mistake_in_the_arguments_is_one_line(run):
    assert "did you mean 'show'?" in run("shwo").error
    assert run("show").error.endswith("(see `tfmsgs show --help`)")
    assert "--json" in run("show", "a", "--jsno").error
    assert "Commands:" in run().err


@pytest.mark.parametrize(
    ("words", "choice"),
    [
        ("scal", "scalars"),
        ("show --type FailureRe", "FailureResult"),
        ("convert --to pa", "parquet"),
    ],
)
def test_the_shell_completes_commands_types_and_formats(run, monkeypatch, words, choice):
    monkeypatch.setenv("_TFMSGS_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"tfmsgs {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    assert run().out == f"plain,{choice}\n"


def test_colour_is_for_a_terminal_that_wants_it(run, monkeypatch):
    write("a.pbtxt", GRAPH)
    piped, coloured = run("show", "a.pbtxt").out, run("show", "a.pbtxt", terminal=True).out
    assert STYLE.sub("", coloured) == piped != coloured
    monkeypatch.setenv("NO_COLOR", "1")
    assert run("show", "a.pbtxt", terminal=True).out == piped
    assert "\x1b" not in run("show", "gone", terminal=True).err


def test_only_the_screen_gets_a_shortened_summary(run):
    names = [f"{'層' * 60}/{number:02}" for number in range(60)]
    tfmsgs.io.write_checkpoint("a", dict.fromkeys(names, 1))
    for result in run("show", "a"), run("show", "a", "--all", terminal=True):
        assert [row[0] for row in result.rows[-60:]] == names
    lines = STYLE.sub("", run("show", "a", terminal=True).out).splitlines()
    assert lines[-3:] == [
        "  ... and 10 more",
        "",
        "Shortened for the screen; --all shows everything.",
    ]
    assert "層/49 " in lines[-4]
    assert max(len(line) + line.count("層") for line in lines) in (79, 80)


@pytest.mark.parametrize("terminal", [False, True])
def test_names_from_a_file_stay_text(run, terminal):
    graph = message("GraphDef", GRAPH)
    graph.node.add(name="last", op="Mul")
    graph.node.add(name=HOSTILE, op=HOSTILE)
    write("a.pb", graph.SerializeToString())
    write_records(HOSTILE, [example(**{HOSTILE: [1]})])
    write_log("logs", [(HOSTILE, 0, 1)])
    commands = [
        *(["show", name, "--all"] for name in ("a.pb", HOSTILE, "logs", f"{HOSTILE}.gone")),
        ["show", "a.pb", "--json"],
        ["diff", "a.pb", write("b.pbtxt", GRAPH)],
        ["verify", HOSTILE],
        ["scalars", "logs"],
    ]
    if terminal:  # in a pipe these are data, and stay exact
        commands += [["convert", "a.pb", "-"], ["convert", HOSTILE, "-"]]
    for arguments in commands:
        result = run(*arguments, terminal=terminal)
        text = STYLE.sub("", result.out + result.err)
        assert "[red]a\\" in text, arguments
        assert all(line.isprintable() and line[:1] != "b" for line in text.split("\n")), arguments


def test_binary_output_is_kept_from_a_terminal(run):
    result = run("convert", write("a.pbtxt", GRAPH), "-", "--to", "binary", terminal=True)
    assert (result.status, result.data) == (2, b"")
    assert "took a.pbtxt for tensorflow.GraphDef (text)" in result.err


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_has_a_progress_bar_in_a_terminal_only(run, monkeypatch, terminal):
    advance = progress.Bar.advance

    def slowly(self, size):
        advance(self, size)
        deadline = time.monotonic() + (10 if terminal else 0.1)
        while b"100%" not in sys.stderr.buffer.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)

    monkeypatch.setattr(progress.Bar, "advance", slowly)
    monkeypatch.setattr(progress, "DELAY", 0)
    result = run("verify", write_records("a", [example(x=[1])]), terminal=terminal)
    assert result.rows == [["ok", "a:", "1", "record"]]
    assert "100%" in result.err if terminal else result.err == ""


def test_an_unforeseen_error_is_one_line_too(run, monkeypatch):
    monkeypatch.setattr(identify.Opener, "open", lambda *_: 1 / 0)
    line = "tfmsgs: error: ZeroDivisionError: division by zero (TFMSGS_TRACEBACK=1 shows where)\n"
    assert run("show", "a") == (2, b"", line)
    monkeypatch.setenv("TFMSGS_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        run("show", "a")


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGHUP", 129), ("SIGTERM", 143)])
def test_a_signal_ends_the_command_quietly_and_leaves_the_old_file(run, monkeypatch, name, status):
    ending = getattr(signal, name)
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(ending))
    # A background job ignores SIGINT, and one under nohup SIGHUP.
    usual = signal.default_int_handler if ending == signal.SIGINT else signal.SIG_DFL
    before = signal.signal(ending, usual)
    try:
        assert run("convert", write("a.pbtxt", GRAPH), write("b.pb", "old")) == (status, b"", "")
    finally:
        signal.signal(ending, before)
    assert (sorted(os.listdir()), Path("b.pb").read_text()) == (["a.pbtxt", "b.pb"], "old")


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with start("show", CHECKPOINTS / "plain", stdout=writer) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe_may_be_named_by_its_path(run):
    reader, writer = os.pipe()
    os.write(writer, GRAPH.encode())
    os.close(writer)
    assert run("show", f"/dev/fd/{reader}", "--json").json["nodes"] == 4
    os.close(reader)


def test_showing_a_model_imports_nothing_heavy_and_suits_an_ascii_stream(tmp_path):
    path = write_message(tmp_path / "é" / "saved_model.pb", "SavedModel", SAVED_MODEL)
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    with start("show", path.parent, flags=["-X", "importtime"], env=ascii_only) as process:
        out, imports = process.communicate()
    assert b"\\xe9: tensorflow.SavedModel" in out
    modules = {line.split()[-1] for line in imports.decode().splitlines()}
    assert "click" in modules
    assert not modules & {"numpy", "rich", "google.protobuf", "tfmsgs.xla", "tfmsgs.serving"}


def test_a_warning_is_given_once_however_often_a_folder_is_searched(run):
    write_log("logs", [("loss", 0, 1)])
    os.symlink(".", "logs/again")
    assert run("show", "logs").err.count("again: passed over") == 1
