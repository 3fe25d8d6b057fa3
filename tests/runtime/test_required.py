"""`required` fields: a message that Google's runtime would not write is an error with a path."""

import copy
import io
import pickle
import random

import pytest
from google.protobuf import text_format

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import google, rules
from tests.runtime.test_differential import ROUNDS
from tfmsgs.google.protobuf import Any

Order, Part, Shelf = rules.Order, rules.Part, rules.Shelf
WHOLE = 'name: "" main { id: 0 }'


@pytest.mark.parametrize("parsed", [False, True])
@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("main { id: 1 }", "name"),
        ('name: "a"', "main"),
        ('name: "a" main {}', "main.id"),
        (f'{WHOLE} spare {{ note: "a" }}', "spare.id"),
        (f"{WHOLE} parts {{ id: 1 }} parts {{}}", "parts[1].id"),
        (f'{WHOLE} by_name {{ key: "k" value {{}} }}', "by_name['k'].id"),
        (f"{WHOLE} by_number {{ key: -2 value {{}} }}", "by_number[-2].id"),
        (f"{WHOLE} Line {{}}", "line[0].taxed"),
        (f"{WHOLE} chosen {{}}", "chosen.id"),
        (f"{WHOLE} [runtime_sample.gift] {{}}", "extensions[runtime_sample.gift].id"),
    ],
)
def test_an_unset_required_field_is_named_at_any_depth(text, path, parsed):
    theirs = text_format.Parse(f"order {{ {text} }}", google(Shelf)())
    assert not theirs.IsInitialized()
    ours = Shelf.parse(theirs.SerializePartialToString())
    if not parsed:
        ours = Shelf(order=tfmsgs.replace(ours.order))
    with pytest.raises(tfmsgs.EncodeError, match="required") as caught:
        bytes(ours)
    assert caught.value.path == f"Shelf.order.{path}"


def test_we_write_exactly_the_messages_that_google_calls_initialized():
    rng, verdicts = random.Random(0), []
    for _ in range(150 * ROUNDS):
        theirs = random_message(google(Order), rng)
        for part in (theirs.spare, *theirs.parts, *theirs.by_name.values()):
            if rng.random() < 0.15:
                part.ClearField("id")
        verdicts.append(theirs.IsInitialized())
        ours = Order.parse(theirs.SerializePartialToString())
        if theirs.IsInitialized():
            assert google(Order).FromString(bytes(ours)) == theirs
        else:
            with pytest.raises(tfmsgs.EncodeError):
                bytes(ours)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_an_absent_sub_message_lacks_nothing():
    shelf = Shelf()
    assert (shelf.order.main.id, bytes(shelf)) == (0, b"")


def write_record(message, path):
    with tfmsgs.io.RecordWriter(path / "a.tfrecord") as writer:
        writer.write(message)


WRITERS = {
    "SerializeToString": lambda m, _: m.SerializeToString(deterministic=True),
    "dump": lambda m, _: m.dump(io.BytesIO()),
    "pack": lambda m, _: Any.pack(m),
    "record": write_record,
    "binary file": lambda m, path: tfmsgs.save(m, path / "a.pb"),
    "text file": lambda m, path: tfmsgs.save(m, path / "a.pbtxt"),
    "JSON file": lambda m, path: tfmsgs.save(m, path / "a.json"),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_every_way_to_another_program_checks(write, tmp_path):
    with pytest.raises(tfmsgs.EncodeError, match=r"Part\.id: .*required"):
        write(Part(note="a"), tmp_path)
    assert not any(path.read_bytes() for path in tmp_path.iterdir())


def test_an_unfinished_message_can_still_be_worked_on():
    part = Part(note="a")
    assert pickle.loads(pickle.dumps(part)) == copy.deepcopy(part) == Part().merge(part) == part
    assert (len(part), part.to_text(), part.to_dict()) == (3, 'note: "a"\n', {"note": "a"})
    assert [field.required for field in tfmsgs.describe(Part).fields] == [True, False]
