"""What only Windows does to us: its shells, console, names, and files that are open."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfmsgs
from tests.faults import drafts_in
from tfmsgs.io import (
    Checkpoint,
    EventWriter,
    RecordDataset,
    RecordWriter,
    read_records,
    read_scalars,
    write_checkpoint,
)
from tfmsgs.tensorflow import NodeDef

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="is about Windows")

NODE = ["--type", "NodeDef"]
ON_A_CONSOLE = """
import ctypes, msvcrt, pathlib, sys
from tfmsgs.cli import main

console = ctypes.windll.kernel32
console.SetConsoleOutputCP(437)
try:
    main(sys.argv[1:])
finally:
    screen, handle = ctypes.create_unicode_buffer(800), ctypes.c_void_p(msvcrt.get_osfhandle(1))
    console.ReadConsoleOutputCharacterW(handle, screen, 799, 0, ctypes.byref(ctypes.c_ulong()))
    pathlib.Path("screen.txt").write_text(screen.value, encoding="utf-8")
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments, stdin=b""):
    """Run it in a process of its own, with the arguments as cmd.exe leaves them."""
    line = [sys.executable, "-m", "tfmsgs", *arguments]
    done = subprocess.run(line, input=stdin, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def write(path, *records):
    Path(path).parent.mkdir(exist_ok=True)
    with RecordWriter(path) as writer:
        for record in records:
            writer.write(record)


def test_a_glob_may_have_a_drive_and_either_slash(tmp_path):
    write("data/a.tfrecord", b"a")
    write("data/b.tfrecord", b"b")
    patterns = [r"data\*.tfrecord", r"data\[ab].TFRECORD", r"**\?.tfrecord", "data/*", "data/**"]
    for pattern in (*patterns, rf"{tmp_path}\data\*", f"{tmp_path.as_posix()}/*/*"):
        assert list(read_records(pattern)) == [b"a", b"b"], pattern
    assert list(read_records(rf"\\?\{tmp_path}\data")) == [b"a", b"b"]


def test_a_run_is_named_with_forward_slashes():
    with EventWriter(r"logs\small\train") as writer:
        writer.scalar("loss", 0.5, 1)
    assert read_scalars("logs")["run"].tolist() == ["small/train"]


def test_a_wildcard_reaches_the_command_as_it_was_typed():
    write("a.tfrecord", b"a")
    write("b.tfrecord", b"b")
    command("convert", "?.tfrecord", "all.tfrecord")
    assert list(read_records("all.tfrecord")) == [b"a", b"b"]


def test_the_generator_takes_a_wildcard():
    for name in "ab":
        Path(f"{name}.proto").write_text(f'syntax = "proto3"; message {name.upper()} {{}}')
    command("generate", "*.proto", "out")
    subprocess.run([sys.executable, "-c", "from out import A, B"], check=True)


def test_binary_data_passes_through_the_standard_streams():
    data = bytes(NodeDef(name="\r\n\x1a\n"))
    binary = ["--from", "binary", "--to", "binary"]
    assert command("convert", "-", "-", *NODE, *binary, stdin=data) == data


def test_a_pipe_gets_an_escape_for_what_its_code_page_lacks(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    write("é日.tfrecord", b"a")
    assert b"\xe9\\u65e5.tfrecord" in command("verify", "é日.tfrecord")


def test_a_console_shows_letters_that_its_code_page_lacks():
    write("Łódź.tfrecord", b"a")
    line = [sys.executable, "-c", ON_A_CONSOLE, "verify", "Łódź.tfrecord"]
    subprocess.run(line, creationflags=subprocess.CREATE_NO_WINDOW, check=True)
    assert "Łódź" in Path("screen.txt").read_text(encoding="utf-8")


def test_nul_takes_an_output():
    tfmsgs.save(NodeDef(name="a"), "a.pb")
    command("convert", "a.pb", "NUL", *NODE, "--to", "json")
    assert os.listdir() == ["a.pb"]


def test_a_file_that_another_program_has_open_stays_whole_and_is_named():
    tfmsgs.save(NodeDef(name="old"), "a.pb")
    with open("a.pb", "rb"), pytest.raises(PermissionError) as caught:
        tfmsgs.save(NodeDef(name="new"), "a.pb")
    assert caught.value.filename.endswith("a.pb")
    assert (tfmsgs.load("a.pb", NodeDef).name, drafts_in(".")) == ("old", [])


def test_our_own_readers_keep_no_file_from_being_replaced():
    write_checkpoint("weights", {"w": np.ones(2**16)})
    write("a.tfrecord", b"old")
    checkpoint, dataset = Checkpoint("weights"), RecordDataset("a.tfrecord")
    write_checkpoint("weights", {"w": checkpoint["w"] * 2})
    write("a.tfrecord", dataset[0] + b"er")
    assert (Checkpoint("weights")["w"][0], list(read_records("a.tfrecord"))) == (2, [b"older"])
