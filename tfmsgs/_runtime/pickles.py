"""The functions that the pickles of release 0.1.0 name: never move them."""

from tfmsgs._runtime.enums import Enum
from tfmsgs._runtime.message import Message

restore_enum = Enum._tfmsgs_restore
restore_message = Message._tfmsgs_restore
