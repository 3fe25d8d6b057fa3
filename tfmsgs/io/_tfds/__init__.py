"""Folders that TensorFlow Datasets has prepared."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import folder
    from .features import leaves
else:
    __getattr__, __dir__ = exports(__name__, "folder", features="leaves")
