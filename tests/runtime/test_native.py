"""The C module as a guest in a process: its state, its tables, and what the collector sees."""

import copy
import gc
import importlib.util
import random
import subprocess
import sys
import threading

import betterproto
import pytest

import tfmsgs
from tests.runtime.samples import M
from tests.shared import ROOT
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec, error_paths, python, wire
from tfmsgs.tensorflow import AttrValue, DataType

needs_c = pytest.mark.skipif(tfmsgs.CODEC != "c", reason="about the C codec")

USE = """
import tfmsgs
from tfmsgs.tensorflow import NodeDef

def use(NodeDef=NodeDef, DecodeError=tfmsgs.DecodeError, EncodeError=tfmsgs.EncodeError):
    assert list(NodeDef.parse(b"\\x2a\\x05\\x0a\\x01T\\x12\\x00").attr) == ["T"]
    for job, error in [
        (lambda: NodeDef.parse(b"\\x0a"), DecodeError),
        (lambda: bytes(NodeDef(input=[1])), EncodeError),
    ]:
        try:
            job()
        except error:
            continue
        raise AssertionError("no error")
use()
"""


def run(program):
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True, timeout=60)


def test_each_import_raises_its_own_errors():
    run(
        f"{USE}\nfirst = use\nimport gc, sys\n"
        "for name in [name for name in sys.modules if name.startswith('tfmsgs')]:\n"
        "    del sys.modules[name]\n"
        f"{USE}\ngc.collect()\nfirst()"
    )


@needs_c
def test_a_sub_interpreter_leaves_the_main_one_as_it_was():
    if not importlib.util.find_spec("_testcapi"):
        pytest.skip("this Python has no _testcapi")
    inner = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{USE}\nassert tfmsgs.CODEC == 'c'"
    run(f"{USE}\nimport _testcapi\nassert _testcapi.run_in_subinterp({inner!r}) == 0\nuse()")


def test_no_list_is_half_filled_while_python_runs(monkeypatch):
    """An unnamed enum number calls Python. Reading a hole in a list would crash."""
    try_value, looks = DataType.try_value, []

    def look_around(number):
        looks.append([item for o in gc.get_objects(0) if type(o) is list for item in o])
        return try_value(number)

    message = AttrValue.ListValue.parse(b"\x32\x03\x01\x63\x64")
    monkeypatch.setattr(DataType, "try_value", look_around)
    gc.collect(0)
    assert message.type == [1, 99, 100]
    assert len(looks) == (2 if tfmsgs.CODEC == "c" else 0)
    gc.collect()
    assert gc.is_tracked(message.type)


# In a process of its own, since an attribute that any other test sets would close the nursery.
CYCLES = """
import gc, weakref
from tfmsgs.tensorflow import AttrValue, GraphDef, NameAttrList, NodeDef

DATA = bytes(GraphDef(node=[NodeDef(input=["a"], attr={"f": AttrValue(func=NameAttrList())})]))

def by_a_list(graph):
    graph.node[0].input.append(graph)
    return graph

def by_a_map(graph):
    func = graph.node[0].attr["f"].func
    func.attr["g"] = AttrValue(func=func)
    return func

def by_a_child_that_left(graph):
    node = graph.node.pop()
    node.input.append(node)
    return node

def by_a_list_that_left(graph):
    nodes = graph.node
    nodes.append(nodes)
    return nodes[0]

def by_a_map_that_left(graph):
    attr = graph.node[0].attr
    attr["g"] = attr
    return attr["f"]

def by_a_copy_of_a_map(graph):
    attr = graph.node[0].attr.copy()
    attr["f"].func.attr["g"] = attr
    return attr["f"]

def by_an_unset_list(graph):
    others = []
    for _ in range(20):  # so that it is one that was lent before
        others.append(NodeDef())
        others[-1].input
    graph.versions.bad_consumers.append(graph)
    return graph

def by_an_attribute(graph):
    graph.node[0]._owner = [graph]
    return graph

gc.disable()
for tie in [tie for name, tie in globals().items() if name.startswith("by_")]:
    kept = GraphDef.parse(DATA)
    kept.node[0].input
    watcher = weakref.ref(tie(GraphDef.parse(DATA)))
    assert watcher() is not None
    gc.collect(0 if tie is by_an_attribute else 2)
    assert watcher() is None, tie
    assert bytes(kept) == DATA
"""


def test_every_kind_of_cycle_is_freed():
    run(CYCLES)


def test_garbage_that_is_all_messages_starts_a_collection():
    run(
        "import gc\nfrom tfmsgs.xla import ShapeProto\n"
        "ShapeProto()\ngc.collect()\ngc.set_threshold(100)\nphases = []\n"
        "gc.callbacks.append(lambda phase, info: phases.append(phase))\n"
        "for _ in range(200_000):\n"
        "    shape = ShapeProto()\n"
        "    shape.layout.physical_shape = shape\n"
        "    if phases:\n"
        "        break\n"
        "assert phases"
    )


