import itertools
import json
import random

import pytest

from tfmsgs.tensorflow.profiler import XEvent, XLine, XPlane, XSpace

SPACE = """
planes { name: "idle" }
planes {
    name: "/device:GPU:0"
    event_metadata { key: 1 value { name: "%fusion = f32[] fusion()" display_name: "fusion"
        stats { metadata_id: 1 str_value: "shared" } stats { metadata_id: 2 int64_value: 1 } } }
    stat_metadata { key: 1 value { name: "kind" } }
    stat_metadata { key: 2 value { name: "flops" } }
    stat_metadata { key: 3 value { name: "matmul" } }
    lines {
        name: "stream" timestamp_ns: 1700000000000000000
        events { metadata_id: 1 offset_ps: 5000 duration_ps: 2000
            stats { metadata_id: 1 ref_value: 3 } }
        events { metadata_id: 9 offset_ps: 8000 duration_ps: 1000
            stats { metadata_id: 1 bytes_value: "abc" } stats { metadata_id: 2 double_value: nan }
            stats { metadata_id: 8 uint64_value: 18446744073709551615 } }
        events { metadata_id: 1 num_occurrences: 4 duration_ps: 9000 }
    }
}
"""


def trace_of(space):
    return json.loads(space.to_chrome_trace(), parse_constant=pytest.fail)["traceEvents"]


def test_events_have_their_names_and_stats_resolved():
    first, unnamed, summed = XSpace.from_text(SPACE).events()
    assert first._asdict() == {
        "plane": "/device:GPU:0",
        "line": "stream",
        "name": "%fusion = f32[] fusion()",
        "display_name": "fusion",
        "start_ps": 1_700_000_000_000_000_005_000,
        "duration_ps": 2000,
        "occurrences": 1,
        "stats": {"kind": "matmul", "flops": 1},
    }
    assert (unnamed.name, unnamed.stats["#8"]) == ("#9", 2**64 - 1)
    assert (summed.start_ps, summed.occurrences, summed.stats["kind"]) == (None, 4, "shared")


def test_a_trace_is_strict_json_that_keeps_nanoseconds():
    place = {"pid": 2, "tid": 1}
    timed = {"ph": "X", **place, "cat": "xplane"}
    known = {"kind": "matmul", "flops": 1, "long_name": "%fusion = f32[] fusion()"}
    awkward = {"kind": "<3 bytes>", "flops": "nan", "#8": "18446744073709551615"}
    assert trace_of(XSpace.from_text(SPACE)) == [
        {"ph": "M", "pid": 2, "name": "process_name", "args": {"name": "/device:GPU:0"}},
        {"ph": "M", **place, "name": "thread_name", "args": {"name": "stream"}},
        {**timed, "name": "fusion", "ts": 0, "dur": 0.002, "args": known},
        {**timed, "name": "#9", "ts": 0.003, "dur": 0.001, "args": awkward},
    ]


def test_a_trace_lists_the_events_that_have_no_place_in_time():
    [summed] = json.loads(XSpace.from_text(SPACE).to_chrome_trace())["otherData"]["summed_events"]
    assert (summed["name"], summed["occurrences"], summed["dur"]) == ("fusion", 4, 0.009)


def test_an_empty_profile_is_an_empty_trace():
    assert trace_of(XSpace()) == []


def slices_of(spans):
    events = [XEvent(offset_ps=start * 10**6, duration_ps=size * 10**6) for start, size in spans]
    trace = trace_of(XSpace(planes=[XPlane(lines=[XLine(events=events)])]))
    return [event for event in trace if event["ph"] == "X"]


def test_nested_events_share_a_thread():
    assert {event["tid"] for event in slices_of([(0, 2), (0, 9), (2, 7), (9, 1)])} == {1}


def test_events_on_one_thread_never_overlap_without_nesting():
    rng = random.Random(0)
    spans = [(0, 1), *((rng.randrange(300), rng.randrange(30)) for _ in range(200))]
    slices = slices_of(spans)
    assert sorted((event["ts"], event["dur"]) for event in slices) == sorted(spans)
    for a, b in itertools.permutations(slices, 2):
        if a["tid"] == b["tid"]:
            assert not a["ts"] < b["ts"] < a["ts"] + a["dur"] < b["ts"] + b["dur"]
