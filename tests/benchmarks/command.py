"""`tfmsgs show` from start to exit, beside `saved_model_cli` where TensorFlow is installed."""

import importlib.util
import os
import subprocess
import sys
import tempfile

from tests.benchmarks.timing import print_table
from tests.shared import CORPUS, ROOT

MODEL = CORPUS / "saved_model" / "tf2"
INPUTS = {
    "a SavedModel": MODEL,
    "a graph of 0.5 MB": CORPUS / "graphs" / "densenet.pb",
    "a MetaGraphDef": CORPUS / "metagraph" / "control_flow_v1.meta",
    "a checkpoint of 1,452 variables": CORPUS / "checkpoint" / "object",
    "1.7 MB of Examples": CORPUS / "records" / "tabular.tfrecord",
    "logs of 50,000 scalars": CORPUS / "events" / "long",
    "an autotuning log": CORPUS / "autotune" / "log.pb",
    "an HLO module": CORPUS / "xla" / "module.pb",
    "a profile": CORPUS / "profile" / "host.xplane.pb",
}
# A child's peak memory starts at its parent's, so the parent is a bare interpreter.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
command = [sys.executable, *sys.argv[1:]]
child = os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, memory)
sys.exit(os.waitstatus_to_exitcode(status) not in (0, "diff" in command))
"""


def once(arguments, cache):
    """Return the wall time, the CPU time and the peak memory in bytes of a new Python process."""
    # The first round fills the cache of bytecode, as an installation does.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
    command = [sys.executable, "-c", LAUNCHER, *map(str, arguments)]
    return list(map(float, subprocess.check_output(command, cwd=ROOT, env=environment).split()))


def main(rounds=6):
    if not CORPUS.is_dir():
        return print("The command is not timed: the shared test data is absent.")
    jobs = {f"tfmsgs show, {name}": ["-m", "tfmsgs", "show", path] for name, path in INPUTS.items()}
    jobs["import betterproto, which all of these include"] = ["-c", "import betterproto"]
    if importlib.util.find_spec("tensorflow"):
        tool = ["-m", "tensorflow.python.tools.saved_model_cli", "show", "--dir", MODEL]
        signature = ["--tag_set", "serve", "--signature_def", "serving_default"]
        jobs["saved_model_cli show, one signature of that SavedModel"] = [*tool, *signature]
    # The jobs take turns, so that all meet the same load.
    with tempfile.TemporaryDirectory() as cache:
        results = [[once(job, cache) for job in jobs.values()] for _ in range(rounds)]
    rows = []
    for name, runs in zip(jobs, zip(*results, strict=True), strict=True):
        wall, cpu, memory = map(min, zip(*runs, strict=True))
        rows.append(
            [name, f"{wall * 1000:,.0f} ms", f"{cpu * 1000:,.0f} ms", f"{memory / 1e6:.0f} MB"]
        )
    print_table(["Command", "Wall time", "CPU time", "Peak memory"], rows)


if __name__ == "__main__":
    main()
