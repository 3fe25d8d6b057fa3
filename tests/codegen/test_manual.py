"""The examples of docs/generate.md, as a reader would follow it."""

import re
import shlex

import pytest

from tests.codegen.test_generate import run_python
from tests.shared import ROOT

BLOCK = r"(?ms)(?:Given `([^`]+)`:\n\n)?(?:<!--[^\n]*\n)?^```(\w+)\n(.*?)^```"


@pytest.mark.once
def test_the_examples_of_the_manual_run(tmp_path):
    page = (ROOT / "docs" / "generate.md").read_text("utf-8")
    command = shlex.split(re.search(r"```sh\n(.+)", page)[1])[1:]
    for given, kind, text in re.findall(BLOCK, page):
        if given:
            (tmp_path / given).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / given).write_text(text)
            run_python(f"from tfmsgs.cli import main; main({command})", tmp_path)
        elif kind == "python":
            run_python(text, tmp_path)
