"""Files of many records: framing, compression and damage."""

from tfmsgs._runtime.lazy import lazy_exports

# Pickles of release 0.1.0 look for these names here.
__getattr__, __dir__ = lazy_exports(
    __name__, {"RecordWriter": ".writer:RecordWriter", "read_records": ".tfrecord:read_records"}
)
