import csv
import io
import math
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.cli.files import write, write_log
from tests.faults import drafts_in, each_fault
from tests.shared import ROOT, WILD, manifest, needs_shared

pytestmark = pytest.mark.once


def cells(result):
    assert result.status == 0
    return list(csv.reader(io.StringIO(result.out)))[1:]


@pytest.fixture
def logs(run):
    write_log("logs/a", [("loss", 0, 2), ("top/1", 0, 0.5), ("loss", 1, -1)])
    write_log("logs/b", [("loss", 3, math.inf), ("loss", 2, 4)])
    return "logs"


def test_every_scalar_is_a_row(run, logs):
    assert run("scalars", logs).out.splitlines() == [
        "run,tag,step,wall_time,value",
        "a,loss,0,1700000000.0,2.0",
        "a,top/1,0,1700000000.0,0.5",
        "a,loss,1,1700000001.0,-1.0",
        "b,loss,3,1700000003.0,inf",
        "b,loss,2,1700000002.0,4.0",
    ]
    assert run("scalars", logs, "-o", "a.csv").out == ""
    assert Path("a.csv").read_bytes() == run("scalars", logs).data


def test_rows_are_chosen_by_run_tag_and_restart(run, logs):
    assert [row[1] for row in cells(run("scalars", logs, "--tag", "top*"))] == ["top/1"]
    assert [row[2] for row in cells(run("scalars", logs, "--run", "b", "--drop-superseded"))] == [
        "2"
    ]
    assert "no scalar matches" in run("scalars", logs, "--tag", "lose").error


def test_one_event_file_may_come_from_standard_input(run):
    data = write_log(".", [("loss", 1, 2)]).read_bytes()
    assert cells(run("scalars", "-", stdin=data)) == [[".", "loss", "1", "1700000001.0", "2.0"]]


