"""What a schema can say beyond its fields: history, comments, cycles, imports and features."""

import inspect
import pickle
import random

import pytest

import tfmsgs
from tfmsgs._codegen.reading.cycles import Edge, closing_edges
from tfmsgs.google.protobuf import Any
from tfmsgs.tensorflow import TensorProto
from tfmsgs.xla import LayoutProto, ShapeProto


@pytest.fixture(scope="module")
def shop(sample):
    return sample("shop")


def test_imported_files_of_tfmsgs_give_its_own_classes(shop, generated):
    assert type(shop.Article().picture) is TensorProto
    assert type(shop.Article().extra) is Any
    assert not (generated[0] / "tensorflow").exists()


def test_googles_other_files_are_generated_only_where_their_types_are_used(generated):
    made = sorted(path.name for path in (generated[0] / "google/protobuf").glob("*.py"))
    assert made == ["__init__.py", "_source_context.py", "_type.py"]


def test_messages_pickle_and_go_into_any(shop):
    article = shop.Article(name="hat")
    assert pickle.loads(pickle.dumps(article)) == article
    packed = Any.from_json('{"@type": "type.googleapis.com/shop.Article", "name": "hat"}')
    assert packed.value == b"\n\x03hat"


def test_former_names_still_work(shop, sample):
    assert sample("store").Product is shop.Article
    assert tfmsgs.find("store.Product") is tfmsgs.find("shop.Article")
    assert sample("store").ProductState is shop.Article.State
    assert tfmsgs.find("store.Product.State") is tfmsgs.find("shop.Article.State")
    assert shop.Article(title="hat").name == "hat"
    assert shop.Article.State.GONE is shop.Article.State.SOLD


def test_comments_become_docstrings_as_they_are(shop, sample):
    assert shop.Article.__doc__ == "Something for sale."
    assert shop.ShopStub.get_article.__doc__ == "Looks one article up."
    assert sample().Bare.__doc__ == 'Quotes """ and a back\\slash stay "text"'
    source = inspect.getsource(sample().Bare)
    assert '(1)\n    """Said above."""' in source
    assert '(2)\n    """Said beside."""' in source
    assert 'True})\n    """Deprecated."""' in inspect.getsource(shop.Article)


def test_the_highest_number_of_a_cycle_is_optional_unless_a_comment_chooses(shop):
    assert shop.Shelf().next is None
    assert shop.Shelf().aisle.first is None
    assert shop.Clerk().till.clerk is None


def test_the_optional_edge_of_shapes_and_layouts_stays_where_it_is():
    assert LayoutProto().physical_shape is None
    assert type(ShapeProto().layout) is LayoutProto


def test_the_optional_edge_depends_on_its_cycle_alone():
    cycle = [Edge(2, "A.b", "A", "B"), Edge(7, "B.c", "B", "C"), Edge(1, "C.a", "C", "A")]
    others = [Edge(9, "A.d", "A", "D"), Edge(1, "E.c", "E", "C")]
    shuffled = random.Random(0).sample(cycle + others, 5)
    assert closing_edges(cycle) == closing_edges(shuffled) == [cycle[1]]


def test_strings_are_validated_as_the_syntax_or_feature_says(sample):
    features = sample("odd.editions").Features
    assert features.parse(b"\x2a\x01\xff").unchecked == "\udcff"
    assert sample("odd.legacy").Defaults.parse(b"\x22\x01\xff").text == "\udcff"
    with pytest.raises(tfmsgs.DecodeError):
        features.parse(b"\x32\x01\xff")
    with pytest.raises(tfmsgs.DecodeError):
        sample("shop").Article.parse(b"\x0a\x01\xff")


def test_reserved_names_are_known(sample):
    assert tfmsgs.describe(sample("odd.legacy").Defaults).reserved == {"gone"}


def test_groups_and_extensions_are_generated_and_so_are_custom_options(generated, sample):
    legacy = sample("odd.legacy")
    message = legacy.Grouped.parse(data := bytes.fromhex("0801 13180514 a00607"))
    assert (message.part.size, message.extensions[legacy.extra], bytes(message)) == (5, 7, data)
    assert ("unit" in dir(legacy), generated[1]) == (True, [])
