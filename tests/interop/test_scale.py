"""The recipes of docs/scale.md, run as they are written there."""

import os
import re
import signal
from collections import Counter

import numpy as np
import polars
import pyarrow
import pytest
import tensorflow as tf
from distributed import Client, LocalCluster

from tests.shared import ROOT
from tfmsgs import EncodeError
from tfmsgs.io import Dense, RecordDataset, RecordError, read_examples, write_examples

SALES = [(number % 7, [0.5] * (1 + number % 4)) for number in range(500)]
ITEMS = Counter(shop for shop, prices in SALES for _ in prices)


def run_recipe(heading):
    section = (ROOT / "docs" / "scale.md").read_text("utf-8").split(f"\n## {heading}")[1]
    names = {"__name__": "recipe"}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    return names


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("sales")
    for part in range(5):
        with tf.io.TFRecordWriter(f"sales/part-{part}") as writer:
            for shop, prices in SALES[100 * part : 100 * (part + 1)]:
                example = tf.train.Example()
                example.features.feature["shop"].int64_list.value.append(shop)
                example.features.feature["prices"].float_list.value.extend(prices)
                writer.write(example.SerializeToString())
    return f"{tmp_path.as_uri()}/sales/part-*"


def test_pandas_polars_and_duckdb_take_the_table():
    names = run_recipe("Hand batches")
    assert [(row.shop, list(row.prices)) for row in names["in_pandas"].itertuples()] == SALES
    assert names["in_polars"].rows() == SALES
    assert dict(names["totals"]) == {shop: count / 2 for shop, count in ITEMS.items()}


def test_dask_gives_every_record_in_order():
    assert dict(run_recipe("Read on a Dask")["sales_by_shop"]) == Counter(s for s, _ in SALES)
    frame = RecordDataset("sales").to_dask(["prices", "shop"], partition_size=1000)
    assert frame.npartitions > 20
    table = frame.compute()
    assert list(zip(table["shop"], table["prices"], strict=True)) == [([s], p) for s, p in SALES]
    assert (list(table.index), list(table.dtypes)) == (list(range(500)), list(frame.dtypes))
    assert list(frame.loc[123:124, "shop"].compute()) == [[123 % 7], [124 % 7]]
    assert len(frame) == 500


def test_dask_keeps_bytes_and_takes_an_empty_file_or_a_wrong_name():
    write_examples("raw", {"data": [b"\xff\0"], "grid": np.ones((1, 2, 2))})
    frame = RecordDataset("raw").to_dask({"data": Dense(bytes), "grid": Dense("f", (2, 2))})
    row = pyarrow.table(frame.compute()).to_pylist()[0]
    assert (row["data"], row["grid"]) == (b"\xff\0", [[1, 1], [1, 1]])
    with pytest.warns(UserWarning, match="did you mean 'data'"):
        RecordDataset("raw").to_dask(["dta"])
    assert len(RecordDataset(write_examples("none", [])).to_dask({"n": Dense(int)}).compute()) == 0


def test_every_record_counts_once_though_a_worker_is_killed(files, tmp_path):
    def die_once(part):
        """The worker that gets here first dies, with the partitions that it holds."""
        if 250 in part.index and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = RecordDataset(files).to_dask({"shop": Dense(np.int64)}, partition_size=1000)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
    )
    with cluster, Client(cluster) as client:
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        table = frame.map_partitions(die_once, meta=frame._meta).compute()
        assert (tmp_path / "died").exists()
        assert list(table["shop"].items()) == [(n, shop) for n, (shop, _) in enumerate(SALES)]
        batches = client.submit(lambda: list(read_examples(files))).result()
        assert batches == list(read_examples(files))
        fresh = RecordDataset(files).to_dask({"prices": np.float32}, partition_size=1000)
        with open("sales/part-4", "r+b") as file:
            file.seek(20)
            file.write(b"!")
        with pytest.raises(RecordError, match="part-4: record 0 at byte 0 fails its checksum"):
            fresh.compute()


def test_polars_columns_that_arrow_lacks_are_written_by_value(tmp_path):
    text = polars.Series("s", ["a", "b"], polars.Object)
    table = polars.DataFrame([text, polars.Series("n", [1, 2], polars.Int128)])
    (batch,) = read_examples(write_examples(tmp_path / "a", table))
    assert (batch["s"].values.tolist(), batch["n"].values.tolist()) == ([b"a", b"b"], [1, 2])
    with pytest.raises(EncodeError, match="column 'o': holds object"):
        write_examples(tmp_path / "b", polars.DataFrame({"o": [object()]}))
