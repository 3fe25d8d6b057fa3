"""SavedModels: the folder, and what it restores."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from .files import model_files, saved_model_file
    from .saved_model import SavedModelDir
else:
    __getattr__, __dir__ = exports(
        __name__, files="model_files saved_model_file", saved_model="SavedModelDir"
    )
