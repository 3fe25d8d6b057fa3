"""Weights by name, edited checkpoints and V1 checkpoints, with TensorFlow as the judge."""

import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
import tf_keras

from tests.cli.conftest import run  # noqa: F401
from tests.interop.model_builders import IMAGES, export, module, network, save_v1, stepped
from tfmsgs.io import Checkpoint, edit_checkpoint, write_checkpoint

# ruff: noqa: F811
v1 = tf.compat.v1
OPTIMIZERS = {
    "keras3": (keras, lambda: keras.optimizers.Adam(use_ema=True)),
    "keras3-scaled": (keras, lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD())),
    "tf_keras": (tf_keras, tf_keras.optimizers.Adam),
    "tf_keras-legacy": (tf_keras, tf_keras.optimizers.legacy.Adam),
    "tf_keras-no-slots": (tf_keras, tf_keras.optimizers.legacy.SGD),
    "tf_keras-scaled": (
        tf_keras,
        lambda: tf_keras.mixed_precision.LossScaleOptimizer(tf_keras.optimizers.legacy.RMSprop()),
    ),
    "tf1": (tf_keras, v1.train.AdamOptimizer),
}


def weights_of(model):
    return {
        getattr(weight, "path", weight.name).removesuffix(":0"): weight.numpy().tolist()
        for weight in model.weights
    }


def as_lists(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


@pytest.mark.parametrize("kind", OPTIMIZERS)
@pytest.mark.parametrize("is_inside", [False, True], ids=["beside", "inside"])
def test_without_the_optimizer_exactly_the_weights_are_left(tmp_path, kind, is_inside):
    library, make = OPTIMIZERS[kind]
    model = network(library)
    optimizer = stepped(make(), model.trainable_variables)
    expected = weights_of(model)
    if is_inside:
        model.optimizer = optimizer
    objects = {"model": model} if is_inside else {"model": model, "opt": optimizer}
    checkpoint = Checkpoint(tf.train.Checkpoint(**objects).write(str(tmp_path / "a")))
    assert as_lists(checkpoint.named(optimizer=False)) == expected
    assert len(checkpoint.named()) == len(checkpoint) - 1 > len(expected)

    fresh = network(library, seed=9)
    prefix = edit_checkpoint(checkpoint, tmp_path / "b", rename={"model": "a/b"}, optimizer=False)
    tf.train.Checkpoint(a=module(b=fresh)).read(prefix).assert_consumed()
    assert weights_of(fresh) == expected
    assert len(Checkpoint(prefix)) == len(expected) + 1


@pytest.mark.parametrize("kind", ["keras3", "tf_keras", "tf_keras-legacy"])
def test_a_renamed_optimizer_and_model_restore_with_their_slots(tmp_path, kind):
    library, make = OPTIMIZERS[kind]
    models = network(library), network(library, seed=9)
    optimizers = [stepped(make(), model.trainable_variables) for model in models]
    stepped(optimizers[0], models[0].trainable_variables)
    source = tf.train.Checkpoint(model=models[0], opt=optimizers[0]).save(str(tmp_path / "a"))
    prefix = edit_checkpoint(source, tmp_path / "b", rename={"model": "opt", "opt": "model"})
    tf.train.Checkpoint(opt=models[1], model=optimizers[1]).restore(prefix).assert_consumed()
    assert weights_of(models[1]) == weights_of(models[0])
    states = (
        each.variables() if callable(each.variables) else each.variables for each in optimizers
    )
    for theirs, ours in zip(*states, strict=True):
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy())


def layers(*values):
    return [module(w=tf.Variable(float(value))) for value in values]


