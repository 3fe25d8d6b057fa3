import gzip
import io
import multiprocessing
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest

import tfmsgs
from tests.io.framing import flipped, frame, header, until_error
from tests.io.test_examples import example
from tests.platforms.gaps import needs_posix
from tfmsgs.io import Dense, RecordDataset, RecordError, read_examples, read_records
from tfmsgs.io._records import index_builder
from tfmsgs.tensorflow import Example

ROWS = [example(n=[n], pad=[b"x" * (n % 7)]) for n in range(103)]
N = {"n": Dense(np.int64)}


def write(location, data):
    with fsspec.open(str(location), "wb") as file:
        file.write(data)
    return str(location)


@pytest.fixture(params=["local", "memory"])
def folder(request, tmp_path):
    folder = tmp_path if request.param == "local" else f"memory://{tmp_path.name}"
    for index, part in enumerate([ROWS[:40], [], ROWS[40:41], ROWS[41:]]):
        write(f"{folder}/a-{index:05}-of-00004", frame(*part))
    return str(folder)


def numbers(batches):
    return [batch["n"].tolist() for batch in batches]


def test_it_is_a_sequence_of_the_records(folder):
    for source in folder, f"{folder}/a-*", f"{folder}/a@4":
        data = RecordDataset(source)
        assert (len(data), list(data), data[40], data[-1]) == (103, ROWS, ROWS[40], ROWS[-1])
    assert data[100:2:-9] == ROWS[100:2:-9]
    assert data.__getitems__(np.array([50, 3, 50, -103])) == [ROWS[n] for n in (50, 3, 50, 0)]
    assert data.__getitems__([]) == []
    assert RecordDataset(folder, Example)[7].to_features()["n"] == [7]
    for index in 103, -104, 2**70:
        with pytest.raises(IndexError):
            data[index]
    with pytest.raises(TypeError):
        data[1.0]


def test_records_of_any_size_in_any_order(tmp_path):
    rng = random.Random(0)
    sizes = [0, 1, 65519, 65520, 65521, 0, 300_000, 9000, 2047, 2049, *range(50)]
    records = [rng.randbytes(size) for size in sizes]
    with tfmsgs.io.RecordWriter(tmp_path / "a") as writer:
        for record in records:
            writer.write(record)
    with open(tmp_path / "a", "rb") as file:
        for source in tmp_path / "a", file, io.BytesIO((tmp_path / "a").read_bytes()):
            data = RecordDataset(source)
            for count in 1, 5, 200:
                picks = rng.choices(range(len(records)), k=count)
                assert data.__getitems__(picks) == [records[n] for n in picks]


def test_a_missing_shard_is_an_error(folder):
    fsspec.core.url_to_fs(folder)[0].rm(f"{folder}/a-00002-of-00004")
    for read in RecordDataset, read_records, read_examples:
        with pytest.raises(FileNotFoundError, match="a-00002-of-00004"):
            read(f"{folder}/a@4")


def test_an_empty_file_is_an_empty_data_set(tmp_path):
    data = RecordDataset(write(tmp_path / "a", b""))
    assert (len(data), list(data), list(data.batches(N, shuffle=True))) == (0, [], [])


