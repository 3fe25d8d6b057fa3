"""Records of any message type as a Parquet table, and back."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from .parquet import message_blocks as message_blocks
    from .parquet import stored_type as stored_type
    from .parquet import write_message_table as write_message_table
else:
    __getattr__, __dir__ = exports(
        __name__, parquet="message_blocks stored_type write_message_table"
    )
