import copy
import pickle
from datetime import UTC, datetime, timedelta, timezone

import pytest

import tfmsgs
from tests.runtime.samples import M, google, rules
from tfmsgs import NanoDatetime, NanoTimedelta
from tfmsgs.google.protobuf import Duration, Timestamp

ns = NanoTimedelta.from_nanoseconds
COUNTS = [0, 1, -1, 1500, -1_500_000_000, 1_700_000_000_123_456_789, -1_700_000_000_123_456_789]


@pytest.mark.parametrize("count", COUNTS)
def test_times_keep_nanoseconds_as_google_writes_them(count):
    expected = google(M)()
    expected.dur.FromNanoseconds(count)
    expected.ts.FromNanoseconds(count)
    read = M.parse(expected.SerializeToString())
    assert (read.dur.total_nanoseconds(), read.ts.timestamp_nanoseconds()) == (count, count)
    for duration, time in (
        (read.dur, read.ts.astimezone(timezone(timedelta(hours=2)))),
        copy.deepcopy((read.dur, read.ts)),
        pickle.loads(pickle.dumps((read.dur, read.ts))),
    ):
        assert bytes(M(dur=duration, ts=time)) == expected.SerializeToString()


def test_plain_times_are_accepted_and_equal_what_is_read():
    duration, time = timedelta(seconds=-1.5), datetime(1969, 7, 20, 20, 17, 40, 5, UTC)
    message = M(dur=duration, ts=time)
    assert {message.dur, message.ts} == {duration, time}
    assert message.to_dict() == {"dur": "-1.500s", "ts": "1969-07-20T20:17:40.000005Z"}


def test_a_datetime_needs_a_zone():
    with pytest.raises(ValueError, match=r"M\.ts: .*time zone"):
        M(ts=datetime(2020, 1, 1))


def test_durations_compare_and_add_by_nanoseconds():
    assert timedelta(0) < ns(1) < ns(2) < timedelta(microseconds=1)
    assert ns(1)
    assert ns(1) != timedelta(0)
    assert sum([ns(600), ns(600)], timedelta(0)) == ns(1200)
    assert timedelta(microseconds=1) - ns(1) == ns(999) == abs(-ns(333) * 3)
    assert (ns(300) / ns(200), timedelta(microseconds=1) / ns(500), ns(300) / 2) == (
        1.5,
        2,
        ns(150),
    )
    assert (ns(1500) // ns(500), ns(1500) % ns(400), ns(1500) // 2) == (3, ns(300), ns(750))
    assert (ns(31_744).total_seconds(), str(ns(31_744))) == (31_744e-9, "0:00:00.000031744")


def test_timestamps_compare_and_subtract_by_nanoseconds():
    epoch, at = datetime(1970, 1, 1, tzinfo=UTC), NanoDatetime.from_nanoseconds
    assert epoch == at(0) < at(1) < at(1000)
    assert (at(1001) - at(2), epoch - at(5), at(999) + ns(2)) == (ns(999), ns(-5), at(1001))


@pytest.mark.parametrize(
    ("name", "data"), [("dur", "720a08808080808080808040"), ("ts", "ba010708808080808020")]
)
def test_a_time_that_python_cannot_hold_raises_on_reading_only(name, data):
    message = M.parse(bytes.fromhex(data))
    with pytest.raises(tfmsgs.DecodeError, match=rf"M\.{name}: \d+ seconds are out of range"):
        getattr(message, name)
    assert "seconds=" in repr(message)
    assert bytes(copy.deepcopy(message)).hex() == data


def test_lists_and_maps_take_plain_times_and_numbers():
    time, wait = NanoDatetime.from_nanoseconds(-1_500_000_001), ns(-1_500_000_001)
    theirs = google(rules.Diary)(counts=[{"value": 3}])
    theirs.times.add().FromNanoseconds(-1_500_000_001)
    theirs.waits.add().FromNanoseconds(-1_500_000_001)
    theirs.by_name["a"].FromNanoseconds(-1_500_000_001)
    given = rules.Diary(times=[time], waits=(wait,), by_name={"a": time}, counts=[3])
    added = rules.Diary()
    added.times.append(time), added.waits.append(wait), added.counts.append(3)
    added.by_name["a"] = time
    assert bytes(given) == bytes(added) == bytes(copy.deepcopy(added)) == theirs.SerializeToString()
    assert (given.times[0].to_datetime(), given.waits[0].to_timedelta()) == (time, wait)
    assert (given == added, given.to_pydict() == added.to_pydict()) == (True, True)
    added.waits[0] = ns(-1_000_000_000)
    assert [each.path for each in tfmsgs.diff(given, added)] == ["waits[0].nanos"]


def test_a_list_of_messages_is_still_shared_and_a_naive_time_refused():
    times = [Timestamp(seconds=1)]
    assert rules.Diary(times=times).times is times
    with pytest.raises(ValueError, match=r"Diary\.times: .*time zone"):
        rules.Diary(times=[datetime(2020, 1, 1)])


@pytest.mark.parametrize("count", COUNTS)
def test_the_messages_of_times_convert_both_ways(count):
    for make, back, value in [
        (Timestamp.from_datetime, Timestamp.to_datetime, NanoDatetime.from_nanoseconds(count)),
        (Duration.from_timedelta, Duration.to_timedelta, ns(count)),
    ]:
        theirs = google(type(make(value)))()
        theirs.FromNanoseconds(count)
        assert (bytes(make(value)), back(make(value))) == (theirs.SerializeToString(), value)