@needs_c
def test_a_class_is_of_no_use_to_another_thread_until_all_its_tables_are_whole(monkeypatch):
    from tfmsgs._runtime.binary import native

    @tfmsgs.message("native_sample.Inner")
    class Inner(tfmsgs.Message):
        number: int = betterproto.int32_field(1)

    @tfmsgs.message("native_sample.Outer")
    class Outer(tfmsgs.Message):
        inner: Inner = tfmsgs.field(betterproto.message_field(1), of=lambda: Inner)

    data, make_row, found = b"\x0a\x02\x08\x07", native._row, []
    thread = threading.Thread(target=lambda: found.append(Outer.parse(data).inner.number))

    def row(info, field, layouts):
        if field.name == "number":  # Outer's table is filled in
            thread.start()
            thread.join(0.05)
        return make_row(info, field, layouts)

    monkeypatch.setattr(native, "_row", row)
    assert Outer.parse(data).inner.number == 7
    thread.join()
    assert found == [7]


@needs_c
def test_the_collector_is_not_shown_what_was_only_read():
    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        pytest.skip("without the GIL there is no nursery")
    run(
        "import gc\nfrom tfmsgs.tensorflow import GraphDef\n"
        "stay = []\n"
        "for number in range(5000):\n"  # past the nursery's first room, and with gaps
        "    graph = GraphDef.parse(b'\\x0a\\x03\\x1a\\x01a')\n"
        "    objects = graph, graph.node, graph.node[0], graph.node[0].input\n"
        "    assert not any(map(gc.is_tracked, objects))\n"
        "    stay += objects * (number % 7 == 0)\n"
        "gc.collect()\nassert all(map(gc.is_tracked, stay))"
    )


@needs_c
@pytest.mark.parametrize("job", ["parse", "write", "compare", "copy"])
def test_other_threads_run_during_a_long_pass(job):
    """With so long an interval, the other thread gets the GIL only if the codec lets go of it."""
    data = bytes(M(kids=[M(packed=[1000] * 1000)] * 500))
    message, twin = M.parse(data), M.parse(bytearray(data))
    message.i32 = twin.i32 = 1
    jobs = {
        "parse": lambda: M.parse(data),
        "write": lambda: bytes(message),
        "compare": lambda: message == twin,
        "copy": lambda: copy.deepcopy(message),
    }
    gate, ran, interval = threading.Event(), [], sys.getswitchinterval()
    thread = threading.Thread(target=lambda: ran.append(gate.wait()))
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.set()
        assert any(jobs[job]() and ran for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@needs_c
def test_c_and_python_have_the_same_kinds_reasons_and_limits():
    from tfmsgs._runtime._native import CONSTANTS
    from tfmsgs._runtime.binary.native import KINDS

    assert {
        **{f"KIND_{kind}".upper(): number for number, kind in enumerate(KINDS)},
        **{name: number for number, name in enumerate(error_paths.REASONS, 1)},
        "MAX_DEPTH": limits.MAX_DEPTH,
        "MAX_SIZE": limits.MAX_SIZE,
    } == CONSTANTS
    assert set(KINDS) == {None, *wire.WIRE_TYPES}


def test_both_codecs_export_the_same_names():
    assert set(python.__all__) <= set(vars(codec))


def parts(error):
    return error.path, error.offset, error.problem, error.advice


def test_a_binary_error_carries_its_place():
    with pytest.raises(tfmsgs.DecodeError) as caught:
        M.parse(b"\x18\x01\x3a\x02\x12\x05")
    problem = "a field of 5 bytes at byte 4 runs past the end"
    assert parts(caught.value) == ("M.child.msg", 4, problem, "is the file cut short?")
    with pytest.raises(tfmsgs.EncodeError) as caught:
        bytes(M(kids=[M(packed=[1, "x"])]))
    assert parts(caught.value) == ("M.kids[0].packed[1]", None, "expected an int, got str", None)


@pytest.mark.parametrize("count", [3, 200])
def test_sorting_maps_in_the_bytes_gives_the_order_of_their_keys(count):
    rng = random.Random(count)
    keys = [f"a_long_prefix{'é' * rng.randrange(2)}{rng.random()}" for _ in range(count)] + [""]
    inner = [(key, M(si=dict.fromkeys(keys[:3], 1))) for key in keys]
    shuffled = M(named=dict(inner), kids=[M(ss=dict.fromkeys(keys, "v"))])
    ordered = M(
        named={key: M(si=dict.fromkeys(sorted(keys[:3]), 1)) for key in sorted(keys)},
        kids=[M(ss=dict.fromkeys(sorted(keys), "v"))],
    )
    data = bytes(shuffled)
    for message in shuffled, M.parse(data):
        assert message.SerializeToString(deterministic=True) == bytes(ordered)
        assert bytes(message) == data != bytes(ordered)