def test_a_shuffle_is_a_permutation_fixed_by_seed_and_epoch(folder):
    data = RecordDataset(folder)
    orders = [
        numbers(data.batches(N, shuffle=True, seed=seed, epoch=epoch))[0]
        for seed, epoch in [(0, 0), (0, 1), (1, 0), (-1, 0), (2**70, 0), (0, 0)]
    ]
    assert all(sorted(order) == list(range(103)) for order in orders)
    assert len(set(map(tuple, orders))) == 5
    # Saved runs resume by this order, so it may never change.
    assert orders[0] == np.random.RandomState(list(b"0,0;")).permutation(103).tolist()


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("count", "size"), [(1, 10), (2, 26), (4, 13), (7, 5), (110, 1)])
def test_shards_are_even_and_resume(tmp_path, shuffle, count, size):
    data = RecordDataset(write(tmp_path / "a", frame(*ROWS)))

    def shards(**options):
        options |= {"batch_size": size, "shuffle": shuffle}
        return [numbers(data.batches(N, shard=(i, count), **options)) for i in range(count)]

    assert sorted(n for shard in shards() for batch in shard for n in batch) == list(range(103))
    even = shards(drop_remainder=True)
    assert [list(map(len, shard)) for shard in even] == [[size] * (103 // count // size)] * count
    assert shards(start=2) == [shard[2:] for shard in shards()]
    assert shards(start=1, drop_remainder=True) == [shard[1:] for shard in even]


def test_every_read_is_verified_and_skipped_batches_are_not_read(folder):
    data, bad = RecordDataset(folder), f"{folder}/a-00003-of-00004"
    offset = len(frame(ROWS[41]))
    for byte in range(offset, len(frame(*ROWS[41:43]))):
        write(bad, flipped(frame(*ROWS[41:]), 8 * byte))
        with pytest.raises(RecordError) as caught:
            data[42]
        assert (caught.value.record, caught.value.offset) == (1, offset)
    assert str(caught.value).endswith(
        f"a-00003-of-00004: record 1 at byte {offset} fails its checksum"
    )
    good, _ = until_error(data.batches(N, batch_size=20), RecordError)
    assert np.concatenate(numbers(good)).tolist() == list(range(42))
    assert numbers(data.batches(N, batch_size=50, start=1))[0] == list(range(50, 100))
    write(bad, b"")
    with pytest.raises(RecordError, match="has the file changed"):
        data[-1]


def test_a_wrong_value_in_a_shuffle_is_traced_to_its_record(tmp_path):
    path = write(tmp_path / "a", frame(*ROWS[:9], example(n=[1, 2])))
    for batches in (
        RecordDataset(path).batches(N, shuffle=True),
        read_examples(path, N, shuffle_buffer=4),
    ):
        with pytest.raises(RecordError, match=f"record 9 at byte {len(frame(*ROWS[:9]))} has 2"):
            list(batches)


@pytest.mark.parametrize("ending", [b"\1", bytes(40), header(9) + b"abc", header(2**31)])
def test_a_damaged_header_is_reported_as_a_stream_does(tmp_path, ending):
    path = write(tmp_path / "a", frame(*ROWS[:3]) + ending)
    with pytest.raises(RecordError) as caught:
        RecordDataset(path)
    assert str(caught.value).startswith(str(until_error(read_records(path), RecordError)[1]))


def test_what_can_only_be_streamed_is_refused_with_the_cure(tmp_path):
    with pytest.raises(tfmsgs.DecodeError, match=r"gzip.*read_examples.*tfmsgs convert"):
        RecordDataset(write(tmp_path / "a", gzip.compress(frame(*ROWS))))
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(tfmsgs.DecodeError, match="read_records"):
        RecordDataset(tmp_path / "pipe")


def test_large_records_are_indexed_by_their_headers_alone(tmp_path, monkeypatch):
    with open(tmp_path / "a", "wb") as file:
        for n in range(20):
            file.seek(n * (10**6 + 16))
            file.write(header(10**6))
        file.truncate(20 * (10**6 + 16))
    sizes, read = [], index_builder.read_range
    monkeypatch.setattr(
        index_builder, "read_range", lambda *args: sizes.append(args[2]) or read(*args)
    )
    assert len(RecordDataset(tmp_path / "a")) == 20
    assert sum(sizes) < 5000


def test_a_kept_index_is_used_until_the_data_changes(folder, monkeypatch):
    source, kept = f"{folder}/a*", f"{folder}/a.index"
    RecordDataset(source, index=kept)
    with monkeypatch.context() as patch:
        patch.delattr(index_builder, "_build")
        assert list(RecordDataset(source, index=kept)) == ROWS
    write(f"{folder}/a-00001-of-00004", frame(b"new"))
    rows = [*ROWS[:40], b"new", *ROWS[40:]]
    assert list(RecordDataset(source, index=kept)) == list(RecordDataset(folder)) == rows
    with fsspec.open(kept) as file:
        good = file.read()
    assert 8 * 104 < len(good) < 8 * 104 + 200
    for damaged in b"", good[:-9], flipped(good, 8 * 300):
        write(kept, damaged)
        assert list(RecordDataset(source, index=kept)) == rows
    with pytest.raises(tfmsgs.EncodeError, match="holds records"):
        RecordDataset(source, index=f"{folder}/a-00000-of-00004")


@needs_posix("a time of change that cannot be set back")
def test_a_change_that_keeps_the_size_and_the_time_is_noticed(tmp_path):
    path = write(tmp_path / "a", frame(bytes(16)))
    RecordDataset(path, index=tmp_path / "index")
    old = os.stat(path)
    while os.stat(path).st_ctime_ns == old.st_ctime_ns:  # the clock is coarse
        write(path, frame(b"", b""))
        os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert list(RecordDataset(path, index=tmp_path / "index")) == [b"", b""]


def test_more_shards_than_may_be_open(tmp_path):
    import resource

    for n in range(300):
        (tmp_path / f"{n:03}.tfrecord").write_bytes(frame(ROWS[n % 100]))
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, before[1]))
    try:
        (batch,) = numbers(RecordDataset(tmp_path).batches(N, shuffle=True))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert sorted(batch) == sorted([*range(100)] * 3)


