import gzip
import io
import os
import shutil
import warnings

import fsspec
import pytest

from tests.io.event_files import NAME, event, simple, write
from tests.io.framing import frame
from tfmsgs.io import follow_runs


@pytest.fixture
def watch(monkeypatch):
    """Make one change between each two looks. Return the runs and steps seen, and the warnings."""

    class OverError(Exception):
        pass

    def watch(logdir, *changes, **options):
        def sleep(_):
            if not waiting:
                raise OverError
            waiting.pop(0)()

        waiting, seen = list(changes), []
        monkeypatch.setattr("time.sleep", sleep)
        with warnings.catch_warnings(record=True, action="always") as caught:  # noqa: SIM117
            with pytest.raises(OverError):
                seen.extend((run, each.step) for run, each in follow_runs(logdir, **options))
        return seen, [str(warning.message) for warning in caught]

    return watch


def wait():
    pass


@pytest.mark.parametrize("pattern", ["", "/*", f"/*/{NAME}"])
def test_a_folder_is_waited_for_and_its_runs_keep_their_names(tmp_path, watch, pattern):
    logs = tmp_path / "not" / "yet"
    assert watch(
        f"{logs}{pattern}",
        lambda: logs.mkdir(parents=True),
        lambda: write(logs / "b" / NAME, event(1)),
        lambda: write(logs / "a" / NAME, event(2)),
        lambda: write(logs / "b" / NAME, event(3)),
    ) == ([("b", 1), ("a", 2), ("b", 3)], [])


def test_one_file_is_waited_for(tmp_path, watch):
    assert watch(tmp_path / NAME, lambda: write(tmp_path / NAME, event(1))) == ([(".", 1)], [])


def test_a_deleted_run_is_dropped_with_one_warning_and_may_come_back(tmp_path, watch):
    for run in "a", "b":
        write(tmp_path / "logs" / run / NAME, event(1))
    seen, warned = watch(
        tmp_path / "logs",
        lambda: shutil.rmtree(tmp_path / "logs" / "a"),
        lambda: write(tmp_path / "logs" / "b" / NAME, event(2)),
        lambda: shutil.rmtree(tmp_path / "logs"),
        lambda: write(tmp_path / "logs" / "a" / NAME, event(1)),
    )
    assert seen == [("a", 1), ("b", 1), ("b", 2), ("a", 1)]
    gone = "is gone, and is no longer followed"
    assert warned == [f"{tmp_path / 'logs' / run / NAME}: {gone}" for run in "ab"]


def test_a_run_that_becomes_a_file_after_a_look_is_passed_over(tmp_path):
    for run in "abc":
        write(tmp_path / run / NAME, event(1))
    pairs = follow_runs(tmp_path, idle_timeout=0)
    assert next(pairs)[0] == "a"
    shutil.rmtree(tmp_path / "b")
    (tmp_path / "b").touch()
    assert next(pairs)[0] == "c"


@pytest.mark.parametrize("steps", [[7], [1, 7], [7, 2], [1, 7, 8], [7, 2, 8], []])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_replaced_file_is_read_again_whatever_its_size(tmp_path, watch, steps, in_place):
    def replace():
        draft = tmp_path / (NAME if in_place else "draft")
        draft.write_bytes(frame(*map(event, steps)))
        draft.replace(tmp_path / NAME)

    write(tmp_path / NAME, event(1), event(2))
    os.utime(tmp_path / NAME, (0, 0))
    seen, _ = watch(tmp_path, replace, lambda: write(tmp_path / NAME, event(9)))
    assert [step for _, step in seen] == [1, 2, *steps, 9]


def test_a_file_that_is_replaced_by_more_of_itself_goes_on(tmp_path, watch):
    def upload(*steps):
        fsspec.filesystem("memory").pipe(f"{url}/run/{NAME}", frame(*map(event, steps)))

    url = f"memory://{tmp_path.name}"
    seen, _ = watch(url, lambda: upload(1), lambda: upload(1, 2), lambda: upload(3, 4))
    assert seen == [("run", step) for step in (1, 2, 3, 4)]


def test_a_compressed_file_is_read_once_for_each_version(tmp_path, watch):
    def pack(*steps):
        (tmp_path / NAME).write_bytes(gzip.compress(frame(*map(event, steps))))

    seen, _ = watch(tmp_path, lambda: pack(1), wait, lambda: pack(2, 3))
    assert [step for _, step in seen] == [1, 2, 3]


def test_a_second_way_to_a_folder_is_told_of_once(tmp_path, watch):
    write(tmp_path / NAME, event(1))
    for ending in ".txt", ":Zone.Identifier":
        (tmp_path / f"{NAME}{ending}").write_text("a line of text, no more")
    (tmp_path / "circle").symlink_to(tmp_path)
    seen, warned = watch(tmp_path, wait, wait)
    assert (seen, len(warned)) == ([(".", 1)], 1)


def test_globs_choose_what_is_followed(tmp_path, watch):
    for run in "a", "b":
        write(tmp_path / run / NAME, event(1), event(2, simple("x", 0)), event(3, simple("y", 0)))
    assert watch(tmp_path, run="b", tag="x") == ([("b", 2)], [])


def test_following_ends_when_idle_even_if_the_folder_never_comes(tmp_path):
    assert list(follow_runs(tmp_path / "never", poll_interval=0, idle_timeout=0.01)) == []
    with pytest.raises(TypeError, match="open file"):
        follow_runs(io.BytesIO())
