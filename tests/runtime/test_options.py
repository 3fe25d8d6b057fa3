"""Options and `debug_redact`, against Google's descriptors."""

import dataclasses
import io
import pickle
import pprint
import subprocess
import sys

import pytest
import rich.console
from google.protobuf import json_format, message_factory

import tfmsgs
from tests.runtime.samples import M, google, rules
from tfmsgs.google.protobuf import Any, FieldOptions

pytestmark = pytest.mark.once

Login, Part = rules.Login, rules.Part
LOGIN = tfmsgs.describe(Login)


def as_google_gives_them(descriptor):
    options, pool = descriptor.GetOptions(), google(Login).DESCRIPTOR.file.pool
    own = message_factory.GetMessageClass(pool.FindMessageTypeByName(options.DESCRIPTOR.full_name))
    parsed = own.FromString(options.SerializeToString())
    values = json_format.MessageToDict(parsed, preserving_proto_field_name=True)
    return {name.strip("[]"): value for name, value in values.items()}


def test_every_part_has_the_options_that_google_s_descriptor_has():
    theirs, care = google(Login).DESCRIPTOR, tfmsgs.describe(rules.Care)
    their_care = theirs.file.enum_types_by_name["Care"]
    pairs = [(LOGIN.options, theirs), (care.options, their_care)]
    pairs += [(field.options, theirs.fields_by_name[field.name]) for field in LOGIN.fields]
    pairs += [(LOGIN.oneof_options["way"], theirs.oneofs_by_name["way"])]
    pairs += [(care.value_options[value.name], value) for value in their_care.values]
    assert [ours.to_dict() for ours, _ in pairs] == [as_google_gives_them(d) for _, d in pairs]
    assert sum(len(ours) for ours, _ in pairs) == 15


def test_an_option_reads_as_a_field_does_by_its_name_or_its_extension():
    user, others = LOGIN.by_name["user"].options, LOGIN.by_name["others"].options
    assert dict(user) == {
        "jstype": FieldOptions.JSType.JS_NORMAL,
        "runtime_sample.care": [rules.Care.CARE_OPEN],
        "runtime_sample.unit": "é",
    }
    assert others[rules.route] == rules.Route(get="/a", more=[rules.Route(get="/b")])
    assert (others["deprecated"], LOGIN.options[rules.version]) == (True, 0)
    assert (rules.unit in user, rules.unit in others, others.get(rules.unit)) == (True, False, None)
    with pytest.raises(KeyError, match=r"runtime_sample\.unit"):
        others[rules.unit]


def test_a_value_that_was_read_cannot_change_the_schema():
    LOGIN.by_name["user"].options[rules.care].clear()
    assert LOGIN.by_name["user"].options[rules.care] == [rules.Care.CARE_OPEN]


def test_a_custom_option_is_also_an_extension_of_a_parsed_descriptor():
    theirs = google(Login).DESCRIPTOR.fields_by_name["user"].GetOptions()
    assert FieldOptions.parse(theirs.SerializeToString()).extensions[rules.unit] == "é"


def test_options_import_nothing_until_they_are_read():
    code = (
        "import sys; from runtime_samples.runtime_sample import Login; Login();"
        "print([m for m in sys.modules if m.endswith(('._descriptor', '.options'))])"
    )
    folder = rules.__file__.rsplit("runtime_samples", 1)[0]
    run = [sys.executable, "-c", f"import sys; sys.path.append({folder!r}); {code}"]
    assert subprocess.run(run, capture_output=True, text=True, check=True).stdout.strip() == "[]"


def login(secret):
    """Return a message in which only what is marked holds the secret."""
    card = Part(id=1, note=secret)
    inner = Login(token=secret, cookies={secret: secret}, card=card, pin=secret)
    return Login(user="ann", token=secret, others=[inner], detail=Any.pack(inner))


def by_rich(value):
    console = rich.console.Console(file=io.StringIO())
    console.print(value)
    return console.file.getvalue()


@pytest.mark.parametrize("show", [repr, str, pprint.pformat, by_rich])
def test_no_view_shows_a_redacted_value(show):
    order = rules.Order()
    order.extensions[rules.voucher] = "hunter2"
    shown = show([login("hunter2"), order])
    assert ("hunter2" in shown, "'ann'" in shown, shown.count("<redacted>")) == (False, True, 7)


def test_a_subclass_s_own_repr_leaves_it_out_too():
    noted = dataclasses.dataclass(type("Noted", (Login,), {}))
    assert "hunter2" not in repr(noted(user="ann", token="hunter2"))


@pytest.mark.parametrize("other", [login("swordfish"), Login(user="ann"), Login(others=[Login()])])
def test_a_difference_names_a_redacted_field_but_not_its_value_or_keys(other):
    differences = pickle.loads(pickle.dumps(tfmsgs.diff(login("hunter2"), other)))
    shown = repr(differences) + "".join(map(str, differences))
    assert "token" in [each.path for each in differences]
    assert ("hunter2" in shown, "swordfish" in shown) == (False, False)


def test_a_redacted_value_is_still_read_and_written():
    message = login("hunter2")
    assert message.token == google(Login).FromString(bytes(message)).token == "hunter2"
    assert Login.from_text(message.to_text()) == Login.from_json(message.to_json()) == message


def test_an_any_without_secrets_shows_its_bytes():
    assert "value=b'\\x18\\x01'" in repr(Any.pack(M(i32=1)))