def test_no_formula_or_escape_reaches_a_cell(run):
    tags = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", 'a,"b"', "\x1b[2J", "a\n=1"]
    write_log("logs/=run", [(tag, 0, 1) for tag in tags])
    rows = cells(run("scalars", "logs"))
    assert {row[0] for row in rows} == {"'=run"}
    assert [row[1] for row in rows] == [
        *("'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1"),
        *("\\t=1", "\\r=1", 'a,"b"', "\\x1b[2J", "a\\n=1"),
    ]


def test_ordinary_writing_stays_as_it_is_and_a_semicolon_is_quoted(run):
    tags = ["a\xa0b", "损\u3000失", "Auf\u200clage", "a;=1+1", "a\u202eb"]
    write_log("logs", [(tag, 0, 1) for tag in tags])
    written = [line.split(",")[1] for line in run("scalars", "logs").out.splitlines()[1:]]
    assert written == [*tags[:3], '"a;=1+1"', "a\\u202eb"]


def test_the_name_of_the_output_chooses_its_format(run, logs, monkeypatch):
    write_log("logs/=empty", [])
    write_log("logs/c", [("=a\n", 1, 2)])
    assert run("scalars", logs, "-o", "s.PARQUET", "--run", "[=bc]*") == (0, b"", "")
    assert pq.read_table("s.PARQUET").to_pydict() == {
        "run": ["b", "b", "c"],
        "tag": ["loss", "loss", "=a\n"],
        "step": [3, 2, 1],
        "wall_time": [1700000003, 1700000002, 1700000001],
        "value": [math.inf, 4, 2],
    }
    for name in "s.json", "s.npz", "s.xlsx", "s.csv.xz", "s.png":
        assert "only .csv and .parquet" in run("scalars", logs, "-o", name).error
    assert run("scalars", logs, "-o", "s.txt").status == 0
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "tfmsgs[arrow]" in run("scalars", logs, "-o", "t.parquet").error


def test_a_log_is_never_replaced_by_an_output(run):
    data = (path := write_log("logs", [("loss", 0, 1)])).read_bytes()
    Path("link.png").symlink_to(path)
    for arguments in (path, "-o", path), ("logs", "-o", path), ("logs", "--plot", "link.png"):
        assert "is also an input" in run("scalars", *arguments).error
    assert path.read_bytes() == data
    assert "one place" in run("scalars", "logs", "--plot", "-", "--summary").error


@pytest.mark.parametrize(
    "flags", ["-o a.csv", "-o a.parquet", "--summary -o a.csv", "--summary -o a.parquet"]
)
def test_the_old_output_or_the_new_survives_every_fault(run, logs, flags):
    survives_every_fault(run, logs, flags)


def test_the_old_picture_or_the_new_survives_every_fault(run, logs, monkeypatch):
    monkeypatch.setattr("tfmsgs.cli._scalars.plot.draw", lambda runs, file, _: file.write(b"new"))
    survives_every_fault(run, logs, "--plot a.png")


def survives_every_fault(run, logs, flags):
    arguments, output = ("scalars", logs, *flags.split()), Path(flags.split()[-1])
    assert run(*arguments).status == 0
    new = output.read_bytes()
    for fault in each_fault(raises=False):
        output.write_bytes(b"old")
        with fault:
            status = run(*arguments).status
        assert bool(status) == bool(fault.fired), fault
        assert output.read_bytes() in ((b"old", new) if status else (new,)), fault
        assert drafts_in(".") == []


@pytest.mark.parametrize("flags", [[], ["--follow", "--idle-timeout", "0"]])
def test_a_table_that_is_cut_off_on_standard_output_is_a_failure(run, flags):
    import resource

    write_log("logs", [("loss", step, 1) for step in range(100)])
    with open("out", "wb") as out:
        status = subprocess.call(
            [sys.executable, "-Bum", "tfmsgs", "scalars", "logs", *flags],
            stdout=out,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
    assert (status, os.path.getsize("out")) == (2, 500)


def test_show_gives_the_good_events_of_a_cut_or_damaged_log(run):
    path = write_log("logs", [("loss", step, 1) for step in range(3)])
    write(path, path.read_bytes()[:-3])
    for source in path, "logs":
        assert run("show", source, "--json").json["runs"][0]["scalars"][0]["count"] == 2
    write(path, b"lost".join(path.read_bytes().rsplit(b"loss", 2)))
    for source in path, "logs":
        assert "checksum" in run("show", source).error
        summary = run("show", source, "--json", "--skip-damage").json
        assert summary["runs"][0]["scalars"][0]["count"] == 1


def test_damage_stops_the_command_unless_it_is_to_be_skipped(run):
    path = write_log("logs", [("loss", 0, 1), ("loss", 1, 2)])
    write(path, path.read_bytes().replace(b"loss", b"lost", 1))
    assert "record 0 at byte 0 fails its checksum" in run("scalars", "logs").error
    result = run("scalars", "logs", "--skip-damage")
    assert [row[4] for row in cells(result)] == ["2.0"]
    assert result.err.startswith("tfmsgs: warning: ")


def test_a_folder_without_logs_is_an_error(run):
    result = run("scalars", ".")
    assert "holds no event file" in result.error
    assert result.out == ""


def test_the_picture_has_a_curve_in_each_runs_colour(run):
    write_log("logs/up", [("loss", 0, 0), ("loss", 9, 1)])
    write_log("logs/down", [("loss", 0, 1), ("loss", 9, 0)])
    assert run("scalars", "logs", "--plot", "a.PNG") == (0, b"", "")
    with Image.open("a.PNG") as image:
        width, height = image.size
        top_left, top_right = (
            {colour for _, colour in image.convert("RGB").crop(box).getcolors(2**24)}
            for box in [(0, 0, width // 2, height // 4), (width // 2, 0, width, height // 4)]
        )
    blue, orange = (0x1F, 0x77, 0xB4), (0xFF, 0x7F, 0x0E)
    assert (top_left & {blue, orange}, top_right & {blue, orange}) == ({blue}, {orange})


def test_names_in_a_picture_stay_text(run):
    import matplotlib

    write_log("logs/_<b>", [("$\\nosuch$", 0, 1), ("$\\nosuch$", 1, math.nan)])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert run("scalars", "logs", "--plot", "a.svg").err == ""
    assert {"$\\nosuch$", "_<b>"} <= set(ElementTree.parse("a.svg").getroot().itertext())


def test_a_picture_that_cannot_be_drawn_says_why(run, monkeypatch):
    write_log("logs", [(f"t{number}", 0, 1) for number in range(49)])
    assert "choose up to 48 with --tag" in run("scalars", "logs", "--plot", "a.png").error
    assert ".png, .svg or .pdf" in run("scalars", "logs", "--plot", "a.gif").error
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "tfmsgs[plot]" in run("scalars", "logs", "--plot", "a.png").error
    assert not Path("a.png").exists()


@needs_shared
def test_real_logs_have_tensorflows_values(run):
    logs = {name: facts for name, facts in manifest(WILD).items() if facts["kind"] == "events"}
    assert logs
    for name, facts in logs.items():
        curves = {}
        for _, tag, step, _, value in cells(run("scalars", WILD / name)):
            curves.setdefault(tag, []).append([int(step), float(value)])
        assert facts["scalars"] == {
            tag: {"count": len(rows), "first": rows[0], "last": rows[-1]}
            for tag, rows in curves.items()
        }
