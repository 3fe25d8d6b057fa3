"""Outputs lose nothing: not to a full disk, an interrupt, a shell's redirection or each other."""

import os
import pkgutil
import shutil
import signal
from pathlib import Path

import pytest

import tfmsgs
from tests.cli.files import GRAPH, example, write, write_log, write_message, write_records
from tests.cli.test_habits import HOSTILE, start
from tests.faults import each_fault
from tests.xla_samples import BEFORE, DATA
from tfmsgs.cli._inputs.formats import FORMATS, WRITTEN
from tfmsgs.cli._show.kinds import KINDS

pytestmark = pytest.mark.once

PICTURES = "svg", "png"
CONVERSIONS = {
    "text": ["g.pb", "out/a.pbtxt"],
    "json": ["g.pb", "out/a.json"],
    "binary": ["g.pb", "out/a.pb"],
    "jsonl": ["r.tfrecord", "out/a.jsonl"],
    "records": ["r.tfrecord", "out/a.tfrecord.gz"],
    "shards": ["r.tfrecord", "out/a.tfrecord", "--shards", "2"],
    "parquet": ["r.tfrecord", "out/a.parquet"],
    "trace": ["h.xplane.pb", "out/a.trace.json"],
    "csv": ["h.xplane.pb", "out/a.csv"],
    "hlo": [DATA / "relu" / BEFORE, "out/a.hlo"],
    "safetensors": ["ck/m", "out/a.safetensors"],
    "npz": ["ck/m", "out/a.npz"],
    "checkpoint": ["ck/m", "out/a.ckpt"],
    "dot": ["g.pb", "out/a.dot"],
    "svg": ["g.pb", "out/a.svg"],
    "png": ["g.pb", "out/a.png"],
}


@pytest.fixture
def inputs(run):
    write_message("g.pb", "GraphDef", GRAPH)
    write_records("r.tfrecord", [example(x=[number]) for number in range(3)])
    write_message("h.xplane.pb", "tensorflow.profiler.XSpace", 'planes { name: "/host:CPU" }')
    tfmsgs.io.write_checkpoint("ck/m", {"kernel": [1.0, 2.0]})
    write_log("logs", [("loss", step, 1) for step in range(50)])


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_every_format_is_tried_with_faults():
    assert set(WRITTEN) - set(CONVERSIONS) == {"images", "logs"}  # which test_runs.py tries


def test_every_function_that_the_tables_name_exists():
    places = [f"_inputs.{row.reader}" for row in FORMATS.values() if row.reader]
    places += [f"_convert.{row.writer}" for row in FORMATS.values() if row.writer]
    places += [f"_show.{place}" for kind in KINDS.values() for place in (kind.facts, kind.view)]
    for place in places:
        assert callable(pkgutil.resolve_name(f"tfmsgs.cli.{place}"))


@pytest.mark.parametrize(
    "format", [pytest.param(f, marks=[pytest.mark.slow] * (f in PICTURES)) for f in CONVERSIONS]
)
def test_a_fault_at_any_step_leaves_the_old_output_or_the_new(run, inputs, monkeypatch, format):
    if format in PICTURES and not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    monkeypatch.setattr(os, "fsync", lambda _: None)
    os.mkdir("out")
    assert run("convert", *CONVERSIONS[format]) == (0, b"", "")
    new = contents("out")
    old = dict.fromkeys(new, b"old")
    for fault in each_fault(raises=False):
        for path, data in old.items():
            path.write_bytes(data)
        with fault:
            result = run("convert", *CONVERSIONS[format])
        if result.status == 0:
            assert contents("out") == new, fault
            assert not fault.fired or fault.fired.endswith("link"), fault  # then it renames
        else:
            assert contents("out") in (old, new), fault
            if not isinstance(fault.error, OSError):
                assert result == (130, b"", ""), fault
            else:  # a picture's fault may be in the pipe to Graphviz, which has no name
                assert result.error.startswith("" if format in PICTURES else "out/"), fault


