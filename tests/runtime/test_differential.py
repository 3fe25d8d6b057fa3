"""Random bytes and random edits give what they give in Google's upb."""

import copy
import io
import os
import pickle
import random

import pytest
from google.protobuf.message import DecodeError as GoogleDecodeError

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import Grouped, M, Old, google
from tests.runtime.wire import delimited, read_everything, varint
from tfmsgs.tensorflow import AttrValue, CondContextDef, Example, GraphDef
from tfmsgs.xla import AutotuneResult

TYPES = [M, Old, Grouped, GraphDef, AttrValue, Example, CondContextDef, AutotuneResult]
ROUNDS = int(os.environ.get("TFMSGS_ROUNDS", 1))  # more, for a long hunt
NUMBERS = [0, 1, 2, 3, 127, 128, 2**31, 2**32, 2**32 + 1, 2**63, 2**64 - 1]


def stable(message):
    return message.SerializeToString(deterministic=True)


def padded(number, rng):
    """Return a varint, now and then longer than it need be."""
    data = varint(number)
    if rng.random() < 0.04:
        data = data[:-1] + bytes([data[-1] | 0x80]) + b"\x80" * rng.randrange(5) + b"\0"
    return data


def odd_records(descriptor, rng, depth=3):
    """Return records in any order: split, repeated, competing, mistyped and unknown."""
    out = b""
    fields = rng.sample(list(descriptor.fields), min(3, len(descriptor.fields)))
    for _ in range(rng.randrange(5)):
        field = rng.choice(fields) if fields and rng.random() < 0.93 else None
        number = field.number if field else rng.choice([100, 5000])
        if field and field.message_type and rng.random() < 0.95:
            inner = odd_records(field.message_type, rng, depth - 1) if depth else b""
            if field.type == field.TYPE_GROUP and rng.random() < 0.9:
                out += padded(number << 3 | 3, rng) + inner + padded(number << 3 | 4, rng)
            else:
                out += padded(number << 3 | 2, rng) + padded(len(inner), rng) + inner
            continue
        value = padded(rng.choice(NUMBERS), rng)
        out += rng.choice(
            [padded(number << 3, rng) + value] * 3
            + [delimited(number, rng.choice([b"", b"a", b"b", b"abcdefgh", value * 2]))] * 3
            + [varint(number << 3 | 5) + rng.choice([bytes(4), rng.randbytes(4)])]
            + [varint(number << 3 | 1) + rng.choice([bytes(8), rng.randbytes(8)])]
            + [varint(number << 3 | 3) + b"\x08\x01" + varint(number << 3 | 4)]
        )
    return out


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(data))
        new = rng.choice([b"", rng.randbytes(1), b"\0", b"\x80", data[rng.randint(0, at) : at]])
        data[at : at + rng.choice([0, 1, 1, 1, 4])] = new
    return bytes(data)


def some_bytes(cls, rng):
    def valid():
        return random_message(google(cls), rng, depth=2).SerializeToString()

    def odd():
        return odd_records(google(cls).DESCRIPTOR, rng)

    return rng.choice([valid, odd, odd, odd, lambda: valid() + valid()])()


def check_against_upb(cls, data):
    """Return whether the bytes are valid, after checking that we agree with upb on them."""
    try:
        expected = google(cls).FromString(data)
    except GoogleDecodeError:
        with pytest.raises(tfmsgs.DecodeError, match=r"at byte \d+"):
            cls.FromString(data)
        return False
    message = cls.FromString(data)
    untouched = bytes(message)
    assert stable(google(cls).FromString(untouched)) == stable(expected), data.hex()
    assert bytes(read_everything(message)) == untouched, data.hex()
    assert [f.number for f, _ in expected.ListFields()] == [
        f.number for f in tfmsgs.describe(cls).fields if tfmsgs.Message.has_field(message, f.name)
    ], data.hex()
    assert bytes(cls.FromString(untouched)) == untouched
    assert len(message) == len(untouched)
    return True


@pytest.mark.parametrize("cls", TYPES)
def test_we_accept_exactly_what_upb_accepts_with_the_same_value(cls):
    rng = random.Random(cls.__name__)
    verdicts = []
    for _ in range(400 * ROUNDS):
        data = some_bytes(cls, rng)
        verdicts.append(check_against_upb(cls, damaged(data, rng) if rng.random() < 0.5 else data))
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.9


def edit_somewhere(ours, theirs, rng):
    """Walk down both messages alike, then make one change, or none, to both."""
    fields = [f for f in tfmsgs.describe(ours).fields if "google." not in str(f.of)]
    if not fields:
        return
    present = [f for f in fields if tfmsgs.Message.has_field(ours, f.name)]
    field = rng.choice(present if present and rng.random() < 0.6 else fields)
    action = rng.choice(["read", "descend", "descend", "clear", "copy in", "merge"])
    donor = random_message(type(theirs), rng, depth=1)
    if action == "merge":
        data = odd_records(theirs.DESCRIPTOR, rng) + stable(donor)
        if check_against_upb(type(ours), data):
            ours.load(io.BytesIO(data))
            theirs.MergeFromString(data)
    elif action == "clear":
        ours.clear_field(field.name)
        theirs.ClearField(field.name)
    elif action == "copy in":
        _copy_field(field, ours, theirs, donor)
    else:
        value = getattr(ours, field.attribute)
        if action == "descend" and field.type == "message" and field in present:
            other = getattr(theirs, field.name)
            if field.repeated or field.key_type:
                place = rng.choice(list(value) if field.key_type else range(len(value)))
                value, other = value[place], other[place]
            edit_somewhere(value, other, rng)


def _copy_field(field, ours, theirs, donor):
    for other, _ in donor.ListFields():
        if other.name != field.name:
            donor.ClearField(other.name)
    if donor.ListFields():
        source = type(ours).FromString(stable(donor))
        setattr(ours, field.attribute, getattr(source, field.attribute))
        theirs.ClearField(field.name)
        theirs.MergeFrom(donor)


@pytest.mark.parametrize("cls", TYPES)
def test_any_mix_of_reads_edits_copies_and_writes_matches_upb(cls):
    rng = random.Random(cls.__name__)
    copiers = [copy.copy, copy.deepcopy, tfmsgs.replace, lambda m: pickle.loads(pickle.dumps(m))]
    for _ in range(40 * ROUNDS):
        theirs = random_message(google(cls), rng)
        ours = cls.parse(stable(theirs))
        for _ in range(8):
            edit_somewhere(ours, theirs, rng)
            if rng.random() < 0.2:
                ours = rng.choice(copiers)(ours)
            if rng.random() < 0.5:
                assert stable(google(cls).FromString(bytes(ours))) == stable(theirs)
        assert stable(google(cls).FromString(stable(ours))) == stable(theirs)
        assert ours == cls.parse(bytes(ours))
