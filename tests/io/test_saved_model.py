import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import fsspec
import pytest
from google.protobuf import text_format

from tests.io.checkpoint_files import copy_fixture
from tests.oracle import google_class
from tests.shared import CORPUS, ROOT, WILD, manifest, needs_shared
from tfmsgs import DecodeError
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io import SavedModelDir
from tfmsgs.tensorflow import DataType

SERVE = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { op: "Placeholder" }
    node { op: "OurCustomOp" }
    library { function { node_def { op: "OurCustomOp" } } }
  }
  saver_def { restore_op_name: "restore" }
  asset_file_def { filename: "words.txt" }
  signature_def {
    key: "serving_default"
    value {
      inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim [{ size: -1 }, { size: 3 }] } } }
    }
  }
}
"""
TRAIN = 'meta_graphs { meta_info_def { tags: ["train", "gpu"] } signature_def { key: "step" } }'


def write_model(folder, text, suffix="pb", change=lambda message: None):
    message = text_format.Parse(text, google_class("tensorflow.SavedModel")())
    change(message)
    data = message.SerializeToString() if suffix == "pb" else str(message).encode()
    folder.mkdir(exist_ok=True)
    (folder / f"saved_model.{suffix}").write_bytes(data)
    return folder


@pytest.fixture(params=["pb", "pbtxt"])
def folder(tmp_path, request):
    folder = write_model(tmp_path / "model", TRAIN + SERVE, request.param)
    copy_fixture("plain", folder / "variables" / "variables")
    (folder / "assets").mkdir()
    (folder / "assets" / "words.txt").write_text("a b")
    return folder


def test_gives_signatures_ops_variables_and_assets_from_a_folder_a_file_or_a_url(folder):
    archive = shutil.make_archive(folder, "zip", folder)
    for path in folder, *folder.glob("saved_model.*"), folder.as_uri(), f"zip://::{archive}":
        model = SavedModelDir(path)
        x = model.signatures["serving_default"].inputs["x"]
        assert (x.dtype, x.tensor_shape.to_tuple()) == (DataType.DT_FLOAT, (None, 3))
        assert model.ops == {"Placeholder": 1, "OurCustomOp": 2}
        assert model.variables["step"] == 7
        with fsspec.open(model.assets["words.txt"]) as file:
            assert file.read() == b"a b"


@pytest.mark.parametrize("tags", [["gpu", "train"], {"train", "gpu"}, "train, gpu"])
def test_tags_pick_the_meta_graph(folder, tags):
    assert list(SavedModelDir(folder, tags).signatures) == ["step"]


def test_tags_have_to_match_exactly(folder):
    with pytest.raises(DecodeError, match="the tags 'train'; it has 'train,gpu' and 'serve'"):
        SavedModelDir(folder, "train")


def test_without_serve_the_default_is_the_only_meta_graph(tmp_path):
    assert list(SavedModelDir(write_model(tmp_path, TRAIN)).signatures) == ["step"]
    model = SavedModelDir(write_model(tmp_path, TRAIN + TRAIN.replace("gpu", "tpu")))
    assert model.tag_sets == [("train", "gpu"), ("train", "tpu")]
    with pytest.raises(DecodeError, match="no meta graph has the tags 'serve'"):
        _ = model.signatures


def test_absent_variables_are_damage_only_if_the_model_restores_some(tmp_path):
    assert dict(SavedModelDir(write_model(tmp_path, TRAIN)).variables) == {}
    with pytest.raises(DecodeError, match=r"variables\.index: .* is missing"):
        _ = SavedModelDir(write_model(tmp_path, SERVE)).variables


@pytest.mark.parametrize("url", [str, Path.as_uri])
@pytest.mark.parametrize("in_collection", [False, True])
@pytest.mark.parametrize(
    "name",
    ["../../x", "a/../../../x", "/x", r"..\..\x", "C:x", "a::memory://x", "", "a\0", "link/x"],
)
def test_an_asset_never_leads_outside(tmp_path, name, in_collection, url):
    def add_asset(message):
        graph = message.meta_graphs[0]
        asset = graph.asset_file_def.add(filename=name)
        if in_collection:
            graph.collection_def["saved_model_assets"].any_list.value.add().Pack(asset)
            del graph.asset_file_def[:]

    folder = write_model(tmp_path / "model", TRAIN, change=add_asset)
    (folder / "assets").mkdir()
    (folder / "assets" / "link").symlink_to(tmp_path / "model-secrets")
    with pytest.raises(DecodeError, match=re.escape(f"saved_model.pb: the asset {name!r} is not")):
        _ = SavedModelDir(url(folder)).assets


def test_a_linked_model_keeps_assets_with_odd_names(tmp_path):
    write_model(tmp_path / "1", SERVE.replace("words.txt", "sub/..v 1..2"))
    (tmp_path / "latest").symlink_to("1")
    expected = str(tmp_path / "latest/assets/sub/..v 1..2")
    assert SavedModelDir(tmp_path / "latest").assets == {"sub/..v 1..2": expected}


def test_a_cut_file_is_named(tmp_path):
    file = write_model(tmp_path, SERVE) / "saved_model.pb"
    data = file.read_bytes()
    for size in range(len(data)):
        file.write_bytes(data[:size])
        with pytest.raises(DecodeError, match=re.escape(str(file))):
            SavedModelDir(tmp_path)


def test_what_is_no_model_says_why(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        SavedModelDir(tmp_path / "nowhere")
    for version in "9", "10":
        write_model(tmp_path / version, SERVE)
    with pytest.raises(DecodeError, match=re.escape(f"did you mean {tmp_path / '10'}?")):
        SavedModelDir(tmp_path)
    (tmp_path / "saved_model.cpb").touch()
    with pytest.raises(DecodeError, match="chunked SavedModel"):
        SavedModelDir(tmp_path)


def test_listing_does_not_import_numpy(tmp_path):
    copy_fixture("plain", write_model(tmp_path, SERVE) / "variables" / "variables")
    code = (
        "import sys, tfmsgs.io as io; m = io.SavedModelDir(sys.argv[1]);"
        "m.signatures['serving_default'].inputs['x'].tensor_shape.to_tuple();"
        "m.ops, m.assets, m.variables.info; print('numpy' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=ROOT)
    assert output.strip() == b"False"


def models(folder):
    return [
        pytest.param(folder / path, facts, id=path)
        for path, facts in manifest(folder).items()
        if facts.get("message") == "tensorflow.SavedModel"
    ]


def specs(infos):
    shapes = {key: info.tensor_shape.to_tuple() for key, info in infos.items()}
    return {
        key: {
            "name": info.name,
            "dtype": dtype_name(info.dtype) if info.dtype else None,
            "shape": None if shapes[key] is None else list(shapes[key]),
        }
        for key, info in infos.items()
    }


@needs_shared
@pytest.mark.parametrize(("file", "facts"), models(CORPUS))
def test_every_meta_graph_is_what_tensorflow_reads(file, facts):
    for expected in facts["meta_graphs"]:
        model = SavedModelDir(file.parent, expected["tags"])
        assert model.tag_sets == [tuple(graph["tags"]) for graph in facts["meta_graphs"]]
        assert expected["signatures"] == {
            name: {"method": s.method_name, "inputs": specs(s.inputs), "outputs": specs(s.outputs)}
            for name, s in model.signatures.items()
        }
        graph = expected["graph"]
        assert model.meta_graph.graph_def.op_counts(functions=False) == graph["ops"]
        assert model.ops.total() == graph["nodes"] + sum(graph["functions"].values())
        assert sorted(model.meta_graph.collection_def) == expected["collections"]
        assert model.assets == {n: str(file.parent / "assets" / n) for n in expected["assets"]}
        index = (file.parent / "variables/variables.index").relative_to(CORPUS).as_posix()
        assert list(model.variables) == sorted(manifest(CORPUS)[index]["variables"])


@needs_shared
@pytest.mark.parametrize(("file", "facts"), models(WILD))
def test_other_peoples_models_are_what_tensorflow_reads(file, facts):
    model = SavedModelDir(file.parent)
    graph = model.meta_graph.graph_def
    assert facts["about"] == (
        f"written by TF {model.meta_graph.meta_info_def.tensorflow_version}; "
        f"{len(graph.node)} nodes, {len(graph.library.function)} functions, "
        f"producer {graph.versions.producer}; signatures {','.join(model.signatures)}"
    )
    assert model.assets == {"foo.txt": str(file.parent / "assets" / "foo.txt")}
    model.variables.verify()


def test_a_notebook_gets_the_signatures_as_escaped_text(tmp_path):
    (tmp_path / "saved_model.pbtxt").write_text("""meta_graphs {
        meta_info_def { tags: "serve" }
        signature_def { key: "<i>" value { outputs { key: "y" value { dtype: DT_BOOL } } } } }""")
    cells = "serve", "&lt;i&gt;", "output", "y", "bool", "?"
    assert "".join(f"<td>{cell}</td>" for cell in cells) in SavedModelDir(tmp_path)._repr_html_()


def test_links_that_a_cache_or_a_mirror_makes_stay_inside_the_model(tmp_path):
    real = write_model(tmp_path / "real", SERVE)
    blobs, snapshot = tmp_path / "repo/blobs", tmp_path / "repo/snapshots/abc/sub"
    for folder in real / "assets", blobs, snapshot / "assets", tmp_path / "mirror/assets":
        folder.mkdir(parents=True)
    (real / "assets/words.txt").write_bytes(b"a")
    for number, name in enumerate(["saved_model.pb", "assets/words.txt"]):
        (blobs / str(number)).write_bytes((real / name).read_bytes())
        (snapshot / name).symlink_to(os.path.relpath(blobs / str(number), (snapshot / name).parent))
        (tmp_path / "mirror" / name).symlink_to(real / name)
    for folder in snapshot, tmp_path / "mirror":
        asset = folder / "assets/words.txt"
        assert SavedModelDir(folder).assets == {"words.txt": str(asset)}
        for elsewhere in tmp_path / "repo/token", real / "private":
            asset.unlink()
            asset.symlink_to(elsewhere)
            with pytest.raises(DecodeError, match="is not a file inside"):
                _ = SavedModelDir(folder).assets
