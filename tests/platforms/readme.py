"""Run the README's Python and its `tfmsgs` commands on an installed wheel, in an empty folder."""

import contextlib
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import tfmsgs
from tfmsgs.io import EventWriter

ROOT = Path(__file__).resolve().parents[2]

readme = (ROOT / "README.md").read_text(encoding="utf-8")
examples = re.findall(r"^```python\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
commands = re.findall(r"^tfmsgs (?:show|convert|scalars) .*", readme, re.MULTILINE)
assert examples
assert commands
assert tfmsgs.CODEC == "c"

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    shutil.copytree(ROOT / "tests/data/models/relu", "my_saved_model")
    shutil.copy("my_saved_model/saved_model.pb", "model.pb")
    with EventWriter("logs") as logs:
        logs.scalar("loss", 0.5, 1)
    exec("\n".join(examples), {})
    for command in commands:
        subprocess.run(shlex.split(command, comments=True), check=True, stdout=subprocess.DEVNULL)