@pytest.mark.parametrize(
    ("edit", "arrange", "restored"),
    [
        ({"rename": {"net/a": "net/c"}}, lambda a, b: {"net": module(c=a, b=b)}, [1, 2]),
        ({"rename": {"net": ""}}, lambda a, b: {"a": a, "b": b}, [1, 2]),
        ({"rename": {"": "top"}}, lambda a, b: {"top": module(net=module(a=a, b=b))}, [1, 2]),
        (
            {"rename": {"net/a": "net/b/a"}},
            lambda a, b: {"net": module(b=module(w=b.w, a=a))},
            [1, 2],
        ),
        (
            {"rename": {"net": "x", "net/b/w": "y.z"}},
            lambda a, b: {"x": module(a=a), "y.z": b.w},
            [1, 2],
        ),
        ({"drop": ["net/b"]}, lambda a, b: {"net": module(a=a)}, [1, 0]),
        (
            {"drop": ["net/a/w"], "rename": {"net/b": "net/a"}},
            lambda a, b: {"net": module(a=a)},
            [2, 0],
        ),
    ],
)
def test_an_edit_restores_into_objects_arranged_the_new_way(tmp_path, edit, arrange, restored):
    a, b = layers(1, 2)
    source = tf.train.Checkpoint(net=module(a=a, b=b)).save(str(tmp_path / "a"))
    fresh = layers(0, 0)
    prefix = edit_checkpoint(source, tmp_path / "b", **edit)
    tf.train.Checkpoint(**arrange(*fresh)).restore(prefix).assert_consumed()
    assert [layer.w.numpy() for layer in fresh] == restored


def test_dropping_a_layer_drops_its_slots(tmp_path):
    def trained(*names):
        parts = dict(zip(names, layers(1, 2), strict=False))
        optimizer = stepped(tf_keras.optimizers.legacy.Adam(), [part.w for part in parts.values()])
        return tf.train.Checkpoint(opt=optimizer, **parts)

    source = trained("a", "b").write(str(tmp_path / "a"))
    trained("a").read(edit_checkpoint(source, tmp_path / "b", drop="b")).assert_consumed()


def test_tables_and_iterators_move_with_their_objects(tmp_path):
    def objects():
        table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        return module(table=table, rows=iter(tf.data.Dataset.range(9)), w=tf.Variable(0, name="w"))

    old, new = objects(), objects()
    old.table.insert(["a"], tf.constant([5], tf.int64))
    next(old.rows)
    source = Checkpoint(tf.train.Checkpoint(old=old).write(str(tmp_path / "a")))
    source.verify()
    assert list(source.named()) == ["w"]
    prefix = edit_checkpoint(source, tmp_path / "b", rename={"old": "new"})
    tf.train.Checkpoint(new=new).read(prefix).assert_consumed()
    assert (new.table.lookup(tf.constant("a")).numpy(), next(new.rows).numpy()) == (5, 1)
    prefix = edit_checkpoint(source, tmp_path / "c", drop=["old/table", "old/rows"])
    tf.train.Checkpoint(old=module(w=new.w)).read(prefix).assert_consumed()


def test_tf1_optimizers_are_told_from_weights_with_names_like_theirs(tmp_path):
    train = v1.train
    with tf.Graph().as_default(), v1.Session() as session:
        v1.get_variable("net/w", [2])
        v1.get_variable("net/w/Ftrl_7", [2])
        v1.get_variable("net/Adam", [2])
        v1.get_variable("net/parts", [4], partitioner=v1.fixed_size_partitioner(2))
        loss = tf.add_n([tf.reduce_sum(each) for each in v1.trainable_variables()])
        step = train.get_or_create_global_step()
        train.ExponentialMovingAverage(0.9).apply(v1.trainable_variables()[:1])
        with v1.variable_scope("training"):
            train.AdamOptimizer().minimize(loss)
        train.AdagradDAOptimizer(0.1, step).minimize(loss)
        train.MomentumOptimizer(0.1, 0.9).minimize(loss)
        for name in "Adadelta", "Adagrad", "Adam", "Ftrl", "ProximalAdagrad", "RMSProp":
            getattr(train, f"{name}Optimizer")(0.1).minimize(loss)
        tf_keras.optimizers.legacy.Adam().get_updates(loss, v1.trainable_variables()[:1])
        session.run(v1.global_variables_initializer())
        prefix = train.Saver().save(session, str(tmp_path / "model"))
    assert set(Checkpoint(prefix).named(optimizer=False)) == {
        *("net/w", "net/w/Ftrl_7", "net/Adam", "net/parts"),
        *("global_step", "net/w/ExponentialMovingAverage"),
    }


