"""What live extensions need of a codec: a store of unknown fields, and a check on parsing."""

import copy
import gc
import weakref

import pytest

import tfmsgs
from tests.runtime.samples import M, google, rules
from tests.runtime.wire import delimited
from tfmsgs._runtime.binary import codec, extension_checks

FIRST, SECOND = b"\xf8\x07\x01", b"\xf8\x07\x02"


class Store:
    def __init__(self, data=b""):
        self.data = data

    def __bool__(self):
        return bool(self.data)

    def __bytes__(self):
        return self.data

    def __iadd__(self, more):
        assert type(more) is bytes
        self.data += more
        return self


def test_a_store_is_kept_and_read_anew_each_time():
    message, store = M.parse(b"\x18\x01" + SECOND), Store()
    assert codec.unknown_store(message) is None
    codec.set_unknown_fields(message, store)
    assert (codec.unknown_store(message) is store, bytes(message)) == (True, b"\x18\x01")
    store.data = FIRST
    assert (message.unknown_fields, message) == (FIRST, M.parse(b"\x18\x01" + FIRST))
    message.parse(SECOND)
    assert (store.data, len(message)) == (FIRST + SECOND, 8)
    message.clear()
    assert (codec.unknown_store(message), bytes(message)) == (None, b"")


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_copy_takes_the_bytes_of_a_store(copier):
    message = M()
    codec.set_unknown_fields(message, store := Store(FIRST))
    twin = copier(message)
    store.data = SECOND
    assert (bytes(twin), codec.unknown_store(twin)) == (FIRST, None)


def test_a_placeholder_is_present_while_its_store_holds_something():
    message, store = M.parse(b"\x18\x01"), Store()
    codec.set_unknown_fields(message.holder.conv, store)
    assert (bytes(message), message.has_field("holder")) == (b"\x18\x01", False)
    store.data = FIRST
    assert bytes(message) == b"\x18\x01\x82\x02\x05\x0a\x03" + FIRST


def test_the_collector_frees_a_store_that_refers_to_its_message():
    message = M()
    codec.set_unknown_fields(message, Store(message))
    watcher = weakref.ref(message)
    del message
    gc.collect()
    assert watcher() is None


GIFT, STOCK = 100, 103
SOUND_GIFT, DAMAGED_GIFT = delimited(GIFT, b"\x08\x01"), delimited(GIFT, b"\x08")
PLACES = {
    "a child": lambda order: delimited(1, order),
    "a later item": lambda order: delimited(2, b"") + delimited(2, order),
    "a map's value": lambda order: delimited(3, delimited(1, b"a") + delimited(2, order)),
    "a second part of a child": lambda order: delimited(1, SOUND_GIFT) + delimited(1, order),
    "after a group": lambda order: delimited(1, b"\x3b\x08\x01\x3c" + order),
    "after an unknown group": lambda order: delimited(1, b"\xb3\x09\x08\x01\xb4\x09" + order),
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_a_damaged_extension_is_found_anywhere_and_leaves_the_target_as_it_was(place):
    shelf, Theirs = rules.Shelf(), google(rules.Shelf)
    with pytest.raises(Exception, match="Error parsing"):
        Theirs.FromString(place(DAMAGED_GIFT))
    with pytest.raises(tfmsgs.DecodeError, match=r"extension \[runtime_sample.gift\]"):
        shelf.parse(place(DAMAGED_GIFT))
    assert not shelf.list_fields()
    assert shelf.parse(place(SOUND_GIFT)).to_pb2(Theirs) == Theirs.FromString(place(SOUND_GIFT))


@pytest.mark.skipif(tfmsgs.CODEC != "c", reason="about the C codec")
@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_sound_extensions_need_no_check_in_python(monkeypatch, place):
    seen = []
    monkeypatch.setattr(extension_checks, "check", lambda *arguments: seen.append(arguments))
    rules.Shelf.parse(place(SOUND_GIFT + delimited(STOCK, b"") + FIRST))
    assert not seen
    rules.Shelf.parse(place(DAMAGED_GIFT))
    assert len(seen) == 1
