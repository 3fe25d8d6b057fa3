import re
import shutil
import subprocess
import sys

import pytest

from tests.shared import ROOT

BLOCK = re.compile(
    r"(?:<!-- tested in (\S+) -->\n)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE
)
PAGES = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


def run(script, folder):
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES)
def test_a_page_s_examples_run(page, tmp_path):
    for test_file, _ in PAGES[page]:
        assert not test_file or page in (ROOT / test_file).read_text(encoding="utf-8")
    script = tmp_path / "examples.py"
    code = "\n".join(code for test_file, code in PAGES[page] if not test_file)
    script.write_text(f"import sys; sys.path.append({str(ROOT)!r})\n{code}", encoding="utf-8")
    run(script, tmp_path)


@pytest.mark.slow
def test_the_tutorial_s_method_is_there_after_regen(tmp_path):
    function, line, use = (code for test_file, code in PAGES["tutorial.md"] if test_file)
    for folder in "proto", "tfmsgs":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "tfmsgs/ext/scratch.py").write_text(function, encoding="utf-8")
    with (tmp_path / "tfmsgs/_codegen/methods.py").open("a", encoding="utf-8") as methods:
        methods.write(line)
    subprocess.run([sys.executable, "-m", "tfmsgs._codegen"], cwd=tmp_path, check=True)
    (tmp_path / "use.py").write_text(use, encoding="utf-8")
    run("use.py", tmp_path)


def test_the_demo_prints_each_failure_by_its_key():
    assert run("docs/examples/autotuning.py", ROOT).splitlines()[-3:] == [
        "WRONG_RESULT: off by 0.3 (compared with convolution algorithm 1)",
        "WRONG_RESULT: NaN in row 12 (compared with GEMM algorithm 0)",
        "REDZONE_MODIFIED: wrote past the output (no reference)",
    ]
