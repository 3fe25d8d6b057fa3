"""The committed proto/, against the official descriptors and the releases it was built from."""

import shutil

import pytest
from betterproto import Casing
from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import tfmsgs
from tests.oracle import compile_protos, google_class, pool_of, schema_pool
from tests.shared import ROOT, SHARED, needs_shared
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema import folder, releases
from tfmsgs._codegen.schema.__main__ import main
from tfmsgs._codegen.schema.model import Kind, Schema

pytestmark = pytest.mark.once

PROTO = ROOT / "proto"
SETS = [SHARED / "schema" / name for name in ("serving.binpb", "crate.binpb")]
CACHE = ROOT / ".cache" / "wheels"
# No listed release has the old name, so proto/ gives it by hand.
MOVED_BETWEEN_RELEASES = {"xla.xtile.BlockLevelFusionConfig": ["xla.gpu.BlockLevelFusionConfig"]}


@pytest.fixture(scope="module")
def official():
    return FileDescriptorSet.FromString((SHARED / "schema" / "official.binpb").read_bytes())


def facts(pool, file_names):
    """Return what Google's runtime makes of each type and member, and whether it is deprecated."""
    found = {}

    def note(name, descriptor, *facts, inside_deprecated=False):
        found[name] = inside_deprecated or descriptor.GetOptions().deprecated, *facts
        return found[name][0]

    def enum(kind):
        old = note(kind.full_name, kind, kind.file.name, kind.is_closed, kind.values[0].name)
        for value in kind.values:
            note(f"{kind.full_name}.{value.name}", value, value.number, inside_deprecated=old)

    def message(kind, inside_deprecated=False):
        old = note(kind.full_name, kind, kind.file.name, inside_deprecated=inside_deprecated)
        for f in kind.fields:
            of, oneof = f.message_type or f.enum_type, f.containing_oneof
            shape = f.number, f.type, of and of.full_name, f.is_repeated, oneof and oneof.name
            behaviour = f.has_presence, f.is_required, f.default_value, f.is_packed, f.json_name
            note(f.full_name, f, *shape, *behaviour, inside_deprecated=old)
        for nested in kind.nested_types:
            message(nested, old)
        for nested in kind.enum_types:
            enum(nested)

    for file in map(pool.FindFileByName, file_names):
        for kind in file.message_types_by_name.values():
            message(kind)
        for kind in file.enum_types_by_name.values():
            enum(kind)
        for service in file.services_by_name.values():
            old = note(service.full_name, service)
            for m in service.methods:
                types = m.input_type.full_name, m.output_type.full_name
                streams = m.client_streaming, m.server_streaming
                note(m.full_name, m, *types, *streams, inside_deprecated=old)
    return found


@needs_shared
def test_the_schema_is_the_official_one_and_what_is_deprecated(official, committed):
    names = [file.name for file in official.file if not file.name.startswith("google/")]
    assert len(names) == 245
    theirs = facts(pool_of(official), names)
    roots = set(map(releases.root_of, names))
    in_wheels = [name for name in committed.files if committed.origin(name) is Kind.WHEEL]
    ours = facts(schema_pool(), [name for name in in_wheels if releases.root_of(name) in roots])
    assert {name: ours.get(name) for name in theirs} == theirs
    assert [name for name in ours.keys() - theirs if not ours[name][0]] == []


def added_facts(files, committed):
    """Return our facts and a source's, for those of its files that no CPU wheel has."""
    names = [f.name for f in files if committed.origin(f.name) is not Kind.WHEEL]
    return facts(schema_pool(), names), facts(pool_of(FileDescriptorSet(file=files)), names)


@needs_shared
@pytest.mark.parametrize("path", SETS, ids=lambda path: path.name)
def test_the_schema_has_all_of_a_descriptor_set(path, committed):
    files = FileDescriptorSet.FromString(path.read_bytes()).file
    ours, theirs = added_facts(files, committed)
    assert len(theirs) > 100
    # A field's type may have moved since, so names of types are compared through `find`.
    assert {n: resolved(row) for n, row in ours.items()} == {
        n: resolved(row) for n, row in theirs.items()
    }
    for name, (message, _) in Schema.of(files).types.items():
        if isinstance(message, d.Message):
            numbers = {field.number for field in tfmsgs.describe(tfmsgs.find(name)).fields}
            assert {field.number for field in message.field} <= numbers, name


def resolved(row):
    return [tfmsgs._index.TYPES.get(fact, fact) if isinstance(fact, str) else fact for fact in row]


