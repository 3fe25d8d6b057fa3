"""Presence, oneofs and merging."""

import betterproto
import pytest

import tfmsgs
from tests.runtime.samples import Color, ConvKey, GemmKey, Holder, M, Old
from tests.runtime.wire import delimited, read_everything
from tfmsgs.tensorflow import ConfigProto, OpDef
from tfmsgs.xla import AutotuneResult, WhileLoopBackendConfig


def test_reading_leaves_a_message_empty():
    message = read_everything(M())
    assert message.holder.conv.algorithm == 0
    assert (bytes(message), repr(message), message.list_fields()) == (b"", "M()", [])
    assert not message.has_field("holder")
    assert not message.is_set("packed")


def test_only_an_untouched_placeholder_is_false():
    assert M()
    assert M.parse(b"\xaa\x01\x00").conv
    assert M(conv=ConvKey()).conv
    assert not M().conv


def test_nested_assignment_makes_every_level_present():
    config = ConfigProto()
    config.gpu_options.experimental.use_unified_memory = False
    assert bytes(config) == b"\x32\x02\x4a\x00"


def test_a_sub_message_is_present_while_its_container_holds_something():
    message = M()
    message.holder.numbers.append(1)
    assert message.to_dict() == {"holder": {"numbers": [1]}}
    message.holder.numbers.clear()
    assert bytes(message) == b""


def test_a_placeholder_assigned_elsewhere_is_shared_and_still_absent():
    first = M()
    second = M(conv=first.conv)
    assert bytes(second) == b""
    first.conv.algorithm = 1
    assert bytes(second) == b"\xaa\x01\x02\x08\x01"


def test_a_placeholder_given_to_a_oneof_sets_it():
    assert bytes(M(reference_conv=M().conv)) == b"\x5a\x00"


def test_optional_fields_read_none_until_set():
    message = M()
    assert (message.opt, message.w, message.dur, message.ts, message.child) == (None,) * 5
    message.opt = 0
    assert (bytes(message), len(message)) == (b"\x88\x01\x00", 3)
    message.opt = None
    assert bytes(message) == b""


def test_a_proto2_scalar_reads_its_default_and_is_written_once_set():
    old = Old()
    assert (old.color, old.text, old.has_field("text")) == (Color.BLUE, "none", False)
    old.text = "none"
    assert bytes(old) == b"\x12\x04none"
    del old.text
    assert bytes(old) == b""


@pytest.mark.parametrize(
    "make", [lambda: M(reference_conv=ConvKey()), lambda: M.parse(b"\x5a\x00")]
)
class TestOneof:
    def test_setting_a_member_clears_the_other(self, make):
        message = make()
        message.reference_gemm = GemmKey()
        assert (message.reference_conv, message.key_case) == (None, "reference_gemm")
        assert bytes(message) == b"\x62\x00"

    def test_none_for_a_member_that_is_not_set_does_nothing(self, make):
        message = make()
        message.reference_gemm = None
        assert betterproto.which_one_of(message, "key") == ("reference_conv", ConvKey())

    def test_clearing_the_member_unsets_the_oneof(self, make):
        message = make()
        assert message.has_field("key")
        message.clear_field("key")
        assert (message.key, message.key_case, bytes(message)) == (None, None, b"")

    def test_a_member_that_was_replaced_does_not_come_back(self, make):
        message = make()
        message.reference_gemm = GemmKey()
        message.reference_gemm = None
        assert (message.key, bytes(message)) == (None, b"")

    def test_the_name_of_the_case_is_read_only(self, make):
        with pytest.raises(AttributeError, match="assign one of reference_conv, reference_gemm"):
            make().key_case = "reference_gemm"


def test_a_oneof_is_found_behind_a_long_field():
    message = M.parse(delimited(2, b"a" * 1000) + b"\x62\x00")
    assert (message.key_case, message.key, message.reference_conv) == (
        "reference_gemm",
        GemmKey(),
        None,
    )


def test_two_members_in_one_call_raise():
    with pytest.raises(ValueError, match="reference_conv and reference_gemm"):
        M(reference_conv=ConvKey(), reference_gemm=GemmKey())
    assert M(reference_conv=ConvKey(), reference_gemm=None).key == ConvKey()


def test_clear_drops_unknown_fields_too():
    message = M.parse(bytes.fromhex("1801 420101 f80701"))
    message.clear()
    assert bytes(message) == b""


def test_a_field_wins_over_a_method():
    holder = Holder.FromString(b"\x18\x01\x22\x01a")
    assert (holder.clear, holder.parse) == (True, "a")
    tfmsgs.Message.clear(holder)
    assert bytes(holder) == b""


def test_parsing_into_a_message_merges_into_the_objects_that_it_holds():
    message = M(i32=5, packed=[1], conv=ConvKey(algorithm=1))
    numbers, conv = message.packed, message.conv
    assert message.parse(bytes.fromhex("1800 420102 aa01021001")) is message
    assert (message.i32, numbers, bytes(conv)) == (0, [1, 2], b"\x08\x01\x10\x01")


def test_merge_copies_and_does_not_share():
    other = M(conv=ConvKey(algorithm=1), kids=[M()])
    message = M(msg="a").merge(other)
    other.conv.algorithm = 2
    assert message == M(msg="a", conv=ConvKey(algorithm=1), kids=[M()])


def test_a_message_merges_into_itself():
    message = M(packed=[1])
    assert message.merge(message).packed == [1, 1]


def test_a_failed_merge_changes_nothing():
    message = M(i32=1)
    with pytest.raises(tfmsgs.DecodeError):
        message.parse(b"\x18\x02\x80")
    with pytest.raises(tfmsgs.EncodeError):
        message.merge(M(i32=2, packed=["x"]))
    with pytest.raises(TypeError, match="cannot merge ConvKey into M"):
        message.merge(ConvKey())
    assert bytes(message) == b"\x18\x01"


@pytest.mark.parametrize("data", [None, "", 3, [8, 1]])
def test_only_bytes_can_be_parsed(data):
    with pytest.raises(TypeError):
        M.parse(data)


def test_a_success_has_no_failure():
    ok = AutotuneResult.from_text("scratch_bytes: 64 run_time { nanos: 900 }")
    assert ok.failure is None
    match ok:
        case AutotuneResult(failure=AutotuneResult.FailureResult()):
            pytest.fail("a success matched")
    assert AutotuneResult.from_text("failure {}").failure == AutotuneResult.FailureResult()


def test_so_is_every_other_field_whose_presence_is_the_answer():
    assert OpDef().deprecation is WhileLoopBackendConfig().known_trip_count is None
