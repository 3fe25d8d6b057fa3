import pytest

import tfmsgs
from tests.oracle import google_class
from tfmsgs import DecodeError
from tfmsgs.google.protobuf import Any
from tfmsgs.tensorflow import NodeDef, VersionDef
from tfmsgs.xla import AutotuneResult


def test_packing_agrees_with_google():
    theirs = google_class("google.protobuf.Any")()
    theirs.Pack(google_class("tensorflow.NodeDef")(name="x"))
    assert bytes(Any.pack(NodeDef(name="x"))) == theirs.SerializeToString()
    ours = Any.parse(theirs.SerializeToString())
    assert ours.unpack() == ours.unpack(NodeDef) == NodeDef(name="x")


def test_any_host_and_a_former_name_will_do():
    packed = Any(type_url="example.com/a/tensorflow.AutotuneResult", value=b"\x40\x07")
    assert packed.unpack() == packed.unpack(AutotuneResult) == AutotuneResult(scratch_bytes=7)


def test_another_type_than_the_expected_is_refused():
    with pytest.raises(DecodeError, match=r"tensorflow\.NodeDef', not a tensorflow\.VersionDef"):
        Any.pack(NodeDef()).unpack(VersionDef)


@pytest.mark.parametrize("url", ["", "x/no.Such", "x/tensorflow.DataType"])
def test_an_unknown_type_is_refused(url):
    with pytest.raises(DecodeError, match="not a known message type"):
        Any(type_url=url).unpack()


def test_a_name_keeps_its_class_when_another_package_has_it_too():
    def declared():
        @tfmsgs.message("twice.Held")
        class Held(tfmsgs.Message):
            pass

        tfmsgs.register({"twice.Former": Held})
        return Held

    first = declared()
    packed, former = Any.pack(first()), Any(type_url="x/twice.Former")
    assert type(packed.unpack()) is first
    second = declared()
    assert type(packed.unpack()) is type(former.unpack()) is tfmsgs.find("twice.Held") is first
    assert type(packed.unpack(second)) is type(former.unpack(second)) is second
