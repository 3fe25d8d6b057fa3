"""Files of one message, and the guesser of their type."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import advice, file_names, magic, message_files, type_checks, wrong_files
    from .guess import Rank, Samples, Verdict, verdicts
    from .magic import MessageFormat, format_of_content
    from .message_files import load
else:
    __getattr__, __dir__ = exports(
        __name__,
        "advice file_names magic message_files type_checks wrong_files",
        guess="Rank Samples Verdict verdicts",
        magic="MessageFormat format_of_content",
        message_files="load",
    )
