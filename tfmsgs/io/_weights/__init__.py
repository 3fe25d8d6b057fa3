"""Weights outside checkpoints: safetensors, npz, and the constants of a graph."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from .arrays import Listed, widened_type
    from .constants import Constants
    from .npz import NpzFile, write_npz, write_weights_as_npz
    from .safetensors import SafetensorsFile, write_safetensors
else:
    __getattr__, __dir__ = exports(
        __name__,
        arrays="Listed widened_type",
        constants="Constants",
        npz="NpzFile write_npz write_weights_as_npz",
        safetensors="SafetensorsFile write_safetensors",
    )