def test_weights_move_into_pytorch_by_name(run, tmp_path):
    import safetensors.torch
    import torch

    model = network(keras)
    for weight in model.weights:
        weight.assign(np.random.default_rng(1).random(weight.shape))
    renames = ["net/conv=conv", "net/norm=norm", "net/fc1=fc1", "net/fc2=fc2"]
    arguments = ["--names", *(word for each in renames for word in ("--rename", each))]
    assert run("convert", export(model, "net"), "net.safetensors", *arguments).status == 0

    w, functional = safetensors.torch.load_file("net.safetensors"), torch.nn.functional
    x = torch.tensor(IMAGES).permute(0, 3, 1, 2)
    x = functional.conv2d(x, w["conv/kernel"].permute(3, 2, 0, 1), w["conv/bias"]).relu()
    norm = (w[f"norm/{name}"] for name in ("moving_mean", "moving_variance", "gamma", "beta"))
    x = functional.batch_norm(x, *norm, eps=1e-3).permute(0, 2, 3, 1).flatten(1)
    x = functional.linear(x, w["fc1/kernel"].T, w["fc1/bias"]).sigmoid()
    x = functional.linear(x, w["fc2/kernel"].T, w["fc2/bias"]).softmax(1)
    np.testing.assert_allclose(x.numpy(), model(IMAGES).numpy(), rtol=1e-5)


def test_tensorflow_reads_a_checkpoint_made_from_safetensors(run):
    arrays = {"a/w": np.float16([[1, 2]]), "mask": np.array([True, False])}
    safetensors.numpy.save_file(arrays, "w.safetensors")
    assert run("convert", "w.safetensors", "out/model.ckpt").status == 0
    reader = tf.train.load_checkpoint("out/model.ckpt")
    assert {name: reader.get_tensor(name).tolist() for name in arrays} == as_lists(arrays)


def test_any_byte_but_zero_is_true_to_tensorflow_too(tmp_path):
    prefix = write_checkpoint(tmp_path / "c", {"m": np.frombuffer(b"\xff\0", bool)})
    assert tf.cast(tf.train.load_variable(prefix, "m"), tf.uint8).numpy().tolist() == [1, 0]


@pytest.mark.parametrize("sharded", [False, True])
def test_v1_checkpoints_hold_what_was_saved(tmp_path, sharded):
    numbers = np.random.default_rng(0).integers(-100, 100, (5, 4))
    kinds = ["?", "i1", "i2", "i4", "i8", "u1", "f2", "f4", "f8", "c8", "c16"]
    values = {f"kind_{np.dtype(kind).name}": numbers.astype(kind) for kind in kinds}
    values |= {"rows": np.float32(numbers), "columns": np.float64(numbers), "one": np.float32(3)}
    values |= {"none": np.zeros((0, 2), "f"), "text": np.array([b"a\0", b""], object)}
    values |= {f"large/{number}": np.arange(50_000 * number, dtype="f") for number in range(1, 4)}
    name = save_v1(
        tmp_path / "model",
        values,
        partitioned={"rows": 0, "columns": 1},
        devices=1 + sharded,
        sharded=sharded,
    )
    for path in name, tmp_path:
        checkpoint = Checkpoint(path)
        checkpoint.verify()
        assert as_lists(checkpoint) == as_lists(values)
        assert {k: a.dtype for k, a in checkpoint.items()} == {
            k: a.dtype for k, a in values.items()
        }
    copy = write_checkpoint(tmp_path / "v2", checkpoint)
    np.testing.assert_array_equal(tf.train.load_variable(copy, "columns"), numbers)


@pytest.mark.parametrize(
    "state",
    [
        'model_checkpoint_path: "a"\nmodel_checkpoint_path: "b"\n',
        "last_preserved_timestamp: 1 last_preserved_timestamp: 2; model_checkpoint_path: 'b'",
        '# model_checkpoint_path: "a"\r\nmodel_checkpoint_path: "" "b",\r\n',
    ],
)
def test_the_latest_checkpoint_is_the_one_that_tensorflow_takes(tmp_path, state):
    for name in "ab":
        write_checkpoint(tmp_path / name, {"x": 1})
    (tmp_path / "checkpoint").write_text(state)
    assert Checkpoint(tmp_path).prefix == tf.train.latest_checkpoint(tmp_path)
