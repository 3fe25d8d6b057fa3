"""`scalars --summary`, `scalars --follow`, and `convert` to logs or images."""

import csv
import math
import os
import shutil
from pathlib import Path

import fsspec
import pyarrow.parquet as pq
import pytest

from tests.cli.files import write as write_file
from tests.faults import drafts_in, each_fault
from tests.io import event_files
from tests.io.event_files import NAME, event, image, session, simple, strings, tensor
from tests.io.framing import frame
from tfmsgs.io import read_events, read_hparams, read_scalars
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


def test_the_summary_has_a_row_for_each_trial(run, sweep):
    start = "run,kind,rate,hparams.run,"
    losses = "train/loss.last,train/loss.min,train/loss.max"
    assert run("scalars", sweep, "--summary").out.splitlines() == [
        f"{start}top.last,top.min,top.max,{losses}",
        "a,'=sgd,0.1,True,,,,2.0,1.0,4.0",
        "b,,auto,,-0.5,-0.5,-0.5,,,",
    ]
    assert run("scalars", sweep, "--summary", "--run", "*train", "--tag", "l*").out.split() == [
        start + losses,
        "a,'=sgd,0.1,True,2.0,1.0,4.0",
    ]


def test_the_folders_of_keras_and_pytorch_make_one_trial(run):
    folders = {
        "keras/train": [simple("loss", 1)],
        "keras/validation": [simple("loss", 2)],
        "torch": [simple("loss", 3)],
        "torch/1700000000.5": [session(x=1), simple("loss", 4), simple("best", 5)],
        "torch/a_b_test": [simple("a/b", 6)],
        "torch/other": [simple("loss", 7)],
        "many": [],
        "many/1700000001.5": [session(x=2), simple("best", 8)],
        "many/1700000002.5": [session(x=3), simple("best", 9)],
    }
    for name, values in folders.items():
        write(name, event(0, *values))
    rows = csv.DictReader(run("scalars", "logs", "--summary").out.splitlines())
    assert {
        row["run"]: {k[:-5]: float(v) for k, v in row.items() if v and k.endswith(".last")}
        for row in rows
    } == {
        "keras": {"train/loss": 1, "validation/loss": 2},
        "torch": {"loss": 3, "1700000000.5/loss": 4, "best": 5, "a/b/test": 6},
        "torch/other": {"loss": 7},
        "many/1700000001.5": {"best": 8},
        "many/1700000002.5": {"best": 9},
    }


def test_a_run_that_is_deleted_meanwhile_is_damage(run, sweep, monkeypatch):
    def delete(self, names):
        shutil.rmtree("logs/b")
        return relatives(self, names)

    relatives = Family.relatives
    monkeypatch.setattr(Family, "relatives", delete)
    assert NAME in run("scalars", sweep, "--summary").error


def test_the_summary_in_parquet_has_one_type_in_each_column(run, sweep):
    for number in range(40):
        write(f"c{number:02}", event(0, simple(f"own{number}", number)))
    assert run("scalars", sweep, "--summary", "-o", "s.parquet") == (0, b"", "")
    table, others = pq.read_table("s.parquet").to_pydict(), [None] * 40
    assert table["kind"] == ["=sgd", None, *others]
    assert table["rate"] == ["0.1", "auto", *others]
    assert table["hparams.run"] == [True, None, *others]
    assert table["own39.min"] == [None, *others, 39]


def test_the_summary_in_a_terminal_is_a_table_that_fits(run, sweep, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "60")
    assert run("scalars", sweep, "--summary", terminal=True).out.splitlines() == [
        "  run  kind  rate   run  top: last   min   max",
        "  a    =sgd   0.1  True",
        "  b          auto             -0.5  -0.5  -0.5",
        "",
        "  run  train/loss: last  min  max",
        "  a                   2    1    4",
    ]


def logged(folder):
    return event_files.rows(read_scalars(folder), ["run", "tag", "step", "value"])


