"""python -m tests.fuzz TARGET CORPUS_FOLDER [libFuzzer's arguments]; see run.sh."""

import contextlib
import importlib
import sys
import warnings
from pathlib import Path

import atheris


def check(data):
    try:
        target.check(data)
    except Exception as error:
        error.add_note(f"Input: {data!r}")  # libFuzzer can hang on exit before it saves this
        raise


name, corpus, *arguments = sys.argv[1:]
# Around the fuzzing too, because tfmsgs imports its parts on first use.
guiding = atheris.instrument_imports(include=["tfmsgs"], exclude=["tfmsgs._codegen"])
# Where the Python code is only the oracle, the C's coverage alone guides, many times faster.
with (
    contextlib.nullcontext()
    if name.startswith(("transcode_", "dicts", "arrow", "ext"))
    else guiding
):
    target = importlib.import_module(f"tests.fuzz.{name}_target")
    warnings.simplefilter("ignore", UserWarning)
    Path(corpus).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        Path(corpus, f"seed-{number}").write_bytes(seed)
    if all(argument.startswith("-") for argument in arguments):
        arguments.append(corpus)
    atheris.Setup([sys.argv[0], *arguments], check)
    atheris.Fuzz()
