"""Every writer, on a store that fails at some step and from then on."""

import itertools
import re
import uuid

import numpy as np

import tfmsgs
from tests.shared import ROOT
from tfmsgs import io, serving
from tfmsgs.io._files import locations
from tfmsgs.tensorflow import SavedModel, VersionDef
from tfmsgs.tensorflow.serving import PredictionLog


class Outage:
    """Lets some steps pass, and no later one."""

    def __init__(self):
        self.steps_left = None

    def refuses(self):
        if self.steps_left is None:
            return False
        self.steps_left -= 1
        return self.steps_left < 0


def records(folder, version):
    with io.RecordWriter(f"{folder}/a.tfrecord") as writer:
        writer.write(bytes(version))


def checkpoint(folder, version):
    io.write_checkpoint(f"{folder}/m", {"w": np.arange(version)})


def edited(folder, version):
    drop = {3: [], 2: ["grid"]}[version]
    io.edit_checkpoint(ROOT / "tests/data/checkpoints/plain", f"{folder}/m", drop=drop)


def warmup(folder, version):
    if not locations.exists(file := f"{folder}/saved_model.pb"):
        tfmsgs.save(
            SavedModel.from_text("meta_graphs { signature_def { key: 'serving_default' } }"), file
        )
    log = PredictionLog.from_text(
        f"predict_log {{ request {{ model_spec {{ name: '{version}' }} }} }}"
    )
    serving.write_warmup(folder, [log])


# Each writes version 3 or version 2 of its files.
WRITERS = {
    "save": lambda folder, n: tfmsgs.save(VersionDef(producer=n), f"{folder}/a.pb"),
    "RecordWriter": records,
    "write_checkpoint": checkpoint,
    "edit_checkpoint": edited,
    "write_examples": lambda folder, n: io.write_examples(f"{folder}/t", {"x": [n] * 4}, shards=2),
    "fewer shards": lambda folder, n: io.write_examples(f"{folder}/t", {"x": [n] * 4}, shards=n),
    "write_warmup": warmup,
}


def contents(folder):
    files = {}
    for file in locations.files_under(folder):
        with locations.open_binary(file) as stream:
            files[locations.split(file)[1]] = stream.read()
    return files


def visible(files):
    return {name: data for name, data in files.items() if not name.startswith(".")}


def check_every_step(write, root, outage):
    """After a failure the files are the old ones, or the error names each other and its backup."""
    versions = []
    for version in 3, 2:
        locations.make_folder(folder := f"{root}/{uuid.uuid4()}")
        write(folder, version)
        versions.append(contents(folder))
    old, new = versions
    assert old != new
    for steps in itertools.count():
        locations.make_folder(folder := f"{root}/{uuid.uuid4()}")
        write(folder, 3)
        outage.steps_left, problem = steps, None
        try:
            write(folder, 2)
        except OSError as error:
            problem = str(error)
        has_failed, outage.steps_left = outage.steps_left < 0, None
        found = contents(folder)
        if problem is None:
            assert visible(found) == new, steps
        elif visible(found) != new or len(new) > 1:
            for name in (name for name in {*old, *new} if found.get(name) != old.get(name)):
                assert name in problem, (steps, problem)
                backups = re.findall(rf"\.tfmsgs-\w+\.{re.escape(name)}\.old", problem)
                assert [found[each] for each in backups] == ([old[name]] if name in old else [])
        if not has_failed:
            assert (steps > 0, found) == (True, new)
            write(folder, 3)  # over the old files, once more
            assert contents(folder) == old
            return
