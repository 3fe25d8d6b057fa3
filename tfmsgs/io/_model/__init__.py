"""SavedModels: the folder, its checks, and its editing."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from .checks import changes_since_saving, damage, keras_metadata, missing_message
    from .editing import edit_saved_model
    from .files import KERAS_METADATA, files_by_name, is_of_variables, model_files, saved_model_file
    from .saved_model import SavedModelDir
else:
    __getattr__, __dir__ = exports(
        __name__,
        checks="changes_since_saving damage keras_metadata missing_message",
        editing="edit_saved_model",
        files="KERAS_METADATA files_by_name is_of_variables model_files saved_model_file",
        saved_model="SavedModelDir",
    )
