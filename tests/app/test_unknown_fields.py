"""`discard_unknown`, against Google's `DiscardUnknownFields`, and what `repr` shows."""

import pytest

from tests.oracle import compile_protos, google_class, pool_of
from tests.runtime.samples import ConvKey, Holder, M, google
from tests.shared import ROOT
from tfmsgs.google.protobuf import Any, Duration

UNKNOWN = b"\xf8\x03\x01"  # field 63


def by_google(message, cls):
    theirs = message.to_pb2(cls)
    theirs.DiscardUnknownFields()
    return type(message).from_pb2(theirs)


@pytest.mark.parametrize("parsed", [False, True])
def test_they_go_at_every_depth(parsed):
    def inner():
        return M.parse(b"\x18\x01" + UNKNOWN)

    message = M.parse(UNKNOWN)
    message.child, message.kids, message.named = M(child=inner()), [inner()], {"a": inner()}
    message.reference_conv, message.dur = ConvKey.parse(UNKNOWN), Duration.parse(UNKNOWN)
    message.holder = Holder.FromString(UNKNOWN)
    message = M.parse(bytes(message)) if parsed else message
    expected = by_google(message, google(M))
    assert message.discard_unknown() is None
    assert message == expected
    assert UNKNOWN not in bytes(message)


def test_placeholders_stay_absent_and_an_any_keeps_its_bytes():
    message, packed = M(), Any.pack(M.parse(UNKNOWN))
    assert not message.holder.conv
    message.discard_unknown()
    packed.discard_unknown()
    assert (bytes(message), packed.value) == (b"", UNKNOWN)


def test_a_message_that_holds_itself_is_no_trap():
    message = M.parse(UNKNOWN)
    message.kids.append(message)
    message.discard_unknown()
    assert message.unknown_fields == b""


def test_known_extensions_stay_and_are_cleaned(extended):
    pool = pool_of(compile_protos(ROOT / "tests" / "data" / "extensions"))
    options, items = extended.Options.parse(UNKNOWN), extended.Set()
    options.extensions[extended.offset] = 5
    options.extensions[extended.stages] = [extended.Resize.parse(b"\x08\x01" + UNKNOWN)]
    items.extensions[extended.Resize.message_set_extension] = extended.Resize.parse(UNKNOWN)
    for message, name in (options, "graphs.Options"), (items, "graphs.Set"):
        expected = by_google(message, google_class(name, pool))
        message.discard_unknown()
        assert message == expected
        assert len(message.extensions) == len(expected.extensions) > 0
        assert UNKNOWN not in bytes(message)


def test_an_extension_in_hand_stays_attached(extended):
    options = extended.Options.parse(UNKNOWN)
    resize = options.extensions[extended.Resize.ext]
    resize.parse(b"\x08\x01" + UNKNOWN)
    options.discard_unknown()
    resize.width = 2
    assert extended.Options.parse(bytes(options)).extensions[extended.Resize.ext].width == 2
    assert UNKNOWN not in bytes(options)


def test_repr_shows_extensions_by_name(extended):
    options = extended.Options.parse(b"\x0a\x01n" + UNKNOWN)
    options.extensions[extended.Resize.ext].width = 4
    assert repr(options) == (
        "Options(name='n', extensions={'graphs.images.Resize.ext': Resize(width=4)}, "
        f"unknown_fields={UNKNOWN!r})"
    )


def test_repr_is_short_whatever_a_list_holds():
    assert len(repr(M(packed=[bytearray(10**6), tuple(range(10**5))] * 20))) < 2000
