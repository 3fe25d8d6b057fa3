import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tests.cli.files import GRAPH, example, write, write_log, write_records
from tests.io.framing import frame, header
from tests.shared import CORPUS, manifest, needs_shared
from tfmsgs.cli._output import terminal
from tfmsgs.io import write_checkpoint
from tfmsgs.io._files import locations

pytestmark = pytest.mark.once

DATA = "ckpt.data-00000-of-00001"


def flip(path, *offsets):
    data = bytearray(Path(path).read_bytes())
    for offset in offsets:
        data[offset] ^= 1
    write(path, data)


@pytest.fixture(autouse=True)
def files(run):
    write_records("a.tfrecord", [example(x=[1])] * 4)
    write_checkpoint("ckpt", {"a": np.int8(1), "b": np.int8(2), "c": np.int8(3)})


def test_a_folder_stands_for_all_that_can_be_checked(run):
    write_log("logs", [("loss", 0, 1)])
    write("graph.pbtxt", GRAPH)
    write("._a.tfrecord", "left by macOS")
    result = run("verify", ".")
    assert (result.status, result.err) == (0, "")
    assert result.rows == [
        ["ok", "./a.tfrecord:", "4", "records"],
        ["ok", "./ckpt:", "3", "variables"],
        ["ok", "./graph.pbtxt:", "1", "message"],
        ["ok", "./logs/events.out.tfevents.1:", "1", "record"],
    ]


def test_every_damaged_record_is_listed(run):
    size = os.path.getsize("a.tfrecord") // 4
    flip("a.tfrecord", 0, 2 * size + 14)
    result = run("verify", "a.tfrecord", "ckpt")
    summary, first, second, other = result.out.splitlines()
    assert (result.status, summary) == (1, "DAMAGED  a.tfrecord: 2 problems, 2 records intact")
    assert "record 0 at byte 0 " in first
    assert f"record 2 at byte {2 * size} fails its checksum" in second
    assert other.startswith("ok")


@pytest.mark.parametrize("function", ["read_range", "size"])
def test_a_file_that_cannot_be_opened_hides_no_damage_after_it(run, monkeypatch, function):
    def refuse(location, *others):
        if location.endswith("a.tfrecord"):
            raise PermissionError(13, "Permission denied", location)
        return real(location, *others)

    real = getattr(locations, function)
    monkeypatch.setattr(locations, function, refuse)
    flip(DATA, 0)
    result = run("verify", ".")
    assert (result.status, result.rows[0][:2]) == (2, ["DAMAGED", "./ckpt:"])
    assert "a.tfrecord: Permission denied" in result.err


def test_a_full_disk_under_the_output_ends_the_checks_of_a_folder(run, monkeypatch):
    def refuse(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(terminal, "line", refuse)
    result = run("verify", ".")
    assert (result.status, result.err.count("No space left")) == (2, 1)


def test_a_record_file_may_have_the_name_of_a_checkpoint(run):
    os.rename("a.tfrecord", "ckpt")
    assert [row[2:] for row in run("verify", ".").rows] == [["4", "records"], ["3", "variables"]]


def test_a_damaged_first_header_does_not_hide_a_file_of_any_name(run):
    os.rename("a.tfrecord", "part-0")
    flip("part-0", 0)
    result = run("verify", ".")
    assert (result.status, result.rows[1][:2]) == (1, ["DAMAGED", "./part-0:"])


def test_every_damaged_variable_is_listed(run):
    flip(DATA, 0, 2)
    result = run("verify", "ckpt.index", "--json")
    verdict = json.loads(result.out)
    assert (result.status, verdict["path"], verdict["intact"]) == (1, "ckpt", 1)
    assert [problem.split("'")[1] for problem in verdict["problems"]] == ["a", "c"]


@pytest.mark.parametrize("name", ["ckpt.index", DATA])
def test_a_missing_part_of_a_checkpoint_is_damage(run, name):
    os.remove(name)
    result = run("verify", ".")
    assert (result.status, "is missing" in result.out) == (1, True)


def test_a_path_that_cannot_be_checked_is_trouble_but_stops_nothing(run):
    os.mkdir("empty")
    for path, problem in ("empty", "holds nothing"), ("gone", "No such file"):
        result = run("verify", path, "-", stdin=Path("a.tfrecord").read_bytes())
        assert problem in result.error
        assert result.rows == [["ok", "<stdin>:", "4", "records"]]


@needs_shared
def test_all_that_tensorflow_wrote_is_intact(run):
    result = run("verify", CORPUS, "--json")
    verdicts = map(json.loads, result.out.splitlines())
    found = {each["path"]: each["intact"] for each in verdicts if each["unit"] != "message"}
    assert result.status == 0
    assert found == {
        str(CORPUS / name).removesuffix(".index").removesuffix(f"{os.sep}variables" * 2): len(
            facts.get("variables", ())
        )
        or facts["records"]
        for name, facts in manifest(CORPUS).items()
        if facts["kind"] in ("tfrecord", "events", "checkpoint_index")
    }


@pytest.mark.parametrize(("command", "status"), [("verify", 1), ("show", 2)])
def test_a_size_past_the_end_of_a_large_file_is_refused_without_holding_it(run, command, status):
    run(command, "a.tfrecord")  # imports take memory too
    write("b.tfrecord", frame(example(x=[1]).SerializeToString()) + header(2**31 - 1))
    os.truncate("b.tfrecord", 2**26)
    tracemalloc.start()
    try:
        result, peak = run(command, "b.tfrecord"), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (result.status, "record 1" in result.out + result.err) == (status, True)
    assert peak < 2**24
