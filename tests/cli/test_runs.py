"""`scalars --summary`, `scalars --follow` and `convert --to images`."""

import math
import os
import shutil
from pathlib import Path

import fsspec
import pyarrow.parquet as pq
import pytest

from tests.faults import drafts_in, each_fault
from tests.io import event_files
from tests.io.event_files import NAME, event, image, session, simple, strings
from tests.io.framing import frame
from tfmsgs.io._events.hparams import Family

pytestmark = pytest.mark.once

PNG, JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"


def write(run, *events):
    event_files.write(Path("logs", run, NAME), *events)


@pytest.fixture
def sweep(run):
    write("a", event(0, session(rate=0.1, kind="=sgd", run=True)))
    write("a/train", *(event(n, simple("loss", v)) for n, v in enumerate([4, math.nan, 1, 2])))
    write("b", event(0, session(rate="auto")), event(0, simple("top", -0.5)))
    return "logs"


def test_the_summary_has_a_row_for_each_run(run, sweep):
    assert run("scalars", sweep, "--summary").out.splitlines() == [
        "run,kind,rate,hparams.run,loss.last,loss.min,loss.max,top.last,top.min,top.max",
        "a,'=sgd,0.1,True,,,,,,",
        "a/train,'=sgd,0.1,True,2.0,1.0,4.0,,,",
        "b,,auto,,,,,-0.5,-0.5,-0.5",
    ]
    assert run("scalars", sweep, "--summary", "--run", "*train", "--tag", "l*").out.split() == [
        "run,kind,rate,hparams.run,loss.last,loss.min,loss.max",
        "a/train,'=sgd,0.1,True,2.0,1.0,4.0",
    ]


def test_the_summary_outlives_a_run_that_is_deleted_meanwhile(run, sweep, monkeypatch):
    def delete(self, names):
        shutil.rmtree("logs/b")
        return relatives(self, names)

    relatives = Family.relatives
    monkeypatch.setattr(Family, "relatives", delete)
    result = run("scalars", sweep, "--summary")
    assert (result.status, result.out.count("\n")) == (0, 4)
    assert f"logs/b/{NAME}: passed over" in result.err


def test_the_summary_in_parquet_has_one_type_in_each_column(run, sweep):
    assert run("scalars", sweep, "--summary", "-o", "s.parquet") == (0, b"", "")
    table = pq.read_table("s.parquet").to_pydict()
    assert table["kind"] == ["=sgd", "=sgd", None]
    assert table["rate"] == ["0.1", "0.1", "auto"]
    assert table["hparams.run"] == [True, True, None]
    assert table["loss.min"] == [None, 1, None]


def test_the_summary_in_a_terminal_is_a_table_that_fits(run, sweep, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "60")
    assert run("scalars", sweep, "--summary", terminal=True).out.splitlines() == [
        "  run      kind  rate   run  loss: last  min  max",
        "  a        =sgd   0.1  True",
        "  a/train  =sgd   0.1  True           2    1    4",
        "  b              auto",
        "",
        "  run      top: last   min   max",
        "  a",
        "  a/train",
        "  b             -0.5  -0.5  -0.5",
    ]


def test_the_summary_tells_of_damage_once_and_reads_standard_input(run):
    data = frame(event(0, session(x=1)), b"\xff", event(0, simple("a", 2)))
    result = run("scalars", "-", "--summary", "--skip-damage", stdin=data)
    assert (result.out.split()[1], result.err.count("warning")) == (".,1.0,2.0,2.0,2.0", 1)


def test_the_summary_of_a_pipe_has_its_hyperparameters(run):
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(frame(event(0, session(x=1))))
        assert run("scalars", f"/dev/fd/{reading}", "--summary").out.split() == ["run,x", ".,1.0"]


