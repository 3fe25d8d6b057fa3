"""The functions that the pickles of release 0.1.0 name: never move them."""

from tfmsgs._runtime.enums import _restore_enum
from tfmsgs._runtime.message import _restore_message

restore_enum = _restore_enum
restore_message = _restore_message
