"""Folders that TensorFlow Datasets has prepared."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import folder
    from .features import Leaf, leaves
    from .stored import has_features, metadata_problems, size_problems, split_blocks
else:
    __getattr__, __dir__ = exports(
        __name__,
        "folder",
        features="Leaf leaves",
        stored="has_features metadata_problems size_problems split_blocks",
    )
