"""What is left of a message to compare field by field, once some parts have had their own way."""

from tfmsgs import Message


def without(message: Message, *names: str) -> Message:
    """Return the other fields and the unknown ones, which it shares with the message."""
    rest = type(message).FromString(message.unknown_fields)
    for field, value in message.list_fields():
        if field.name not in names:
            setattr(rest, field.attribute, value)
    return rest
