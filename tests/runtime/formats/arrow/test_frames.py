"""Tables as people use them: in pandas, Polars and DuckDB, edited, and with mistakes."""

import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import ConvKey, Grouped, Kind, M, Old, google
from tfmsgs import DecodeError, NanoTimedelta
from tfmsgs.google.protobuf import Duration, FieldOptions
from tfmsgs.tensorflow import Event, Example
from tfmsgs.xla import AutotuneResult

pytestmark = pytest.mark.once

RESULTS = [
    AutotuneResult(scratch_bytes=0, run_time=NanoTimedelta.from_nanoseconds(900)),
    AutotuneResult.from_text("scratch_bytes: 100 failure { kind: WRONG_RESULT }"),
]


def test_pandas_gets_true_zeros_and_nanoseconds():
    frame = tfmsgs.to_arrow(RESULTS).flatten().to_pandas()
    assert frame["scratch_bytes"].mean() == 50
    assert frame["run_time"][0].value == 900
    assert frame["run_time"].isna().tolist() == [False, True]
    assert frame["failure.kind"].isna().tolist() == [True, False]
    assert (frame["failure.kind"][1], frame["failure.buffer_address"][1]) == ("WRONG_RESULT", 0)


def test_a_frame_of_pandas_own_types_is_read_exactly_or_refused():
    assert tfmsgs.from_arrow(tfmsgs.to_arrow(RESULTS).to_pandas(), AutotuneResult) == RESULTS
    nan = float("nan")
    messages = [M(d=nan, fs=[nan], opt=1, conv=ConvKey(algorithm=2)), M(msg="a")]
    frame = tfmsgs.to_arrow(messages).to_pandas()
    assert list(map(bytes, tfmsgs.from_arrow(frame, M))) == list(map(bytes, messages))
    for lossy in M(si={"a": 1}), M(ss={"a": "b"}), M(w=2**53 + 1):
        with pytest.raises(DecodeError, match="ArrowDtype"):
            tfmsgs.from_arrow(tfmsgs.to_arrow([lossy, M()]).to_pandas(), M)


def test_polars_gets_true_zeros_and_nanoseconds():
    polars = pytest.importorskip("polars")
    frame = polars.from_arrow(tfmsgs.to_arrow(RESULTS))
    assert frame["scratch_bytes"].mean() == 50
    assert frame["run_time"].dt.total_nanoseconds().to_list() == [900, None]
    assert frame["failure"].struct["kind"].to_list() == [None, "WRONG_RESULT"]


def test_duckdb_gets_true_zeros_and_nanoseconds():
    duckdb = pytest.importorskip("duckdb")
    results = tfmsgs.to_arrow(RESULTS)
    # Its own intervals end at microseconds.
    results = results.append_column("ns", results["run_time"].cast("int64"))
    query = "SELECT avg(scratch_bytes), max(ns), count(failure), max(failure.kind) FROM results"
    assert duckdb.sql(query).fetchall() == [(50, 900, 1, "WRONG_RESULT")]


def through_pandas(table):
    import pandas

    return table.to_pandas(types_mapper=pandas.ArrowDtype).iloc[list(range(len(table)))]


def through_polars(table):
    return pytest.importorskip("polars").from_arrow(table)


def through_duckdb(table):
    return pytest.importorskip("duckdb").from_arrow(table)


@pytest.mark.parametrize("through", [through_pandas, through_polars, through_duckdb])
@pytest.mark.parametrize("cls", [M, Old, Grouped, Event, Example])
def test_a_frame_gives_the_messages_back(through, cls):
    rng = random.Random(1)
    messages = [cls.parse(random_message(google(cls), rng).SerializeToString()) for _ in range(9)]
    if cls is M:
        for message in messages:
            message.dur = timedelta(days=rng.randint(-9, 9), microseconds=rng.randrange(10**9))
            message.ts = datetime(1950, 1, 2, tzinfo=UTC) + message.dur
    assert tfmsgs.from_arrow(through(tfmsgs.to_arrow(messages)), cls) == messages


