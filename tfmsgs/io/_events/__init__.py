"""TensorBoard logs."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import runs
    from .follow import Follower
    from .hparams import Family, HParam
    from .pictures import size_of, suffix_of
    from .plugins import IMAGES, SCALARS
    from .restarts import Rows, each_series
    from .runs import EventFile, Filter, Reading, find_files, is_event_file
    from .series import RunReader
    from .trimming import Trimmer
else:
    __getattr__, __dir__ = exports(
        __name__,
        "runs",
        follow="Follower",
        hparams="Family HParam",
        pictures="size_of suffix_of",
        plugins="IMAGES SCALARS",
        restarts="Rows each_series",
        runs="EventFile Filter Reading find_files is_event_file",
        series="RunReader",
        trimming="Trimmer",
    )
