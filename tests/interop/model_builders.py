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
