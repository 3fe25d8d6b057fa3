"""The one rule for what a folder or a glob holds."""

import os
import uuid

import fsspec
import pytest

import tfmsgs
from tfmsgs.io._files import locations, sources, unreadable

pytestmark = pytest.mark.once

COMPANIONS = [
    *("_SUCCESS", "._SUCCESS.crc", ".part-0.crc", "_started_7", "_committed_7", "part-0.md5"),
    *("._part-0", "Thumbs.db", "part-0:Zone.Identifier", "_temporary/0/part-9", "SHA256SUMS"),
    *(".ipynb_checkpoints/part-0", "__MACOSX/part-0", "part_$folder$"),
]


@pytest.fixture(params=["path", "file", "memory"])
def root(request, tmp_path):
    roots = {"path": str(tmp_path), "file": tmp_path.as_uri(), "memory": f"memory://{uuid.uuid4()}"}
    return roots[request.param]


def make(root, *names):
    for name in names:
        filesystem, path = fsspec.core.url_to_fs(f"{root}/{name}")
        filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
        filesystem.pipe_file(path, b"data")


def found(root, pattern):
    files = sources.find(f"{root}/{pattern}", lambda file: not file.endswith(".txt"), "parts")
    return [file.replace(os.sep, "/")[len(f"{root}/") :] for file in files]


@pytest.mark.parametrize("pattern", ["out", "out/", "out/*", "o*", "out/[dp_]*"])
def test_companions_are_passed_over(root, pattern):
    make(f"{root}/out", "part-0", "part-1", "day=2/part-0", *COMPANIONS)
    assert found(root, pattern) == ["out/day=2/part-0", "out/part-0", "out/part-1"]


@pytest.mark.parametrize("pattern", ["out/**", "out/**/*", "out/**/p*", "**/p*", "o*/**/**/p*"])
def test_a_file_that_a_glob_reaches_twice_comes_once(root, pattern):
    make(f"{root}/out", "a/b/part-0", "a/part-1", "part-2", ".hidden/part-3")
    assert found(root, pattern) == ["out/a/b/part-0", "out/a/part-1", "out/part-2"]


def test_a_companion_that_is_named_is_taken(root):
    make(root, ".hidden/part-0", "_SUCCESS")
    assert found(root, "_SUCCESS") == ["_SUCCESS"]
    assert found(root, ".hidden") == found(root, ".hidden/p*") == [".hidden/part-0"]


def test_a_checkpoint_without_a_name_is_no_companion(root):
    make(root, "k/.index", "k/.data-00000-of-00001")
    assert found(root, "k") == ["k/.data-00000-of-00001", "k/.index"]


@pytest.mark.parametrize("pattern", ["out", "o*", "out/*S"])
def test_nothing_to_read_is_an_error(root, pattern):
    make(root, "out/_SUCCESS", "out/notes.txt")
    with pytest.raises(FileNotFoundError, match=r"Holds no parts|only markers") as caught:
        found(root, pattern)
    assert isinstance(caught.value, tfmsgs.Error)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("[^a]-0", ["*-0", "b-0"]), ("[!a*]-0", ["b-0"]), ("[ab]-?", ["a-0", "b-0"])],
)
def test_globs_match_as_in_c(root, pattern, names):
    make(root, "a-0", "b-0", "*-0")
    assert found(root, pattern) == names


def test_a_backslash_makes_a_wildcard_plain(tmp_path):
    make(tmp_path, "a-0", "*-0")
    assert found(tmp_path, r"\*-?") == ["*-0"]


def test_a_count_stands_for_its_shards(root):
    names = [f"t-0000{index}-of-00003.gz" for index in range(3)]
    make(root, names[0], names[2])
    with pytest.raises(FileNotFoundError, match=r"1 of the 3 .*t-00001-of-00003"):
        found(root, "t@3.gz")
    make(root, names[1])
    assert found(root, "t@3.gz") == names


def test_a_folder_is_visited_once_and_under_its_own_name(tmp_path):
    make(tmp_path, "logs/run/part-0", "elsewhere/part-1")
    for link, target in {"latest": "run", "loop": ".", "other": "../elsewhere"}.items():
        (tmp_path / "logs" / link).symlink_to(target)
    (tmp_path / "logs/self").symlink_to("self")
    with pytest.warns(UserWarning, match="passed over") as caught:
        assert found(tmp_path, "logs") == ["logs/other/part-1", "logs/run/part-0"]
    assert len(caught) == 2


@pytest.mark.parametrize("pattern", ["logs/*", "logs/**", "logs/**/part-*"])
def test_a_glob_visits_a_folder_once_too(tmp_path, pattern):
    make(tmp_path, "logs/run/part-0")
    for link, target in {"latest": "run", "run/up": ".."}.items():
        (tmp_path / "logs" / link).symlink_to(target)
    with pytest.warns(UserWarning, match="already read"):
        assert found(tmp_path, pattern) == ["logs/run/part-0"]


@pytest.mark.parametrize("pattern", ["logs", "logs/**", "logs/**/part-*"])
def test_a_link_into_a_hidden_folder_is_followed(tmp_path, pattern):
    make(tmp_path, "logs/.store/run/part-0")
    (tmp_path / "logs/run").symlink_to(".store/run")
    assert found(tmp_path, pattern) == ["logs/run/part-0"]


def test_an_unreadable_subfolder_is_an_error_unless_it_is_handled(tmp_path, monkeypatch):
    def scandir(folder):
        if str(folder).endswith(("locked", "lost+found")):
            raise PermissionError(13, "Permission denied", folder)
        return real(folder)

    make(tmp_path, "logs/locked/part-0", "logs/lost+found/part-0", "logs/open/part-0")
    real = os.scandir
    monkeypatch.setattr(os, "scandir", scandir)
    for pattern in "logs", "logs/*", "logs/*/part-*", "logs/**/part-0":
        with pytest.raises(PermissionError, match="locked"):
            found(tmp_path, pattern)
        errors = []
        with unreadable.handled_by(errors.append):
            assert found(tmp_path, pattern) == ["logs/open/part-0"]
        assert {os.path.basename(error.filename) for error in errors} == {"locked"}
    with pytest.raises(PermissionError):
        found(tmp_path, "logs/locked")


@pytest.mark.parametrize(
    "name", ["run.partial", "_started_early", "_success", "a.crc", "b.incomplete"]
)
def test_a_folder_that_only_resembles_a_marker_is_read(root, name):
    make(root, f"logs/{name}/part-0", "logs/_success_1", "logs/_started_12", "logs/part-0.dvc")
    for pattern in "logs", "logs/*":
        assert sorted(found(root, pattern)) == sorted([f"logs/{name}/part-0", "logs/_success_1"])


def test_a_link_to_data_that_is_gone_is_an_error(tmp_path):
    make(tmp_path, "logs/part-0")
    (tmp_path / "logs/latest").symlink_to("gone")
    assert found(tmp_path, "logs") == ["logs/part-0"]
    (tmp_path / "logs/events.out.tfevents.1").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match="tfevents"):
        found(tmp_path, "logs")


def test_one_file_is_known_under_all_its_names(tmp_path):
    make(tmp_path, "a", "b")
    (tmp_path / "link").symlink_to("a")
    assert locations.same_file(tmp_path / "link", f"{tmp_path.as_uri()}/a")
    assert not locations.same_file(tmp_path / "a", tmp_path / "b")
    assert not locations.same_file(tmp_path / "a", tmp_path / "absent")
