import csv

import pytest

import tfmsgs
from tests.xla_samples import DATA, Plane
from tfmsgs.tensorflow.profiler import XSpace

pytestmark = pytest.mark.once
REAL = DATA / "relu.xplane.pb.gz"


def profile(name, *events):
    host = Plane(space := XSpace())
    host.add("ExecutorState::Process", 0, 1000)
    for event, start, end, stats in events:
        host.add(event, start, end, **stats)
    tfmsgs.save(space, name)
    return name


def test_show_leads_with_ops_by_self_time(run):
    file = profile("a.xplane.pb", ("loop:While", 0, 40, {}), ("dense:MatMul", 5, 35, {}))
    assert run("show", file).rows[2:6] == [
        ["Ops", "of", "/host:CPU,", "40", "us", "in", "all"],
        ["self", "time", "share", "count", "type", "name"],
        ["30", "us", "75.0%", "1", "MatMul", "dense"],
        ["10", "us", "25.0%", "1", "While", "loop"],
    ]


def test_convert_writes_the_table_of_ops(run):
    ops = [each._asdict() for each in tfmsgs.load(REAL, XSpace).op_times()]
    rows = csv.DictReader(run("convert", REAL, "-", "--to", "csv").out.splitlines())
    assert list(rows) == [{name: str(value) for name, value in op.items()} for op in ops]
    assert run("convert", REAL, "ops.parquet").status == 0
    assert pytest.importorskip("pyarrow.parquet").read_table("ops.parquet").to_pylist() == ops


def test_an_op_s_name_is_no_formula_in_a_spreadsheet(run):
    file = profile("a.xplane.pb", ("x", 0, 1, {"hlo_op": "=1+1"}))
    assert "/host:CPU,'=1+1," in run("convert", file, "-", "--to", "csv").out


def test_diff_compares_ops_and_follows_a_renumbered_fusion(run):
    def fusion(number, start, end):
        return "kernel", start, end, {"hlo_op": f"fusion.{number}", "tf_op": "jit(f)/mul:"}

    same = "same:Add", 0, 5, {}
    a = profile("a.xplane.pb", same, fusion(3, 10, 20), ("gone:Relu", 50, 52, {}))
    b = profile("b.xplane.pb", same, fusion(4, 10, 25), fusion(4, 30, 45))
    assert run("diff", a, a).status == 0
    assert run("diff", a, b).out.splitlines() == [
        "~ all ops of /host:CPU: 17 us -> 35 us (+18 us, +105.9%)",
        "~ fusion.3 -> fusion.4: 10 us -> 30 us (+20 us, +200.0%; 1 -> 2 runs; fusion; jit(f)/mul)",
        "- gone: 2 us (Relu)",
    ]