def test_logs_are_merged_with_all_that_tensorboard_shows(run, sweep):
    event_files.write(Path("logs/b", f"{NAME}2"), event(1, simple("top", 3)))
    beside = {
        "b/plugins/profile/1/h.xplane.pb": "profile",
        "b/projector_config.pbtxt": 'embeddings { tensor_path: "0/t.tsv" metadata_path: "../x" }',
        "b/0/t.tsv": "1",
    }
    for name, text in (beside | {"x": "", "b/notes.txt": ""}).items():
        write_file(Path("logs", name), text)
    for _ in range(2):
        assert run("convert", "logs", "out", "--to", "logs") == (0, b"", "")
    assert list(map(bytes, read_events("out"))) == list(map(bytes, read_events("logs")))
    assert repr(logged("out")) == repr(logged("logs"))
    written = [path.relative_to("out") for path in Path("out").rglob("*") if path.is_file()]
    assert len(written) == 6
    assert {path.as_posix() for path in written if "tfevents" not in path.name} == set(beside)
    assert run("diff", "out/a", "logs/a") == (0, b"", "")
    assert "would be read together" in run("convert", "logs", "logs", "--to", "logs").error


def test_trimmed_logs_keep_a_tag_s_metadata_and_the_hyperparameters(run):
    values = (tensor("loss", None if n else "scalars", float_val=[n]) for n in range(5))
    events = (event(n, value, simple("rate", 1)) for n, value in enumerate(values))
    write("a", event(0, session(x=1)), *events)
    write("b", event(2, simple("loss", 9)))
    options = "--to", "logs", "--run", "a", "--tag", "l*", "--steps"
    assert run("convert", "logs", "out", *options, "2:3") == (0, b"", "")
    assert logged("out") == [("a", "loss", 2, 2), ("a", "loss", 3, 3)]
    assert read_hparams("out") == {"a": {"x": 1}}
    assert run("convert", "logs", "none", *options, "7:").error.startswith("logs: nothing matches")
    assert not os.path.exists("none")


def test_logs_are_repaired_only_when_asked(run):
    bad = tensor("a", "scalars", dtype="DT_STRING", string_val=[b"x"])
    write("r", event(0, simple("a", 1)), b"\xff", event(1, bad), event(2, simple("a", 3)))
    assert "record 1" in run("convert", "logs", "out", "--to", "logs").error
    result = run("convert", "logs", "out", "--to", "logs", "--skip-damage")
    assert (result.status, result.err.count("warning")) == (0, 2)
    assert logged("out") == [("r", "a", 0, 1), ("r", "a", 2, 3)]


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


def test_chosen_runs_keep_their_hyperparameters_and_old_output_is_not_mixed_in(run, sweep):
    assert run("convert", sweep, "out", "--to", "logs", "--run", "*/train") == (0, b"", "")
    assert read_hparams("out")["a/train"] == {"kind": "=sgd", "rate": 0.1, "run": True}
    assert {row[0] for row in logged("out")} == {"a/train"}
    assert (
        "would be read together" in run("convert", sweep, "out", "--to", "logs", "--run", "b").error
    )


def test_a_filter_of_the_summary_takes_whole_trials_and_adds_no_empty_ones(run):
    for trial in "t0", "t1":
        write(trial, event(0, simple("loss", 1)))
        write(f"{trial}/acc_train", event(0, simple("acc", 2)))
        write(f"{trial}/1700000000.5", event(0, session(x=1)))
    assert run("scalars", "logs", "--summary", "--tag", "loss").out.split()[1:] == [
        "t0,1.0,1.0,1.0,1.0",
        "t1,1.0,1.0,1.0,1.0",
    ]
    rows = run("scalars", "logs", "--summary", "--run", "t0").out.split()
    assert rows[1:] == ["t0,1.0,2.0,2.0,2.0,1.0,1.0,1.0"]
