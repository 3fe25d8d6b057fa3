"""Small models, for tests beside TensorFlow and for the fixtures of the others."""

import numpy as np
import tensorflow as tf

IMAGES = np.random.default_rng(0).random((2, 6, 6, 3), np.float32)


def network(keras, activation="relu", seed=0):
    """Return a model of Keras 3 or of tf_keras."""
    layers, glorot = keras.layers, keras.initializers.GlorotUniform
    return keras.Sequential(
        [
            keras.Input(IMAGES.shape[1:], name="image"),
            layers.Conv2D(
                2, 3, activation=activation, kernel_initializer=glorot(seed), name="conv"
            ),
            layers.BatchNormalization(name="norm"),
            layers.Flatten(name="flatten"),
            layers.Dense(3, "sigmoid", kernel_initializer=glorot(seed + 1), name="fc1"),
            layers.Dense(2, "softmax", kernel_initializer=glorot(seed + 2), name="fc2"),
        ],
        name="net",
    )


def export(model, path):
    if type(model).__module__.startswith("tf_keras"):
        model.save(str(path))
    else:
        model.export(str(path), verbose=False)
    return path


def stepped(optimizer, variables):
    """Return an optimizer that has taken a step, and so has its state."""
    optimizer.apply_gradients([(tf.ones_like(variable), variable) for variable in variables])
    return optimizer


def module(**children):
    made = tf.Module()
    for name, child in children.items():
        setattr(made, name, child)
    return made


def frozen(function):
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    return convert_variables_to_constants_v2(function).graph.as_graph_def().SerializeToString()


def loop_v1():
    """Return the graph of a `while_loop` whose `cond` computes `y @ w`."""
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.float32, [2, 2], name="x")
            w = v1.get_variable("w", [2, 2], use_resource=False)

            def step(i, y):
                return i + 1, tf.cond(i < 2, lambda: y @ w, lambda: y * 2, name="cond")

            tf.identity(tf.while_loop(lambda i, _: i < 4, step, [0, x], name="loop")[1], "out")
    finally:
        v1.enable_control_flow_v2()
    return graph.as_graph_def().SerializeToString()


def _table(vocabulary):
    vocabulary.write_text("a\nb\nc\n", encoding="ascii")
    lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1, 3)
    return tf.lookup.StaticHashTable(lines, -1)


def export_table(path):
    """Export a vocabulary, its embedding, a string, a mutable table and a captured constant."""
    model = module(
        table=_table(path.with_name("vocab.txt")),
        rows=tf.Variable([[0.0, 1], [2, 3], [4, 5]], name="embedding"),
        label=tf.Variable("first", name="label"),
        counts=tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0),
    )
    model.counts.insert(["a"], tf.constant([7], tf.int64))
    offsets = tf.constant(np.full(130, 0.25, np.float32))
    traced = tf.function(input_signature=[tf.TensorSpec([None], tf.string, "x")])
    signatures = {
        "embed": traced(lambda x: {"y": tf.gather(model.rows, model.table[x]) + offsets[0]}),
        "count": traced(lambda x: {"y": model.counts.lookup(x)}),
    }
    tf.saved_model.save(model, str(path), signatures)
    path.with_name("vocab.txt").unlink()
    return path


def export_v1(path):
    """Export a vocabulary and its partitioned embedding, with TensorFlow 1's builder."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.string, [None], name="x")
        start = tf.constant([[0.0, 1], [2, 3], [4, 5]])
        halves = v1.fixed_size_partitioner(2)
        rows = v1.get_variable("embedding", initializer=start, partitioner=halves)
        scale = v1.Variable([1.0, 1], name="scale", use_resource=False)
        ids = _table(path.with_name("vocab.txt")).lookup(x)
        y = tf.gather(tf.convert_to_tensor(rows), ids) * scale
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {
                name: v1.saved_model.predict_signature_def({"x": x}, {"y": result})
                for name, result in (("embed", y), ("count", ids))
            },
            assets_collection=v1.get_collection("asset_filepaths"),
            main_op=v1.tables_initializer(),
        )
        builder.save()
    path.with_name("vocab.txt").unlink()
    return path


def save_v1(prefix, values, *, partitioned=None, devices=1, sharded=False):
    """Write variables with `Saver(write_version=1)`, and return what it calls the checkpoint."""
    v1 = tf.compat.v1
    config = v1.ConfigProto(device_count={"CPU": devices})
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        for number, (name, value) in enumerate(values.items()):
            with tf.device(f"/cpu:{number % devices}"):
                axis = (partitioned or {}).get(name)
                v1.get_variable(
                    name,
                    initializer=tf.constant(value),
                    partitioner=None if axis is None else v1.fixed_size_partitioner(2, axis),
                    trainable=False,
                )
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver(write_version=1, sharded=sharded, save_relative_paths=True)
        return saver.save(session, str(prefix), write_meta_graph=False)
