"""The rules of merging, on made-up releases."""

import pytest

from tfmsgs._codegen.schema import folder

pytestmark = pytest.mark.once

OLD = """
import "google/protobuf/duration.proto";
message M {
  int32 kept = 1; int32 old_name = 2; string dropped = 3; map<string, Gone> table = 4;
  oneof choice { int32 stays = 5; google.protobuf.Duration leaves = 6; }
  optional int32 maybe = 7;
  Inner inner = 8;
  message Inner { int32 x = 1; }
}
message Gone { enum Kind { NONE = 0; } Kind kind = 1; }
enum E { ZERO = 0; BEFORE = 1; REMOVED = 2; }
service S { rpc Stay(M) returns (M); rpc Leave(Gone) returns (stream M); }
"""
NEW = """
message M {
  int32 kept = 1; int32 new_name = 2; oneof choice { int32 stays = 5; } Outer inner = 8;
  bool added = 20;
  reserved 3 to 4, 6 to 7, 9 to 12; reserved "dropped", "old_name", "never";
}
message Outer { int32 x = 1; }
enum E { ZERO = 0; AFTER = 1; reserved 2 to 3; }
service S { rpc Stay(M) returns (M); }
"""
MERGED = """
syntax = "proto3"; package tf; import "google/protobuf/duration.proto";
enum E {
  ZERO = 0;
  // @formerly BEFORE
  AFTER = 1;
  REMOVED = 2 [deprecated = true];
  reserved 3;
}
message M {
  int32 kept = 1;
  // @formerly old_name
  int32 new_name = 2;
  oneof choice {
    int32 stays = 5;
    // @retired
    google.protobuf.Duration leaves = 6 [deprecated = true];
  }
  Outer inner = 8;
  bool added = 20;
  // @retired
  string dropped = 3 [deprecated = true];
  // @retired
  map<string, Gone> table = 4 [deprecated = true];
  // @retired
  optional int32 maybe = 7 [deprecated = true];
  reserved 9 to 12; reserved "never";
}
// @formerly tf.M.Inner
message Outer { int32 x = 1; }
message Gone {
  option deprecated = true;
  enum Kind { option deprecated = true; NONE = 0; }
  Kind kind = 1;
}
service S {
  rpc Stay(M) returns (M);
  rpc Leave(Gone) returns (stream M) { option deprecated = true; }
}
"""


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_what_is_dropped_or_renamed_stays_in_either_order_and_once(project, order):
    releases = [("1", OLD), ("2", NEW)][::order]
    project.merge(*releases)
    assert project.text() == " ".join(MERGED.split())
    project.merge(*releases)
    assert project.text() == " ".join(MERGED.split())


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_a_field_is_retired_if_the_last_release_of_its_message_lacks_it(project, order):
    kept = "int32 discouraged = 1 [deprecated = true];"
    releases = [
        ("1", f"message M {{ {kept} int32 back = 2; }} message Gone {{ {kept} bool early = 2; }}"),
        ("2", f"message M {{ {kept} bool brief = 3; }} message Gone {{ {kept} }}"),
        ("3", f"message M {{ {kept} int32 back = 2 [deprecated = true]; }}"),
    ]
    project.merge(*releases[::order], ("4", {"tensorboard/other.proto": "message Other {}"}))
    assert folder.read(project.proto).retired == {"tf.M.brief", "tf.Gone.early"}


def test_it_prints_what_changed(project, capsys):
    project.merge(("1", OLD), ("2", NEW))
    printed = capsys.readouterr().out.split("2-py3-none-any.whl\n")[1]
    assert sorted(map(str.strip, printed.splitlines())) == [
        "added tf.M.added",
        *(f"deprecated tf.{name}" for name in ("E.REMOVED", "Gone", "Gone.Kind", "M.dropped")),
        *(f"deprecated tf.{name}" for name in ("M.leaves", "M.maybe", "M.table", "S.Leave")),
        "renamed BEFORE to tf.E.AFTER",
        "renamed old_name to tf.M.new_name",
        "renamed tf.M.Inner to tf.Outer",
    ]


def test_comments_and_history_follow_renames_and_moves(project):
    (project.proto / "tensorflow").mkdir()
    (project.proto / "tensorflow/a.proto").write_text(
        '\ufeff// Head.\r\n\r\nsyntax = "proto3"; package tf;\r\n'
        "// Ours, é.\r\n//\r\n// More.\r\n// @formerly first.M\r\nmessage M {\r\n"
        "  // @formerly a\r\n  int32 b = 1; // Behind.\r\n"
        "  // Either.\r\n  oneof o {\r\n    // Dropped.\r\n    int32 d = 2;\r\n  }\r\n"
        "  int32 e = 3; int32 f = 4; int32 g = 5;\r\n}\r\n",
        encoding="utf-8",
        newline="",
    )
    later = "package xla; message M { int32 c = 1; int32 e = 3; int32 f = 4; int32 g = 5; }"
    project.merge(("2", later))
    assert project.text() == (
        '// Head. syntax = "proto3"; package xla; '
        "// Ours, é. // // More. // @formerly first.M // @formerly tf.M message M { "
        "// Behind. // @formerly a // @formerly b int32 c = 1; "
        "int32 e = 3; int32 f = 4; int32 g = 5; "
        "// Either. oneof o { // Dropped. // @retired int32 d = 2 [deprecated = true]; } }"
    )


