"""XLA's parser reads our text back, and our memory and times are XLA's and XProf's."""

import random

import pytest

import tfmsgs
from tests.cli.conftest import run  # noqa: F401
from tests.interop import xla_oracles, xla_programs
from tests.xla_samples import DATA, Plane
from tfmsgs.tensorflow.profiler import XSpace
from tfmsgs.xla import HloModuleGroupProto, HloProto


@pytest.fixture(scope="module")
def jax(tmp_path_factory):
    return xla_programs.dump("jax", tmp_path_factory.mktemp("jax"))


@pytest.fixture(scope="module")
def tensorflow(tmp_path_factory):
    return xla_programs.dump("tensorflow", tmp_path_factory.mktemp("tensorflow"))


@pytest.fixture(scope="module")
def files(jax, tensorflow):
    return sorted([*jax.glob("dump/*.hlo.pb"), *tensorflow.glob("dump/*.hlo.pb")])


def test_xla_reads_our_text_back_to_the_module_that_it_makes_of_the_message(files):
    opcodes = set()
    for file in files:
        proto = tfmsgs.load(file, HloProto)
        opcodes |= set(proto.opcode_counts())
        assert xla_oracles.of_text(proto.to_hlo_text()) == xla_oracles.of_message(proto.hlo_module)
    assert len(files) >= 2 * 29
    assert opcodes >= {
        *("dot", "convolution", "pad", "gather", "scatter", "sort", "while", "conditional", "fft"),
        *("rng", "rng-bit-generator", "custom-call", "all-reduce", "all-to-all", "fusion"),
    }


def test_the_rare_modules_are_what_xla_makes_of_their_text():
    stored = tfmsgs.load(DATA / "rare.pb", HloModuleGroupProto).hlo_modules
    for module, parsed in zip(
        stored, xla_oracles.parse_all(DATA / "rare.hlo").hlo_modules, strict=True
    ):
        expected = xla_oracles.of_message(parsed)
        assert (
            xla_oracles.of_message(module) == xla_oracles.of_text(module.to_hlo_text()) == expected
        )


def test_memory_is_that_of_xla_s_report_and_xprof_s_viewer(files):
    optimised = [file for file in files if "after_optimizations" in file.name]
    assert len(optimised) >= 29
    for file in optimised:
        total, peak, buffers = tfmsgs.load(file, HloProto).memory()
        large = sorted(list(each[:3]) for each in buffers if each.size >= 2**14)
        ours = {"total_bytes": total, "peak_bytes": peak, "buffers": large}
        assert ours == xla_oracles.memory(file), file.name


def test_show_recognises_every_message_of_a_dump(run, jax):  # noqa: F811
    shown = run("show", jax / "dump", "--json")
    assert shown.err == ""
    assert [file for file in shown.json["other_files"] if file.endswith(".pb")] == []


def test_one_program_compiled_twice_is_the_same_and_another_activation_is_short(run, jax):  # noqa: F811
    assert run("diff", jax / "relu", jax / "again")[:2] == (0, b"")
    lines = run("diff", jax / "relu", jax / "tanh").out.splitlines()
    assert 0 < sum("before_optimizations" in line for line in lines) < 60
    assert 0 < sum("after_optimizations" in line for line in lines) < 200


def figures(space):
    return {op[1:3]: (op.count, op.self_ps, op.total_ps) for op in space.op_times()}


def test_tensorflow_s_op_times_are_xprof_s(tensorflow):
    space = tfmsgs.load(next(tensorflow.rglob("*.xplane.pb")), XSpace)
    assert len(figures(space)) >= 5
    assert figures(space) == xla_oracles.op_times(space)


def test_nested_ops_of_every_kind_of_name_have_xprof_s_times():
    rng, host = random.Random(0), Plane(space := XSpace())
    names = (
        *(
            "a/b:MatMul",
            "c:_Recv",
            "jit(f)/mul:mul",
            "jit(f)/dot_1:",
            "Iterator::Map",
            "MemcpyHToD",
        ),
        *("ExecutorState::Process", "end: fusion.1", "$file.py:12 main", "step"),
    )

    def fill(start, end, line):
        while end - start > 4:
            stop = rng.randint(start + 2, end - 1)
            host.add(rng.choice(names), start + 1, stop, line=line)
            fill(start + 1, stop, line)
            start = stop

    for line in "abc":
        fill(0, 3000, line)
    assert len(figures(space)) == 6
    assert figures(space) == xla_oracles.op_times(space)


def test_jax_s_ops_are_joined_to_their_source_on_the_cpu(jax):
    ops = tfmsgs.load(next(jax.rglob("*.xplane.pb")), XSpace).op_times()
    products = [op for op in ops if op.source_op.endswith("jvp(mlp)/dot_general")]
    assert [op.count for op in products] == [2, 2]
    assert all(op.source_op for op in ops if op.name.startswith("ynn_fusion"))