def test_follow_writes_rows_as_they_come(run, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    changes = [
        lambda: write("a", event(0, strings("x", "text", [b"t"])), event(1, simple("y", 1))),
        lambda: shutil.rmtree("logs"),
        lambda: write("a", event(2, simple("x", 2), simple("z", 3))),
        interrupt,
    ]
    monkeypatch.setattr("time.sleep", lambda _: changes.pop(0)())
    result = run("scalars", "logs", "--follow", "--tag", "[xy]")
    assert result.out.split() == ["run,tag,step,wall_time,value", "a,y,1,1.5,1.0", "a,x,2,2.5,2.0"]
    assert result.status == 130


def test_follow_can_end_by_itself_and_refuses_what_needs_the_whole_log(run, sweep):
    assert run("scalars", sweep, "--follow", "--idle-timeout", "0") == run("scalars", sweep)
    for flags in ["--summary"], ["--drop-superseded"], ["-o", "a.csv"], ["--plot", "a.png"]:
        assert "--follow" in run("scalars", sweep, "--follow", *flags).error
    assert "needs --follow" in run("scalars", sweep, "--idle-timeout", "1").error


def files(folder="out"):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_each_image_becomes_a_file(run):
    write("a/b", event(7, strings("in/put", "images", [b"1", b"1", PNG + b"1", PNG + b"2"])))
    write(".", event(0, image("x", JPEG), simple("loss", 1)), event(0, image("x", b"?")))
    assert run("convert", "logs", "out", "--to", "images") == (0, b"", "")
    assert files() == {
        "x/00000000.jpg": JPEG,
        "x/00000000-1.bin": b"?",
        "a/b/in_put/00000007.png": PNG + b"1",
        "a/b/in_put/00000007-1.png": PNG + b"2",
    }
    run("convert", "logs", "some/", "--to", "images", "--run", "a/*", "--tag", "in*")
    run("convert", f"logs/a/b/{NAME}", "one", "--to", "images")
    assert files("some/a/b") == files("one") == files("out/a/b")
    run("convert", "logs", url := f"memory://{Path.cwd().name}", "--to", "images")
    assert fsspec.filesystem("memory").cat(f"{url}/x/00000000.jpg") == JPEG


def test_no_name_leads_outside_the_folder_or_onto_another(run):
    tags = ["../../x", "..", ".", "", os.path.abspath("abs"), "..\\..\\x", "C:\\x", "a\0b", "a::b"]
    tags += ["a/b", "a_b", "A_B", "a_b~2", "é" * 300, "é" * 301, "CON", "\x1b[2J", "00000000.png"]
    write("r", *(event(0, image(tag, PNG + tag.encode())) for tag in tags))
    write("r/a_b", event(0, image("00000000.png", PNG + b"deeper")))
    assert run("convert", "logs", "deep/er/out", "--to", "images").status == 0
    written = files("deep/er/out/r")
    assert sorted(written.values()) == sorted(PNG + tag.encode() for tag in [*tags, "deeper"])
    assert len({name.lower() for name in written}) == len(written) == len(files(".")) - 2


def test_a_link_in_the_folder_is_not_followed_out_of_it(run):
    write(".", event(0, image("a", PNG)), event(0, image("link", PNG)))
    for folder in "out", "elsewhere":
        Path(folder).mkdir()
    Path("out/link").symlink_to("../elsewhere")
    assert "leads out of out" in run("convert", "logs", "out", "--to", "images").error
    assert (os.listdir("elsewhere"), os.listdir("out")) == ([], ["link"])


def test_no_image_is_an_error_and_damage_leaves_nothing(run):
    write("a", event(0, simple("loss", 1)))
    assert "holds no image" in run("convert", "logs", "out", "--to", "images").error
    write("b", event(0, image("x", PNG)), event(1, image("x", b"")))
    assert "malformed image" in run("convert", "logs", "out", "--to", "images").error
    assert "standard output" in run("convert", "logs", "-", "--to", "images").error
    assert not Path("out").exists()
    assert run("convert", "logs", "out", "--to", "images", "--skip-damage").status == 0
    assert files() == {"b/x/00000000.png": PNG}


def test_all_old_images_or_all_new_ones_survive_every_fault(run):
    write(".", event(0, image("a", PNG)), event(1, image("a", PNG)))
    new = {"a/00000000.png": PNG, "a/00000001.png": PNG}
    for fault in each_fault(raises=False):
        shutil.rmtree("out", ignore_errors=True)
        Path("out/a").mkdir(parents=True)
        Path("out/a/00000000.png").write_bytes(b"old")
        with fault:
            status = run("convert", "logs", "out", "--to", "images").status
        assert files() in ([{"a/00000000.png": b"old"}, new] if status else [new]), fault
        assert status or not fault.fired or fault.fired.endswith("link"), fault
        assert drafts_in(".") == []