def test_the_newer_release_wins_a_clash_with_an_earlier_one(project, capsys):
    project.merge(
        ("2", "message M { int64 size = 1; bytes b = 2; int32 at = 9; K k = 5; } message K {}"),
        (
            "1",
            "message M { int32 size = 1; bool a = 2; float at = 3; K mode = 4; } enum K { Z = 0; }",
        ),
    )
    assert (
        "{ int64 size = 1; bytes b = 2; int32 at = 9; K k = 5; "
        "// @retired float at_3 = 3 [deprecated = true]; }"
    ) in project.text()
    assert [line for line in capsys.readouterr().out.splitlines() if "not kept" in line] == [
        "  not kept: tf.K: another kind of type takes its name, or its parent's",
        "  not kept: tf.M.size: its type changes from int32 to int64",
        "  not kept: tf.M.a: number 2 goes to b",
        "  not kept: tf.M.at: the name moves from number 3 to 9",
        "  not kept: tf.M.mode: its type is not kept",
    ]


def proto2(fields):
    return f'syntax = "proto2"; message M {{ {fields} }}'


@pytest.mark.parametrize(
    ("released", "later", "reason"),
    [
        ("message M { int32 a = 1; }", "message M { int64 a = 1; }", "from int32 to int64"),
        ("message M { int32 a = 1; }", "message M { bool b = 1; }", "number 1 goes to b"),
        ("message M { int32 a = 1; }", "message M { int32 a = 2; }", "from number 1 to 2"),
        ("message M { int32 a = 1; }", "message M { optional int32 a = 1; }", "presence"),
        ("message M { int32 a = 1; }", proto2("optional int32 a = 1;"), "presence"),
        ("message M { M a = 1; }", "message M { oneof o { M a = 1; } }", "oneof"),
        ("message M { M a = 1; }", "message M { N a = 1; } message N {}", "to message tf.N"),
        ("message M { M a = 1; }", 'message M { M a = 1 [json_name = "b"]; }', "JSON name"),
        ("message M { repeated bool a = 1; }", proto2("repeated bool a = 1;"), "packing"),
        ("message M { map<bool, M> a = 1; }", "message M { map<int32, M> a = 1; }", "map<int32"),
        (
            proto2("optional bool a = 1;"),
            proto2("optional bool a = 1 [default = true];"),
            "default",
        ),
        ("enum E { Z = 0; A = 1; }", "enum E { Z = 0; A = 2; }", "from number 1 to 2"),
        ("enum E { Z = 0; }", 'syntax = "proto2"; enum E { Z = 0; }', "OPEN to CLOSED"),
        ("enum E { Z = 0; }", "message E {}", "another kind of type"),
    ],
)
def test_a_later_release_may_not_change_what_is_released(project, released, later, reason):
    project.merge(("1", released))
    before = project.snapshot()
    with pytest.raises(SystemExit, match=rf"(?s)nothing was written.*tf\.[ME].*({reason})"):
        project.merge(("2", later))
    assert project.snapshot() == before


def test_a_later_release_may_not_take_a_former_name(project):
    renamed = "message M { int32 b = 1; }", "message M { int32 b = 1; int32 a = 2; }"
    with pytest.raises(SystemExit, match=r"tf\.M\.a: the name moves from number 1 to 2"):
        project.merge(("1", "message M { int32 a = 1; }"), ("2", renamed[0]), ("3", renamed[1]))


def test_a_namesake_with_other_fields_is_not_a_move(project):
    project.merge(
        ("1", "message Ping { int32 node = 1; }"),
        ("2", "package other; message Ping { string task = 1; }"),
    )
    assert "formerly" not in project.text()
    assert "message Ping { option deprecated = true;" in project.text("tensorflow/a_retired.proto")


def test_retired_types_join_their_siblings_so_that_imports_form_no_cycle(project):
    project.merge(
        ("1", "message Live { Gone gone = 1; } message Gone { Live live = 1; }"),
        ("2", {"tensorflow/b.proto": "", "xla/a.proto": "message Live {}"}),
    )
    assert project.names() == ["tensorflow/b.proto", "xla/a.proto"]
    assert project.pool().FindMessageTypeByName("tf.Gone").file.name == "xla/a.proto"


def test_a_retired_enum_value_gives_way_to_one_in_a_sibling_enum(project):
    project.merge(("1", "enum A { UNSET = 0; ON = 1; }"), ("2", "enum B { UNSET = 0; }"))
    assert "// @formerly UNSET UNSET_0 = 0; ON = 1;" in project.text()


def test_a_release_retires_nothing_of_another_product(project):
    project.merge(("1", "message M {}"), ("2", {"tensorflow_serving/n.proto": "message N {}"}))
    assert "deprecated" not in project.text()
