"""Unlike programs, compiled by JAX or TensorFlow so that XLA dumps them.

XLA reads its flags once, so each use is a process: `python -m tests.interop.xla_programs JOB DIR`.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.shared import ROOT

DEVICES = 4


def dump(job, folder):
    """Run a job of this module, and return the folder that it filled."""
    subprocess.run([sys.executable, "-m", __name__, job, str(folder)], check=True, cwd=ROOT)
    return folder


def training_step(activation, width=32):
    """Return one step of gradient descent on a small transformer block, and its arguments."""
    import jax

    def loss(weights, x, y):
        q, k, v = (x @ weights[name] for name in "qkv")
        with jax.named_scope("attention"):
            x = x + jax.nn.softmax(q @ k.swapaxes(1, 2) / width**0.5) @ v
        x = (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
        with jax.named_scope("mlp"):
            x = x + activation(x @ weights["up"]) @ weights["down"]
        return ((x - y) ** 2).mean()

    def train_step(weights, x, y):
        value, slopes = jax.value_and_grad(loss)(weights, x, y)
        return value, jax.tree.map(lambda w, slope: w - 0.01 * slope, weights, slopes)

    sizes = dict.fromkeys("qkv", (width, width))
    sizes |= {"up": (width, 4 * width), "down": (4 * width, width)}
    weights = {name: _ones(*size) for name, size in sizes.items()}
    return train_step, (weights, _ones(4, 259, width), _ones(4, 259, width))


def _ones(*shape, dtype="float32"):
    import numpy as np

    return np.ones(shape, dtype)


def _single_device():
    import jax
    import jax.numpy as jnp
    import ml_dtypes
    import numpy as np
    from jax import lax

    square, row, image = _ones(8, 8), _ones(16), _ones(2, 12, 12, 4)
    picks, heads = np.arange(4, dtype="int32"), _ones(2, 16, 2, 8)
    odd = [0.1, -0.0, np.inf, -np.inf, np.nan, 1e-7, 3e38, 1 / 3, 16777216, 1e-42, -np.nan, 7]

    def convolution(x, kernel):
        names = "NHWC", "HWIO", "NCHW"
        return lax.conv_general_dilated(
            x, kernel, (2, 1), [(1, 2), (0, -1)], (1, 2), (2, 1), names, 2
        ).sum()

    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME").sum()

    def constants(x):
        kinds = np.float16, ml_dtypes.bfloat16, np.float32, ml_dtypes.float8_e4m3fn
        with np.errstate(all="ignore"):
            arrays = [np.array(odd).astype(kind).reshape(3, 4) for kind in kinds]
        arrays.append(np.array([0.1 - 2j, -0.0, np.inf], np.complex64))
        arrays += [np.arange(-6, 6).astype(kind) for kind in ("i1", "u2", "i4", "u4", "?")]
        return [jnp.where(x > 0, array, array[::-1]) for array in arrays]

    def random(seed):
        first, second = jax.random.key(seed), jax.random.key(seed, impl="rbg")
        bounds = np.float32(0), np.float32(1)
        return (
            jax.random.normal(first, (4,)),
            jax.random.bits(second, (4,)),
            lax.rng_uniform(*bounds, (3,)),
        )

    def callback(x):
        return jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    def branches(i, x):
        x = lax.cond(i > 0, jnp.sin, jnp.cos, x)
        return lax.switch(i, [jnp.tanh, jnp.exp, jnp.negative], x)

    def precision(a):
        exact = jnp.dot(a, a, precision="highest")
        preset = lax.dot(a, exact, precision=lax.DotAlgorithmPreset.F32_F32_F32)
        return lax.reduce_precision(preset, 5, 10), lax.exp(a, accuracy=lax.AccuracyMode.HIGHEST)

    def slices(x, i):
        part = lax.dynamic_slice(x, (i, i), (2, 3))
        return jnp.concatenate([lax.dynamic_update_slice(x, part, (i, 0))[1:7:2], x[::-1].T])

    return {
        "attention": (lambda q: jax.nn.dot_product_attention(q, q, q, is_causal=True), heads),
        "convolution": (jax.grad(convolution, (0, 1)), image, _ones(3, 3, 2, 6)),
        "pool": (jax.grad(pool), image),
        "pad": (lambda x: lax.pad(x, np.float32(2), [(-1, 2, 1), (0, 3, 0)]), square),
        "gather": (jax.vmap(lambda x, i: x[i], (0, 0)), _ones(4, 8, 8), picks),
        "scatter": (
            lambda x, i: x.at[i].add(1, unique_indices=True, indices_are_sorted=True),
            square,
            picks,
        ),
        "sort": (lambda x: (jnp.argsort(x), lax.top_k(x, 3), jnp.cumsum(x), x.argmax()), row),
        "loop": (lambda x: lax.scan(lambda c, r: (jnp.tanh(c @ x + r), c.sum()), x[0], x), square),
        "until": (lambda x: lax.while_loop(lambda v: v.sum() < 99, lambda v: v * 2, x), row),
        "branches": (branches, np.int32(1), row),
        "fft": (lambda x: jnp.fft.irfft2(jnp.fft.rfft2(x)) + jnp.fft.fft(x).real, square),
        "random": (random, np.uint32(1)),
        "callback": (callback, row),
        "linear_algebra": (
            lambda a: (jnp.linalg.solve(a, a), jnp.linalg.cholesky(a), jnp.linalg.eigh(a)),
            square,
        ),
        "constants": (constants, np.float32(1)),
        "precision": (precision, square),
        "slices": (slices, square, np.int32(1)),
        "bits": (lambda x: lax.population_count(lax.bitcast_convert_type(x, "uint8")) >> 1, row),
        "remat": (jax.grad(jax.checkpoint(lambda x: jnp.sin(jnp.sin(x)).sum())), row),
        "composite": (lax.composite(lambda x, k: x * k, "my.scale"), row, np.float32(2)),
    }


def _compile_jax():
    import jax
    from jax import lax
    from jax.sharding import NamedSharding, PartitionSpec

    def named(name, function):
        def program(*arguments):
            return function(*arguments)

        program.__name__ = name
        return program

    for name, (function, *arguments) in _single_device().items():
        jax.jit(named(name, function)).lower(*arguments).compile()
    step, arguments = training_step(jax.nn.relu)
    jax.jit(step, donate_argnums=0).lower(*arguments).compile()

    def exchange(x):
        ring = [(0, 1), (1, 0)]
        return (
            lax.psum(x, "a") + lax.ppermute(x, "b", ring) + lax.axis_index("a"),
            lax.all_gather(x, "b", tiled=True),
            lax.all_to_all(x, "a", 0, 1, tiled=True),
            lax.psum_scatter(x, "b", tiled=True),
        )

    mesh = jax.make_mesh((2, 2), ("a", "b"), (jax.sharding.AxisType.Auto,) * 2)
    both, square = PartitionSpec("a", "b"), _ones(8, 8)
    places = [NamedSharding(mesh, spec) for spec in (both, PartitionSpec("b"), PartitionSpec())]
    for name, shardy in ("shardy", True), ("gspmd", False):
        jax.config.update("jax_use_shardy_partitioner", shardy)
        manual = jax.shard_map(exchange, mesh=mesh, in_specs=both, out_specs=both)
        jax.jit(named(f"collectives_{name}", manual)).lower(square).compile()
        product = named(f"sharded_{name}", lambda x, y: (x @ y, x.sum()))
        jax.jit(product, in_shardings=places[:2], out_shardings=tuple(places[1:])).lower(
            square, square
        ).compile()


def _compile_tensorflow():
    import tensorflow as tf

    image, row = tf.ones((2, 8, 8, 3)), tf.range(8.0)
    total = tf.Variable(tf.zeros(8))

    def tf_convolution(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.max_pool2d(tf.nn.conv2d(x, tf.ones((3, 3, 3, 4)), 2, "SAME"), 2, 2, "VALID")
        return tape.gradient(y, x)

    def tf_dynamic(x):
        return tf.reduce_sum(tf.boolean_mask(x, x > 2)), tf.where(x > 3)

    def tf_loop(x):
        for i in tf.range(tf.cast(x[3], tf.int32)):
            x = tf.sin(x) if i % 2 == 0 else x + 1
        return total.assign_add(x)

    def tf_algebra(x):
        matrix = tf.linalg.diag(x + 1)
        solved = tf.linalg.triangular_solve(tf.linalg.cholesky(matrix), matrix, adjoint=True)
        return solved + tf.random.uniform((8,)), tf.math.top_k(x, 2)

    tf.function(tf_convolution, jit_compile=True)(image)
    for function in tf_dynamic, tf_loop, tf_algebra:
        tf.function(function, jit_compile=True)(row)


def _compile_steps(folder):
    """Dump a training step twice as it is, and once with another activation."""
    import jax

    for name, activation in ("relu", jax.nn.relu), ("again", jax.nn.relu), ("tanh", jax.nn.tanh):
        step, arguments = training_step(activation)
        options = {"xla_dump_to": str(folder / name), "xla_dump_hlo_as_proto": True}
        jax.jit(step).lower(*arguments).compile(options | {"xla_dump_hlo_as_text": True})


def _profile_jax(folder):
    import jax

    loop, square = _single_device()["loop"]
    step, arguments = training_step(jax.nn.relu)
    step, loop = jax.jit(step), jax.jit(loop)
    jax.block_until_ready([step(*arguments), loop(square)])
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with jax.profiler.trace(folder, profiler_options=options):
        for _ in range(2):
            jax.block_until_ready([step(*arguments), loop(square)])


def _profile_tensorflow(folder):
    import tensorflow as tf

    @tf.function
    def layers(x):
        for _ in tf.range(3):
            x = tf.nn.softmax(tf.matmul(x, x, name="product"))
        return x

    x = layers(tf.ones((128, 128)))
    with tf.profiler.experimental.Profile(str(folder)):
        for _ in range(3):
            tf.reduce_sum(layers(x))


def _write_fixtures(folder):
    """Write tests/data/xla, with nothing in it of the machine."""
    import jax

    import tfmsgs
    from tests.interop import xla_oracles
    from tfmsgs.tensorflow.profiler import XSpace

    jax.config.update("jax_traceback_in_locations_limit", 1)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    with tempfile.TemporaryDirectory() as name:
        _compile_steps(scratch := Path(name))
        _profile_jax(scratch)
        for activation in "relu", "tanh":
            (folder / activation).mkdir(exist_ok=True)
            for file in (scratch / activation).glob("*.hlo.pb"):
                shutil.copy(file, folder / activation / re.sub(r"_\d{4}", "_0000", file.name))
        [text] = scratch.glob("relu/*after_optimizations.txt")
        (folder / "relu.hlo.gz").write_bytes(gzip.compress(text.read_bytes(), mtime=0))
        [module] = scratch.glob("relu/*after_optimizations.hlo.pb")
        answers = json.dumps(xla_oracles.memory(module))
        (folder / "relu.memory.json").write_text(f"{answers}\n", encoding="utf-8")
        space = tfmsgs.load(next(scratch.rglob("*.xplane.pb")), XSpace)
    space.hostnames = []
    space.planes = [plane for plane in space.planes if plane.name.startswith("/host:")]
    tfmsgs.save(space, folder / "relu.xplane.pb.gz")
    tfmsgs.save(xla_oracles.parse_all(folder / "rare.hlo"), folder / "rare.pb")


def main(job, folder):
    flags = [f"--xla_force_host_platform_device_count={DEVICES}"]
    if job != "fixtures":
        flags += [f"--xla_dump_to={folder / 'dump'}", "--xla_dump_hlo_as_proto"]
        flags += ["--xla_dump_hlo_as_text"]
    os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS=" ".join(flags))
    if job == "jax":
        _profile_jax(folder)
        _compile_steps(folder)
        _compile_jax()
    elif job == "tensorflow":
        _profile_tensorflow(folder)
        _compile_tensorflow()
    else:
        _write_fixtures(folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
