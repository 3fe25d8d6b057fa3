"""Checkpoints."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import editing, names, object_graph, writer
    from .checkpoint import Checkpoint, absent_files, problems
    from .files import (
        MEMBER,
        SAVED_MODEL_FILES,
        checkpoint_files,
        data_file,
        index_file,
        is_another_index,
        is_part_of_checkpoint,
        is_prefix,
        v1_prefix,
    )
    from .index import OBJECT_TYPES
    from .names import of_keys
    from .object_edits import leading_parts
    from .sstable import MAGIC
    from .variables import OBJECT_GRAPH_KEY, Selection, Variables, chunks
else:
    __getattr__, __dir__ = exports(
        __name__,
        "editing names object_graph writer",
        checkpoint="Checkpoint absent_files problems",
        files="MEMBER SAVED_MODEL_FILES checkpoint_files data_file index_file "
        "is_another_index is_part_of_checkpoint is_prefix v1_prefix",
        index="OBJECT_TYPES",
        names="of_keys",
        object_edits="leading_parts",
        sstable="MAGIC",
        variables="OBJECT_GRAPH_KEY Selection Variables chunks",
    )