@needs_shared
def test_json_with_defaults_is_what_the_official_schema_gives(official):
    pool = pool_of(official)
    for name, (message, _) in Schema.of(official.file).types.items():
        if isinstance(message, d.Message):
            ours, theirs = tfmsgs.find(name)(), google_class(name, pool)()
            expected = json_format.MessageToDict(theirs, always_print_fields_with_no_presence=True)
            assert ours.to_dict(include_default_values=True) == expected, name
            names = ours.to_pydict(Casing.SNAKE, include_default_values=True).keys()
            assert names == {field.name for field in message.field}, name


def test_the_files_are_as_the_printer_writes_them(tmp_path, committed):
    folder.write(committed, tmp_path)
    assert texts(tmp_path) == texts(PROTO)


def texts(root):
    return {name: (root / name).read_text("utf-8") for name in folder.proto_names(root)}


def files_of(release):
    return releases.wheel_files(releases.download(releases.Release.parse(release), CACHE))


@pytest.mark.slow
@needs_shared
def test_the_wheels_hold_exactly_the_official_descriptors(official):
    pins = "tensorflow-cpu==2.22.0", "tensorflow-serving-api==2.21.0", "tensorboard==2.22.0"
    found = Schema.of(file for pin in pins for file in files_of(pin))
    assert found.files == Schema.of(official.file).files


@pytest.mark.slow
@pytest.mark.parametrize(
    "release", ["2.22.0", "tensorflow-metadata==1.21.0", "tensorflow-datasets==4.9.10"]
)
def test_every_field_of_a_wheel_is_in_the_classes(release):
    types = Schema.of(files_of(release)).types
    assert len(types) > 20
    for name, (message, _) in types.items():
        if isinstance(message, d.Message):
            fields = tfmsgs.describe(tfmsgs.find(name)).fields
            ours = {(f.name, f.number, f.type) for f in fields if not f.retired}
            theirs = {
                (f.name, f.number, d.scalar_name(d.value_field(message, f))) for f in message.field
            }
            assert ours == theirs, name


@pytest.mark.slow
@needs_shared
def test_merging_the_descriptor_sets_again_changes_nothing(tmp_path):
    shutil.copytree(PROTO, tmp_path, dirs_exist_ok=True)
    main(["--proto", str(tmp_path), *map(str, [*SETS, SHARED / "schema" / "official.binpb"])])
    assert texts(tmp_path) == texts(PROTO)


@pytest.mark.slow
def test_merging_the_listed_releases_again_changes_nothing(tmp_path):
    shutil.copytree(PROTO, tmp_path, dirs_exist_ok=True)
    main(["--proto", str(tmp_path), "--cache", str(CACHE)])
    assert texts(tmp_path) == texts(PROTO)


@pytest.mark.slow
@needs_shared
def test_the_sources_alone_give_the_schema(tmp_path, committed):
    listed = releases.read_list(PROTO / "releases.txt")
    releases.write_list(tmp_path / "releases.txt", (r for r in listed if not r.version.local))
    main(["--proto", str(tmp_path), "--cache", str(CACHE)])
    main(["--proto", str(tmp_path), *map(str, SETS)])
    names = folder.proto_names(tmp_path)
    assert names == folder.proto_names(PROTO)
    assert facts(pool_of(compile_protos(tmp_path)), names) == facts(schema_pool(), names)
    rebuilt = folder.read(tmp_path)
    assert rebuilt.former | MOVED_BETWEEN_RELEASES == committed.former
    assert rebuilt.retired == committed.retired
    assert rebuilt.origins == committed.origins


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1.15.5", "tensorflow-cpu==2.4.4", "tensorflow-cpu==2.10.1"])
def test_the_manual_names_every_old_field_that_the_classes_lack(release):
    manual = (ROOT / "docs" / "schema.md").read_text("utf-8")
    checked, unlisted = 0, []
    for name, (message, _) in Schema.of(files_of(release)).types.items():
        for old in message.field if isinstance(message, d.Message) else ():
            now = tfmsgs.describe(tfmsgs.find(name)).by_name.get(old.name)
            was = old.number, d.scalar_name(d.value_field(message, old))
            is_list = old.label == old.LABEL_REPEATED and not d.map_entry(message, old)
            checked += 1
            if now is None or (now.number, now.type, now.repeated) != (*was, is_list):
                unlisted += [name] if f"{message.name}.{old.name}`" not in manual else []
    assert checked > 1000
    assert unlisted == []