def test_extensions_stay_among_the_unknown_fields():
    options = FieldOptions.parse(b"\x10\x01\xc0\x3e\x05")
    table = tfmsgs.to_arrow([options])
    assert table.select(["packed", "_unknown_fields"]).to_pylist() == [
        {"packed": True, "_unknown_fields": b"\xc0\x3e\x05"}
    ]
    assert tfmsgs.from_arrow(table, FieldOptions) == [options]


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("i32", [2.0], M(i32=2)),
        ("bufferAddress", [Decimal(2**62 + 1)], M(buffer_address=2**62 + 1)),
        ("f", [0.5], M(f=0.5)),
        ("d", [3], M(d=3)),
        ("opt", [None], M()),
        ("opt", [0], M(opt=0)),
        ("w", [0], M(w=0)),
        ("kind", [-1], M(kind=Kind.OFF)),
        ("kind", pa.array(["OFF"]).dictionary_encode(), M(kind=Kind.OFF)),
        ("raw", pa.array([b"ab"], pa.binary(2)), M(raw=b"ab")),
        ("packed", pa.array([[1, 2]], pa.list_(pa.int8(), 2)), M(packed=[1, 2])),
        ("packed", [[]], M()),
        ("si", [[{"value": 1, "key": "a"}]], M(si={"a": 1})),
        ("child", [{"child": {"i32": 1}}], M(child=M(child=M(i32=1)))),
        ("conv", [b"\x08\x01"], M(conv=ConvKey(algorithm=1))),
        (
            "dur",
            pa.array([-1500], pa.duration("ms")),
            M(dur=Duration(seconds=-1, nanos=-(10**9) // 2)),
        ),
        ("ts", [datetime(1, 1, 1, tzinfo=UTC)], M(ts=datetime(1, 1, 1, tzinfo=UTC))),
    ],
)
def test_a_column_may_have_any_type_that_holds_its_values(name, column, expected):
    assert list(map(bytes, tfmsgs.from_arrow({name: column}, M))) == [bytes(expected)]


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ({"mgs": [None]}, "^M: M has no field 'mgs'; did you mean 'msg'"),
        ({"conv": [{"algo": 1}]}, r"^M\.conv: ConvKey has no field 'algo'"),
        ({"buffer_address": [1], "bufferAddress": [1]}, "'buffer_address' is given twice"),
        ({"i32": ["1"]}, r"^M\.i32: expected a column of int32, got string"),
        ({"i32": [True]}, "expected a column of int32, got bool"),
        ({"flag": [1]}, "expected a column of bool, got int64"),
        ({"raw": ["a"]}, "expected a column of bytes, got string"),
        ({"packed": [1]}, r"^M\.packed: expected a column of lists"),
        ({"si": [[1]]}, "expected a column of maps"),
        ({"conv": [True]}, "expected a column of structs"),
        ({"i32": [None, 2**31]}, r"^row 1: M\.i32: 2147483648 is no int32"),
        ({"u64": [0, -1]}, "row 1: .* -1 is no uint64"),
        ({"i32": [1.0, 1.5]}, "row 1: .* 1.5 is no int32"),
        ({"i32": [float("nan")]}, "row 0: .* nan is no int32"),
        ({"u64": [2.0**53]}, "may have lost digits; .*ArrowDtype"),
        ({"kind": [None, "OFF", "OF"]}, r"^row 2: M\.kind: .* no member 'OF'; did you mean 'OFF'"),
        (
            {"kids": [[], [{}, {"packed": [1, None]}]]},
            r"^row 1: M\.kids\[1\]\.packed\[1\]: .* null",
        ),
        ({"im": [[{"key": 7, "value": {"algorithm": 0.5}}]]}, r"^row 0: M\.im\[7\]\.algorithm"),
        (
            {"si": [[{"key": "a", "value": 1}] * n for n in (1, 2)]},
            r"row 1: M\.si\['a'\]: .* twice",
        ),
        ({"reference_conv": [b"", b""], "reference_gemm": [None, b""]}, "row 1: .* oneof 'key'"),
        ({"ts": [datetime(2020, 1, 1)]}, "no time zone"),
        ({"dur": [1]}, "expected a column of durations"),
        ({"dur": [pa.MonthDayNano([1, 0, 0])]}, "a month has no fixed length"),
        ({"child": [b"", b"\x12\x05"]}, r"^row 1: M\.child\.msg: .* runs past the end"),
        ({"msg": [b"\xff"]}, r"^row 0: M\.msg: .*UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_row_and_path(table, error):
    with pytest.raises(DecodeError, match=error):
        tfmsgs.from_arrow(table, M)


def test_a_closed_enum_takes_only_its_members():
    with pytest.raises(DecodeError, match="closed enum with no member 9"):
        tfmsgs.from_arrow({"color": ["9"]}, Old)


def test_only_sound_messages_of_one_type_make_a_table():
    with pytest.raises(TypeError, match=r"row 1: expected runtime_sample\.M, got Old"):
        tfmsgs.to_arrow([M(), Old()])
    with pytest.raises(TypeError, match="row 0: expected a tfmsgs message, got dict"):
        tfmsgs.to_arrow([{}])
    with pytest.raises(ValueError, match="give `type`"):
        tfmsgs.to_arrow([])
    with pytest.raises(tfmsgs.EncodeError, match=r"^row 1: M\.packed\[0\]"):
        tfmsgs.to_arrow([M(), M(packed=["1"])])


def test_without_pyarrow_a_call_says_how_to_install_it():
    code = "import sys, tfmsgs; sys.modules['pyarrow'] = None; f = tfmsgs.to_arrow; print(1); f([])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "1\n"
    assert "tfmsgs[arrow]: pip install pyarrow" in done.stderr