@pytest.mark.parametrize(
    "arguments",
    [
        ["convert", "p-*.tfrecord", "p-all.tfrecord"],
        ["convert", ".", "p-all.tfrecord"],
        ["convert", "p-*.tfrecord", "link.tfrecord"],
        ["convert", "r.tfrecord", "r.tfrecord", "--to", "parquet"],
        ["convert", "g.pb", "g.pb", "--to", "dot"],
        ["convert", "ck", "ck/m.index", "--to", "npz"],
        ["convert", "ck/m", "./ck/../ck/m.data-00000-of-00001", "--to", "safetensors"],
        ["scalars", "logs", "-o", "logs/events.out.tfevents.1"],
    ],
    ids=" ".join,
)
def test_an_output_that_is_also_an_input_is_refused(run, inputs, arguments):
    shutil.copy("r.tfrecord", "p-1.tfrecord")
    assert run("convert", "p-*.tfrecord", "p-all.tfrecord").status == 0
    os.symlink("p-1.tfrecord", "link.tfrecord")
    if arguments[1] == ".":
        shutil.rmtree("ck")
        shutil.rmtree("logs")
    before = contents(".")
    assert "is also an input" in run(*arguments).error
    assert contents(".") == before


@pytest.mark.parametrize("name", ["g.pb", "r.tfrecord"])
def test_a_file_may_be_written_back_to_itself(run, inputs, name):
    before = Path(name).read_bytes()
    assert run("convert", name, name) == (0, b"", "")
    assert Path(name).read_bytes() == before


def test_an_option_of_another_format_is_refused(run, inputs):
    assert run("convert", "g.pb", "a.json", "--depth", "2").error.startswith(
        "--depth does not apply to json, only to dot"
    )
    assert "OLD=NEW" in run("convert", "ck", "a.npz", "--rename", "a").error
    result = run("convert", "r.tfrecord", "a.jsonl", "--lists")
    assert (result.status, "error: --lists does not apply" in result.err) == (2, True)


def test_a_name_that_ends_in_a_slash_makes_no_file(run, inputs):
    assert run("convert", "g.pb", "new/", "--to", "text").error == "new/: Is a directory"
    assert not os.path.exists("new")


def finish(*arguments, **options):
    with start(*arguments, **options) as process:
        return process.communicate()[1], process.returncode


@pytest.mark.parametrize(
    ("unbuffered", "arguments"),
    [
        ("1", ["convert", "g.pb", "-"]),
        ("1", ["show", "g.pb", "--json"]),
        ("1", ["scalars", "logs"]),
        ("1", ["--help"]),
        ("", ["convert", "g.pb", "-"]),
    ],
)
def test_standard_output_that_is_cut_short_is_trouble(inputs, unbuffered, arguments):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    environment = {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    with open("out", "wb") as out:
        ending = finish(*arguments, stdout=out, env=environment, preexec_fn=limit)
    assert ending == (b"tfmsgs: error: <stdout>: File too large\n", 2)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_the_shell_may_append_standard_output_to_a_file_but_not_to_an_input(run, inputs):
    lines = run("convert", "r.tfrecord", "-").data
    with open(write("all.jsonl", lines), "ab") as log:
        assert finish("convert", "r.tfrecord", "/dev/stdout", stdout=log) == (b"", 0)
        error, status = finish("convert", "all.jsonl", "-", stdout=log)
    assert (status, b"<stdout>: is also an input" in error) == (2, True)
    assert Path("all.jsonl").read_bytes() == lines * 2


@pytest.mark.parametrize(
    ("closed", "arguments", "status"),
    [
        (2, ["show", "gone"], 2),
        (1, ["show", "g.pb"], 2),
        (1, ["convert", "g.pb", "a.pbtxt"], 0),
        (0, ["show", "-"], 2),
    ],
)
def test_a_closed_stream_is_trouble_only_if_it_is_needed(inputs, closed, arguments, status):
    error, actual = finish(*arguments, preexec_fn=lambda: os.close(closed))
    assert (actual, b"TRACEBACK" in error.upper()) == (status, False)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_error_that_cannot_be_told_is_still_trouble(inputs):
    with open("/dev/full", "wb") as full:
        assert finish("show", "gone", stderr=full) == (None, 2)


def test_a_hang_up_that_is_ignored_stays_so(run, inputs, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGHUP))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert run("convert", "g.pb", "a.pb") == (0, b"", "")
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_terminal_gets_no_controls_under_any_name(run, format):
    tfmsgs.save(tfmsgs.find("tensorflow.NodeDef")(name=HOSTILE + "\xa0層"), "a.pb")
    screen, device = os.openpty()
    arguments = "convert", "a.pb", os.ttyname(device), "--type", "NodeDef", "--to"
    assert run(*arguments, format).status == 0
    text = os.read(screen, 1000).decode()
    assert "binary output" in run(*arguments, "binary").error
    os.close(screen)
    os.close(device)
    assert not set(text) & set("\x1b\x07\x9b\u202e\u2028")
    parse = getattr(tfmsgs.find("tensorflow.NodeDef"), f"from_{format}")
    assert parse(text).name == HOSTILE + "\xa0層"
