"""Records that are damaged, or not laid out as their name says."""

import json

import pytest

from tests.cli.files import example, records_in, write, write_log, write_records

pytestmark = pytest.mark.once

EXAMPLES = [example(x=[number]) for number in range(3)]
ROWS = [{"features": {"feature": {"x": {"int64List": {"value": [str(n)]}}}}} for n in range(3)]
LINES = list(map(json.dumps, ROWS))


def test_a_log_that_is_cut_short_gives_its_good_events(run):
    log = write_log("logs", [("loss", step, 1) for step in range(3)])
    write(log, log.read_bytes()[:-3])
    shown, converted = run("show", log, "--json"), run("convert", log, "-")
    assert shown.json["runs"][0]["scalars"][0]["count"] == 2
    assert (converted.status, len(converted.rows)) == (0, 2)
    for result in shown, converted:
        [warning] = result.err.splitlines()
        assert warning.startswith(f"tfmsgs: warning: {log.as_posix()}: record 2 at byte ")


@pytest.mark.parametrize("damaged", [0, 1, 2])
@pytest.mark.parametrize("name", ["a.tfrecord", "a.jsonl"])
def test_damage_is_an_error_unless_it_is_to_be_skipped(run, name, damaged):
    good = EXAMPLES[:damaged] + EXAMPLES[damaged + 1 :]
    if name == "a.jsonl":
        write(name, "\n".join(x[:-9] if n == damaged else x for n, x in enumerate(LINES)))
    else:
        data = bytearray(write_records(name, EXAMPLES).read_bytes())
        data[len(data) // 3 * damaged + 15] ^= 1
        write(name, data)
    write_records("good", good)
    for command in ["show"], ["convert", "b.tfrecord"], ["convert", "b.jsonl"], ["diff", "good"]:
        arguments = command[0], name, *command[1:]
        assert run(*arguments).error.startswith(f"{name}:")
        result = run(*arguments, "--skip-damage")
        assert (result.status, result.err.count("warning"), result.err.count("\n")) == (0, 1, 1)
    assert records_in(run("convert", "b.jsonl", "-", "--to", "records").data) == [
        each.SerializeToString() for each in good
    ]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("options", [[], ["--type", "Example"]])
def test_a_json_array_is_named(run, name, indent, options):
    write(name, "\ufeff" + json.dumps(ROWS, indent=indent))
    assert "holds a JSON array; `jq -c '.[]'`" in run("show", name, *options).error


def test_indented_objects_are_not_said_to_be_cut_short(run):
    write("a.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS))
    assert run("show", "a.jsonl").error.startswith("a.jsonl:1: the object goes on past its line")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("chunk", [1, 7, len(LINES[0]) + 1])
def test_lines_keep_their_numbers_wherever_a_read_ends(run, monkeypatch, ending, chunk):
    monkeypatch.setattr("tfmsgs.io._records.json_lines._CHUNK_SIZE", chunk)
    lines = [LINES[0], "", "// a note", *LINES[1:]]
    assert (
        run("diff", write("a.json", ending.join(lines)), write_records("b", EXAMPLES)).status == 0
    )
    write("a.json", ending.join([*lines, '{"featuers": {}}']))
    assert run("show", "a.json").error.startswith("a.json:6:2: Example has no field 'featuers'")
