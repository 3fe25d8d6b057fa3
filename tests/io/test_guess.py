import pytest

import tfmsgs
from tests.cli.files import message
from tfmsgs.io._messages import file_names
from tfmsgs.io._messages.guess import Rank, Samples, verdicts
from tfmsgs.io._messages.type_checks import IN_A_FILE
from tfmsgs.tensorflow import SavedModel

pytestmark = pytest.mark.once

CLUSTER = "".join(f'job {{ name: "{job}" tasks {{ key: 0 value: "h:1" }} }}' for job in "abc")


def test_every_candidate_is_in_the_schema():
    for name in *IN_A_FILE, *file_names._TYPES:
        assert tfmsgs.describe(tfmsgs.find(name)).full_name == name


def test_load_names_the_type_with_the_best_verdict(tmp_path):
    data = message("ClusterDef", CLUSTER).SerializeToString()
    found = verdicts(Samples("a.pb", "binary", [data]), IN_A_FILE)
    assert sorted(each.full_name for each in found) == sorted(IN_A_FILE)
    assert (found[0].full_name, found[0].rank) == ("tensorflow.ClusterDef", Rank.CHECKED)
    assert found[1].rank == Rank.POSSIBLE
    (tmp_path / "a.pb").write_bytes(data)
    with pytest.raises(tfmsgs.DecodeError, match=r"seems to hold tensorflow\.ClusterDef, not"):
        tfmsgs.load(tmp_path / "a.pb", SavedModel)
