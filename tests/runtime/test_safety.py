"""No crash and no leak, whatever Python does to us."""

import contextlib
import copy
import gc
import os
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import tfmsgs
from tests.runtime.samples import ConvKey, GemmKey, M, Old
from tests.runtime.wire import delimited, nested, read_everything
from tfmsgs._runtime.binary import codec
from tfmsgs.tensorflow import Example

BUSY = bytes(
    M(
        kind=99,
        msg="é" * 600,
        kids=[M(i32=1000 + i, ss={"key": "value"}, reference_conv=ConvKey()) for i in range(20)],
        named={"a": M(fs=[0.5] * 200, w=1000)},
        raw=bytes(2000),
    )
)


def test_the_codec_that_was_asked_for_is_the_one_loaded():
    wanted = os.environ.get("TFMSGS_CODEC") or pytest.skip("no codec was asked for")
    assert wanted == tfmsgs.CODEC
    assert (codec.Storage.__module__ == "tfmsgs._runtime._native") == (wanted == "c")
    assert issubclass(M, codec.Storage)


class Meddler:
    """A number that runs an action when it is converted."""

    def __init__(self, action):
        self.action = action

    def __index__(self):
        self.action()
        return 1


@pytest.mark.parametrize(
    "action",
    [
        lambda m: m.packed.clear(),
        lambda m: m.packed.extend(m.packed),
        lambda m: m.si.clear(),
        lambda m: m.si.update({str(len(m.si) + i): i for i in range(50)}),
        lambda m: m.clear(),
        lambda m: m.parse(BUSY),
        lambda m: (m.kids.clear(), gc.collect()),
    ],
)
def test_a_message_may_change_while_it_is_written(action):
    message = M.parse(BUSY)
    meddler = Meddler(lambda: action(message))
    message.packed = [1, meddler, 2, 3]
    message.si = {"a": meddler, "b": 2}
    message.kids[0].packed = [meddler]
    assert M.parse(bytes(message)).packed[:2] == [1, 1]


def test_a_finalizer_may_change_the_message_that_drops_it():
    message = M()

    class Vengeful(ConvKey):
        def __del__(self):
            message.reference_conv = ConvKey(algorithm=7)

    message.reference_conv = Vengeful()
    message.reference_gemm = GemmKey()
    assert bytes(message) == b"\x5a\x02\x08\x07"


def test_the_collector_frees_a_cycle_and_writing_one_fails():
    message = M()
    message.child, message.kids, message.named = message, [message], {"a": message}
    for operation in (bytes, len, M.to_json, M.to_text, M.to_pydict):
        with pytest.raises(tfmsgs.EncodeError, match="100 levels"):
            operation(message)
    watcher = weakref.ref(message)
    del message
    gc.collect()
    assert watcher() is None


def test_a_very_deep_message_is_refused_and_freed():
    with pytest.raises(tfmsgs.DecodeError, match="100 levels"):
        M.parse(nested(7, 100_000))
    with pytest.raises(tfmsgs.DecodeError, match="100 levels"):
        M.parse(b"\xfb\x07" * 100_000)
    message = M()
    for _ in range(100_000):
        message = M(child=message)
    for operation in (bytes, copy.deepcopy):
        with pytest.raises(tfmsgs.EncodeError, match="100 levels"):
            operation(message)


def test_a_message_past_2_gib_is_refused_before_it_is_built():
    if tfmsgs.CODEC != "c":
        pytest.skip("the Python codec would first write 2 GiB")
    with pytest.raises(tfmsgs.EncodeError, match=r"M\.kids\[2047\].*2 GiB"):
        bytes(M(kids=[M(raw=bytes(2**20))] * 5000))


@pytest.mark.parametrize("wrap", [lambda data: data, memoryview])
def test_a_buffer_may_change_after_parsing(wrap):
    data = bytearray(BUSY)
    message = M.parse(wrap(data))
    data[:] = b"\xff" * 10
    assert bytes(read_everything(message)) == BUSY


def test_an_object_that_lies_about_its_class_is_refused():
    class Impostor:
        __class__ = list

        def __iter__(self):
            return iter([1])

    message = M()
    with contextlib.suppress(TypeError):
        message.packed = Impostor()
    assert type(message.packed) is list


def test_a_field_of_another_class_does_not_reach_outside_a_message():
    with pytest.raises((TypeError, IndexError)):
        vars(M)["from_"].__get__(GemmKey())
    with pytest.raises(TypeError, match="not a tfmsgs message"):
        tfmsgs.Message()


def test_eight_threads_reading_one_message_see_the_same_objects():
    def look(message):
        read_everything(message)
        assert bytes(message) == BUSY
        return message.kids, message.kids[-1].key, message.named["a"], message.conv, message.packed

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            for _ in range(5):
                seen = list(pool.map(look, [M.parse(BUSY)] * 8))
                assert len({tuple(map(id, objects)) for objects in seen}) == 1
    finally:
        sys.setswitchinterval(interval)


def exercise():
    message = read_everything(M.parse(BUSY + BUSY + b"\xf8\x07\x01\x52\x00"))
    assert copy.deepcopy(M.parse(BUSY)) != copy.copy(message)
    message.SerializeToString(deterministic=True)
    shared = M(kids=[message.kids[0]] * 2, named=message.named, packed=message.packed)
    shared._note, shared.key = [], GemmKey()
    assert copy.deepcopy(shared) == shared != message != M.parse(BUSY)
    Example.from_features({"a": 1000, "b": [0.5], "c": "text", "d": True, "e": []})
    Old.parse(bytes.fromhex("0809 3203010902") + delimited(8, b"\x12\x00")).list_fields()
    for failure in (
        lambda: M.parse(BUSY[:-1]),
        lambda: bytes(M(raw=bytes(1000), named={"a": M(packed=[1000, "x"])})),
        lambda: M(reference_conv=ConvKey(), reference_gemm=GemmKey()),
        lambda: M(i32=2**40),
    ):
        with contextlib.suppress(ValueError):
            failure()


@pytest.mark.once
def test_repeated_use_leaks_nothing():
    # Without the GIL, tracemalloc misses some frees, and others come a collection late. So blocks
    # are counted, after runs of one length.
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()

    def held_after(rounds):
        for _ in range(rounds):
            exercise()
        gc.collect()
        sys._clear_type_cache()  # which keeps a bounded number of attribute names
        return tracemalloc.get_traced_memory()[0] if has_gil else 20 * sys.getallocatedblocks()

    tracemalloc.start()
    try:
        settled, nones = held_after(20 if has_gil else 100), sys.getrefcount(None)
        assert held_after(100) - settled < 2000  # less than one smallest object a round
        if sys.version_info < (3, 12):  # later, None is immortal and its count means nothing
            assert abs(sys.getrefcount(None) - nones) < 100
    finally:
        tracemalloc.stop()
