"""Whatever happens to one file of a data set, each reader gives all of it or says what is wrong."""

import random
import shutil
from pathlib import Path

import pytest

import tfmsgs
from tests.io.harms import HARMS
from tests.io.tfds_folders import record, write_splits
from tfmsgs.io import RecordDataset, TfdsDataset, read_examples, read_records, write_examples
from tfmsgs.io import read_sequence_examples as read_sequences

pytestmark = pytest.mark.once

READERS = {
    "read_records": lambda source: list(read_records(source)),
    "read_examples": lambda source: [b["id"].tolist() for b in read_examples(source)],
    "read_sequence_examples": lambda source: [b["id"].tolist() for b, _ in read_sequences(source)],
    "RecordDataset": lambda source: list(RecordDataset(source)),
}


def outcomes(run, sources, readers):
    """Return what each reader and command gives, or the error that it names."""
    found = {}
    for source in sources:
        for name, reader in readers.items():
            try:
                found[source, name] = reader(source)
            except (tfmsgs.Error, FileNotFoundError) as error:
                found[source, name] = error
        for name, arguments in {
            "convert": ["convert", source, "-", "--to", "records"],
            "show": ["show", source, "--json"],
            "verify": ["verify", source],
            "diff": ["diff", source.replace("d", "good", 1), source],
        }.items():
            result = run(*arguments)
            assert "TFMSGS_TRACEBACK" not in result.err
            problems = result.json.get("problems") if name == "show" and not result.status else None
            if result.status or problems:
                found[source, name] = tfmsgs.Error(result.data.decode("latin-1") + result.err)
            else:
                found[source, name] = result.data if name == "convert" else result.err
    return found


def check_each_harm(run, sources, readers, is_unknowable, files):
    shutil.copytree("d", "good")
    whole = outcomes(run, sources, readers)
    assert [found for found in whole.values() if isinstance(found, Exception)] == []
    rng = random.Random(0)
    for file in files:
        for name, harm in HARMS.items():
            harm(file, rng)
            now = outcomes(run, sources, readers)
            for (source, reader), found in now.items():
                case = f"{reader} of {source}, with {file.name} {name}"
                if is_unknowable(file.name, name) and reader != "diff":
                    continue
                if not isinstance(found, Exception):
                    assert reader not in ("verify", "diff", "show"), case
                    assert found == whole[source, reader], case
                elif name == "a pointer":
                    assert "LFS" in str(found), case
                elif reader not in ("diff", "show"):
                    assert file.name in str(found), case
            shutil.copy(Path("good", file.name), file)


@pytest.mark.parametrize("suffix", ["", ".tfrecord.gz", ".jsonl", ".parquet"])
def test_a_set_of_shards(run, suffix):
    Path("d").mkdir()
    for shard in range(3):
        write_examples("one.tfrecord", {"id": [2 * shard, 2 * shard + 1]})
        options = [] if suffix else ["--to", "records"]
        run("convert", "one.tfrecord", f"d/t-0000{shard}-of-00003{suffix}", *options)
    readers = {} if suffix in (".jsonl", ".parquet") else dict(READERS)
    if suffix == ".tfrecord.gz":
        del readers["RecordDataset"]

    def is_unknowable(_, harm):
        """Writers leave empty shards, and nothing says how many records a shard had."""
        return harm == "emptied" and suffix in ("", ".jsonl")

    files = sorted(Path("d").iterdir())[:2]
    check_each_harm(run, ["d", "d/t-*"], readers, is_unknowable, files)


def test_a_tfds_folder(run):
    rows = [record(id=[n]) for n in range(5)]
    write_splits(Path("d"), {"train": [rows[:2], rows[2:4]], "test": [rows[4:]]})

    def items(folder):
        data = TfdsDataset(folder, "all")
        return [int(item["id"]) for item in data], data.class_names

    def is_unknowable(file, harm):
        """A class label need not have names."""
        return file.endswith(".labels.txt") and harm == "removed"

    readers = {**READERS, "TfdsDataset": items}
    check_each_harm(run, ["d"], readers, is_unknowable, sorted(Path("d").iterdir()))


def test_a_tfds_folder_knows_of_lost_records_and_splits(run):
    rows = [record(id=[n]) for n in range(3)]
    write_splits(Path("d"), {"train": [rows[:2]], "test": [rows[2:]]})
    shutil.copy("d/toy-test.tfrecord-00000-of-00001", "d/toy-train.tfrecord-00000-of-00001")
    for source in "d", "d/toy-train*", "d/toy-train.tfrecord-00000-of-00001":
        for reader in READERS.values():
            with pytest.raises(tfmsgs.DecodeError, match=r"has 1 records, but .* lists 2"):
                reader(source)
        assert run("verify", source).status == 1
    assert "the shards of 'train' have" in run("show", "d").out
    for shard in Path("d").glob("toy-*"):
        shard.unlink()
    assert (run("verify", "d").status, run("show", "d").out.count("is missing")) == (1, 2)
    with pytest.raises(tfmsgs.DecodeError, match=r"toy-train.* is missing"):
        read_records("d")


def test_diff_compares_all_that_a_tfds_folder_has(run):
    write_splits(Path("a"), {"train": [[record(), record()]], "test": [[record()]]})
    write_splits(Path("b"), {"train": [[record()]], "test": [[record(), record()]]})
    Path("b/metadata.json").write_text("{}", "utf-8")
    Path("b/steps-label.labels.txt").write_text("no\nsure\n", "utf-8")
    out = run("diff", "a", "b").out
    assert "+ files['metadata.json']" in out
    assert "~ class_names['steps/label'][1]: 'yes' -> 'sure'" in out
    assert "~ record[1].features.feature['split']" in out


def test_one_split_is_whole_without_the_others(run):
    write_splits(Path("d"), {"train": [[record()]], "test": [[record()]]})
    Path("d/toy-test.tfrecord-00000-of-00001").unlink()
    assert len(TfdsDataset("d")) == len(RecordDataset("d/toy-train*")) == 1
    assert run("convert", "d", "a.tfrecord", "--split", "train") == (0, b"", "")
    assert "give --split or --skip-damage" in run("convert", "d", "a.tfrecord").error
