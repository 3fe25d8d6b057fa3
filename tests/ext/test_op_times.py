import pytest

import tfmsgs
from tests import xla_samples
from tests.xla_samples import DATA, Plane
from tfmsgs import DecodeError
from tfmsgs.tensorflow.profiler import XSpace


def table(space):
    """Return the rows without their plane, in microseconds."""
    return [(*op[1:5], op.self_ps // 10**6, op.total_ps // 10**6) for op in space.op_times()]


def test_wrappers_are_no_ops_and_nested_time_counts_once():
    host = Plane(space := XSpace())
    host.add("ExecutorState::Process", 0, 100)
    host.add("loop:While", 10, 90)
    host.add("EagerExecute", 15, 85)
    host.add("loop/dense:MatMul", 20, 50)
    host.add("loop/dense:MatMul", 50, 80)
    host.add("Iterator::Batch", 30, 35, line="another thread")
    assert table(space) == [
        ("loop/dense", "MatMul", "loop/dense", 2, 60, 60),
        ("loop", "While", "loop", 1, 20, 80),
        ("Iterator::Batch", "Dataset", "Iterator::Batch", 1, 5, 5),
    ]


def test_ops_that_overlap_never_make_a_self_time_negative():
    host = Plane(space := XSpace())
    for name, start, end in ("a:A", 0, 10), ("b:B", 1, 8), ("c:C", 2, 9), ("d:D", 9, 12):
        host.add(name, start, end)
    assert {row[0]: row[4] for row in table(space)} == {"a": 2, "b": 7, "c": 7, "d": 3}


def test_without_any_op_every_event_is_one():
    host = Plane(space := XSpace())
    host.add("step", 0, 10)
    host.add("load", 1, 8)
    assert table(space) == [("load", "", "", 1, 7, 7), ("step", "", "", 1, 3, 10)]


def test_jax_s_fusions_are_joined_to_their_source_ops():
    space = tfmsgs.load(DATA / "relu.xplane.pb.gz", XSpace)
    ops = space.op_times()
    events = [event for event in space.events() if "hlo_op" in event.stats]
    assert sum(op.count for op in ops) == len(events)
    assert sum(op.total_ps for op in ops) == sum(event.duration_ps for event in events)
    [relu] = [op for op in ops if op.name == "broadcast_maximum_fusion"]
    assert relu[2:5] == ("fusion", "jit(train_step)/jvp(mlp)/jit(relu)/max", 2)


def embedding(*modules):
    metadata = Plane(space := XSpace(), "/host:metadata")
    for number, module in enumerate(modules):
        metadata.declare(f"large({number})", **{"Hlo Proto": bytes(module)})
    return space


def test_one_name_in_two_programs_is_two_ops():
    first, second = xla_samples.chain(2), xla_samples.chain(2)
    xla_samples.instructions(second)[1].metadata.op_name = "other"
    host = Plane(space := embedding(first, second))
    for program, end in (0, 2), (1, 1):
        host.add("tanh.1.1", 0, end, line=str(program), hlo_op="tanh.1.1", program_id=program)
    assert [row[2] for row in table(space)] == ["jit(step)/layer_0/block_0/tanh", "other"]


def test_a_gpu_s_kernels_count_once_under_their_instructions():
    gpu = Plane(space := embedding(xla_samples.chain(3)), "/device:GPU:0")
    stream = {"line": "Stream #7(Compute)"}
    gpu.add("sm90_kernel", 0, 9, hlo_op="tanh.1.1", program_id=0, **stream)
    gpu.add("volta_sgemm", 10, 15, tf_op="dense/MatMul:MatMul", **stream)
    gpu.add("MemcpyH2D", 15, 17, **stream)
    gpu.add("tanh.1.1", 0, 9, line="XLA Ops")
    assert [row[:2] + row[4:5] for row in table(space)] == [
        ("tanh.1.1", "tanh", 9),
        ("dense/MatMul", "MatMul", 5),
        ("MemcpyH2D", "", 2),
    ]


def test_a_tpu_s_ops_come_from_its_line_of_ops():
    tpu = Plane(space := XSpace(), "/device:TPU:0")
    text = "%fusion.3 = f32[8]{0} fusion(%p), kind=kLoop"
    tpu.declare(text, hlo_category="loop fusion", tf_op="jit(f)/mul:")
    tpu.add("jit_f(1)", 0, 10, line="XLA Modules")
    tpu.add(text, 1, 5, line="XLA Ops")
    assert table(space) == [("fusion.3", "loop fusion", "jit(f)/mul", 1, 4, 4)]


def test_a_damaged_embedded_module_is_named():
    host = Plane(space := embedding(b"\x0a\x7f"))
    host.add("a", 0, 1, hlo_op="a", program_id=0)
    with pytest.raises(DecodeError, match=r"the embedded module 'large\(0\)'"):
        space.op_times()
