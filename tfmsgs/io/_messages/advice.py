"""Advice that names an argument or a function. The command looks it up, and names its own flag."""

GIVE_FORMAT = {format: f"give format={format!r}" for format in ("binary", "text", "json")}
IGNORE_UNKNOWN = "to read it anyway, give ignore_unknown=True"
READ_RECORDS = "read it with tfmsgs.io.read_records"
DROP_UNKNOWN = "to lose them, call discard_unknown() or give ignore_unknown=True"
