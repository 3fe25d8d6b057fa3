"""The statistics of features, beside numpy and `Counter`."""

import math
from collections import Counter

import numpy as np
import pytest

from tests.io.test_example_batches import sequence
from tests.io.test_examples import example
from tfmsgs.io import RecordError
from tfmsgs.io._examples import profile
from tfmsgs.io._examples.parsers import TallyParser
from tfmsgs.io._records import blocks_of
from tfmsgs.tensorflow import Example, SequenceExample


def profile_of(records, type=Example):
    return profile(blocks_of(records, "a"), type, None, pytest.fail, statistics=True)


def commonest(strings, per_row=50):
    rows = [example(s=strings[at : at + per_row]) for at in range(0, len(strings), per_row)]
    values = profile_of(rows).features["s"].values
    return values.commonest(len(strings)), values.is_exact


@pytest.mark.parametrize("seed", range(4))
def test_numbers_have_the_extremes_and_the_sum_of_numpy(seed):
    rng = np.random.default_rng(seed)
    lengths = [1, 0, *rng.integers(1, 700, 5)]
    floats = [rng.normal(size=n).astype(np.float32) for n in lengths]
    for row in floats[2:]:
        row[rng.random(len(row)) < 0.1] = np.nan
    integers = [rng.integers(2 ** rng.integers(1, 29), size=n) for n in lengths]
    integers[-1][rng.integers(lengths[-1], size=seed)] = [-(2**63), 2**63 - 1, 2**30][:seed]
    rows = [
        example(x=x.tolist() or float, n=n.tolist() or int)
        for x, n in zip(floats, integers, strict=True)
    ]
    for name, feature in profile_of(rows).features.items():
        values = np.concatenate(floats if name == "x" else integers)
        real, found = values[values == values].tolist(), feature.values.numbers
        assert (found.least, found.greatest) == (min(real), max(real))
        assert (found.size, found.nans) == (len(real), len(values) - len(real))
        assert found.sum == pytest.approx(sum(real), abs=1e-12 * sum(map(abs, real)))


def test_infinities_count_and_nans_alone_leave_no_extremes():
    found = profile_of([example(a=[math.inf, 1.0] * 40, b=[math.nan] * 80)]).features
    assert found["a"].values.numbers == (80, 1, math.inf, math.inf, 0)
    assert (found["b"].values.numbers.size, found["b"].values.numbers.nans) == (0, 80)


def test_strings_of_every_length_are_counted_exactly_while_they_are_few():
    rng = np.random.default_rng(0)
    # Each differs from another in only its length, or in one byte.
    kinds = {bytes(size) for size in range(140)}
    kinds |= {
        bytes(at) + b"\1" + bytes(size - at - 1) for size in range(1, 18) for at in range(size)
    }
    kinds |= {bytes(at) + b"\1" + bytes(200 - at) for at in (99, 100, 150, 200)}
    kinds = sorted(kinds)
    strings = [kinds[n] for n in rng.integers(len(kinds), size=20_000)]
    found, is_exact = commonest(strings)
    assert is_exact
    assert sorted(found) == sorted((s[:100], len(s), n) for s, n in Counter(strings).items())


def test_a_common_string_is_found_among_many_rare_ones_wherever_it_lies():
    rare = [b"%d" % n for n in range(20_000)]
    for strings in rare + [b"none"] * 300, [b"none"] * 300 + rare:
        found, is_exact = commonest(strings, per_row=1000)
        assert (found[0], found[1].times, is_exact) == ((b"none", 4, 300), 1, False)
        assert len(found) < 1000


def test_a_feature_list_is_measured_over_all_its_steps():
    records = [sequence(example(n=[7]), n=[[0.5], [], [1.5, 4.0]], s=[[b"a"], [b"b", b"a"]])] * 2
    found = profile_of(records, SequenceExample)
    assert found.features["n"].values.numbers == (2, 7, 7, 14, 0)
    assert found.feature_lists["n"].values.numbers == (6, 0.5, 4, 12, 0)
    assert (found.feature_lists["n"].total_length, found.feature_lists["s"].max_length) == (6, 2)
    assert found.feature_lists["s"].values.commonest(2) == [(b"a", 1, 4), (b"b", 1, 2)]


def test_tallying_a_sequence_as_an_example_names_its_feature_list():
    [block] = blocks_of([sequence(example(n=[7]), s=[[b"a"]])], "a")
    with pytest.raises(RecordError, match="is a SequenceExample, with the feature list 's'"):
        list(TallyParser(Example, None, statistics=True).parse(block))
