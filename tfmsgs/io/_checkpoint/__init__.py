"""Checkpoints."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import editing, names, object_graph, writer
    from .checkpoint import Checkpoint, absent_files, problems, unmet_needs
    from .files import (
        MEMBER,
        SAVED_MODEL_FILES,
        checkpoint_files,
        data_file,
        find_prefix,
        index_file,
        is_another_index,
        is_part_of_checkpoint,
        is_prefix,
        is_state_file,
        v1_prefix,
    )
    from .index import OBJECT_TYPES
    from .names import of_keys
    from .object_edits import leading_parts
    from .references import model_folder
    from .sstable import MAGIC
    from .variables import OBJECT_GRAPH_KEY, Selection, Variables, chunks, type_name
else:
    __getattr__, __dir__ = exports(
        __name__,
        "editing names object_graph writer",
        checkpoint="Checkpoint absent_files problems unmet_needs",
        files="MEMBER SAVED_MODEL_FILES checkpoint_files data_file find_prefix index_file "
        "is_another_index is_part_of_checkpoint is_prefix is_state_file v1_prefix",
        index="OBJECT_TYPES",
        names="of_keys",
        object_edits="leading_parts",
        references="model_folder",
        sstable="MAGIC",
        variables="OBJECT_GRAPH_KEY Selection Variables chunks type_name",
    )