def test_threads_forks_and_pickles_read_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_bytes(frame(*ROWS))
    data = RecordDataset("a")
    monkeypatch.chdir("/")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(data.__getitem__, range(103)) == ROWS
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(data.__getitem__, range(103))) == ROWS
    assert len(pickle.dumps(data)) < 8 * 103 + 1000
    assert b"tfmsgs.io._" not in pickle.dumps(data)


def test_progress_reaches_the_total(folder):
    total = len(frame(*ROWS))
    for run in (
        lambda tell: RecordDataset(folder, progress=tell),
        lambda tell: list(RecordDataset(folder).batches(shuffle=True, progress=tell)),
        lambda tell: list(read_records(folder, progress=tell)),
        lambda tell: list(read_examples(folder, progress=tell)),
    ):
        calls = []
        run(lambda *call, calls=calls: calls.append(call))
        assert (calls, calls[-1]) == (sorted(calls), (total, total))


def test_a_shuffle_buffer_is_seeded_and_bounded(tmp_path):
    path = write(tmp_path / "a.gz", gzip.compress(frame(*ROWS)))
    first, again, other = (list(read_records(path, shuffle_buffer=10, seed=s)) for s in (1, 1, -1))
    assert ROWS != first == again != other
    assert sorted(first) == sorted(ROWS)
    assert all(ROWS.index(record) < at + 10 for at, record in enumerate(first))
    (batch,) = numbers(read_examples(path, N, shuffle_buffer=10, seed=1))
    assert [ROWS[n] for n in batch] == first
    good, _ = until_error(
        read_records(io.BytesIO(frame(*ROWS)[:-1]), shuffle_buffer=50), RecordError
    )
    assert sorted(good) == sorted(ROWS[:-1])


def test_array_record_files_are_read_by_every_reader(tmp_path):
    package = pytest.importorskip("array_record.python.array_record_module")
    for name, rows in ("a", ROWS[:60]), ("b", []), ("c", ROWS[60:]):
        writer = package.ArrayRecordWriter(str(tmp_path / name), "group_size:4")
        for row in rows:
            writer.write(row)
        writer.close()
    whole = (tmp_path / "c").read_bytes()
    for source in tmp_path, [tmp_path / "a", write(f"memory://{tmp_path.name}/c", whole)]:
        data = pickle.loads(pickle.dumps(RecordDataset(source)))
        assert list(data) == list(read_records(source)) == ROWS
        assert data.__getitems__([70, 1, 70]) == [ROWS[70], ROWS[1], ROWS[70]]
        assert numbers(read_examples(source, N)) == numbers(data.batches(N)) == [list(range(103))]
    for damaged in whole[:70_000], flipped(whole, 8 * 130):
        for read in read_records, RecordDataset:
            with pytest.raises(RecordError, match="damaged"):
                list(read(write(tmp_path / f"bad{len(damaged)}", damaged)))


def test_a_notebook_gets_a_short_escaped_table(tmp_path):
    for n in range(30):
        (tmp_path / f"<b>{n}").write_bytes(frame(ROWS[n]))
    data = RecordDataset(tmp_path, Example)
    assert repr(data) == "<RecordDataset of Example: 30 records in 30 files>"
    assert "<b>" not in data._repr_html_()
    assert "and 10 more" in data._repr_html_()
