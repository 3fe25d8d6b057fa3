"""What live extensions need of a codec: a store of unknown fields, and a check on parsing."""

import copy
import gc
import weakref

import betterproto
import pytest

import tfmsgs
from tests.runtime.samples import M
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


@tfmsgs.message("store_sample.Open", extendable=True)
class Open(tfmsgs.Message):
    number: int = betterproto.int32_field(1)


@tfmsgs.message("store_sample.Closed")
class Closed(tfmsgs.Message):
    children: list[Open] = tfmsgs.field(
        betterproto.message_field(1), of=lambda: Open, repeated=True
    )


@pytest.mark.parametrize(
    ("data", "calls"),
    [(b"\x0a\x02\x08\x01" + FIRST, 0), (b"\x0a\x02\x0a\x00", 0), ((b"\x0a\x03" + FIRST) * 2, 1)],
)
def test_extensions_are_checked_once_and_only_where_some_may_be(monkeypatch, data, calls):
    seen = []
    monkeypatch.setattr(extension_checks, "check", lambda *arguments: seen.append(arguments))
    assert bytes(Closed().parse(data)) == data
    assert seen == [(Closed, data)] * calls


def test_a_damaged_extension_leaves_the_target_as_it_was(monkeypatch):
    def refuse(cls, data):
        raise tfmsgs.DecodeError("damaged")

    monkeypatch.setattr(extension_checks, "check", refuse)
    message = Open(number=1)
    with pytest.raises(tfmsgs.DecodeError, match="damaged"):
        message.parse(b"\x08\x02" + FIRST)
    assert bytes(message) == b"\x08\x01"
